# The lock-free protocols under Relacy; see docs/internals/model-checking.md. shims/ comes first on the include path, so
# the shipped headers get the checker's primitives. For that reason nothing here may link the library.
find_path(Relacy_INCLUDE_DIR relacy/relacy.hpp REQUIRED)

add_executable(model_tests checker.cpp dependent_test.cpp deque_test.cpp handoff_test.cpp helping_queue_test.cpp
  incounter_test.cpp pool_queue_test.cpp sleep_test.cpp split_counter_test.cpp stage_gate_test.cpp task_group_test.cpp
  waking_test.cpp)
target_include_directories(model_tests PRIVATE
  shims ${CMAKE_CURRENT_SOURCE_DIR} .. ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_include_directories(model_tests SYSTEM PRIVATE ${Relacy_INCLUDE_DIR})
target_link_libraries(model_tests PRIVATE spdag::dag Boost::headers GTest::gtest_main)
# Relacy changes stacks with longjmp, which a fortified build takes for corruption.
target_compile_options(model_tests PRIVATE -O1 -UNDEBUG -U_FORTIFY_SOURCE -fsized-deallocation)
spdag_enable_warnings(model_tests)

gtest_discover_tests(model_tests TEST_PREFIX model/ DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
  PROPERTIES TIMEOUT ${SPDAG_TEST_TIMEOUT})
