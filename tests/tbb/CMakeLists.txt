# A sanitizer cannot see into oneTBB's library, and another processor has none, so those builds test the layer alone.
if(SPDAG_SANITIZE OR CMAKE_CROSSCOMPILING)
  target_compile_definitions(tbb_tests PRIVATE SPDAG_TBB_STANDALONE)
  return()
endif()
if(NOT SPDAG_TEST_EXTRAS)
  return()
endif()

# The same tests on oneTBB itself show that they ask only for what it does.
find_package(TBB CONFIG QUIET)
if(TARGET TBB::tbb)
  add_executable(onetbb_tests)
  spdag_add_test_sources(onetbb_tests tbb)
  target_include_directories(onetbb_tests PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(onetbb_tests PRIVATE TBB::tbb GTest::gtest_main)
  target_compile_options(onetbb_tests PRIVATE -O0)
  gtest_discover_tests(onetbb_tests TEST_PREFIX onetbb/ DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT ${SPDAG_TEST_TIMEOUT})
endif()

# It takes a minute to compile, so only .ci/full builds it.
add_executable(standard_algorithms EXCLUDE_FROM_ALL standard.cpp)
target_link_libraries(standard_algorithms PRIVATE spdag::tbb)
target_compile_options(standard_algorithms PRIVATE -O0)

foreach(header tbb/flow_graph.h oneapi/tbb/task_scheduler_observer.h)
  add_test(NAME tbb/refuses/${header} COMMAND ${CMAKE_CXX_COMPILER} -std=c++17 -fsyntax-only -xc++ /dev/null -include ${header}
    "-I$<JOIN:$<TARGET_PROPERTY:spdag_tbb,INTERFACE_INCLUDE_DIRECTORIES>,;-I>" COMMAND_EXPAND_LISTS)
  set_tests_properties(tbb/refuses/${header} PROPERTIES PASS_REGULAR_EXPRESSION "spdag::tbb does not supply")
endforeach()
