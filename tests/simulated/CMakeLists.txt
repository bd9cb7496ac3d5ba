# Tests that run on the simulator's virtual cores; see docs/internals/simulator.md.
add_executable(simulated_tests main.cpp races_test.cpp ../random/delays_test.cpp ../random/random_programs_test.cpp)
target_include_directories(simulated_tests PRIVATE ..)
target_link_libraries(simulated_tests PRIVATE simulator_core spdag_simulated GTest::gtest)
target_compile_options(simulated_tests PRIVATE -O0)
set_target_properties(simulated_tests PROPERTIES CXX_STANDARD 20 CXX_SCAN_FOR_MODULES OFF)
spdag_enable_warnings(simulated_tests)
gtest_discover_tests(simulated_tests TEST_PREFIX simulated/ TEST_FILTER workers/*:race.* DISCOVERY_MODE PRE_TEST
  DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT ${SPDAG_TEST_TIMEOUT})

foreach(name costs hangs seeds)
  add_test(NAME simulated/${name} COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/${name}.sh $<TARGET_FILE:spdag_simulate>)
  # A script skips where a sandbox insists on random addresses, since no schedule can repeat there.
  set_tests_properties(simulated/${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT ${SPDAG_TEST_TIMEOUT})
endforeach()
