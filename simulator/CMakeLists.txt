# The simulator, and a copy of the library for it to run; see docs/internals/simulator.md.
if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64 OR NOT spdag_platform STREQUAL "linux" OR NOT SPDAG_WITH_HWLOC OR SPDAG_SANITIZE)
  message(FATAL_ERROR "SPDAG_BUILD_SIMULATOR needs x86-64, the linux back end, hwloc and a build with no sanitizer")
endif()
find_package(CLI11 2 CONFIG REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)

# These are not instrumented. As objects they always replace the C library's functions.
add_library(simulator_core OBJECT describe.cpp machine.cpp memory_hooks.cpp system_hooks.cpp)
target_include_directories(simulator_core PUBLIC . PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(simulator_core PUBLIC SPDAG_SIMULATED)
target_compile_options(simulator_core PRIVATE -O2 -U_FORTIFY_SOURCE)
target_link_libraries(simulator_core PUBLIC spdag::dag Boost::context Threads::Threads ${CMAKE_DL_LIBS})
spdag_enable_warnings(simulator_core)

# Whatever links this is compiled with a hook at each memory access, and must also link simulator_core.
add_library(spdag_simulated STATIC ${spdag_sources})
target_include_directories(spdag_simulated PUBLIC . ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(spdag_simulated PUBLIC SPDAG_SIMULATED)
target_compile_options(spdag_simulated PUBLIC -fsanitize=thread
  $<$<CXX_COMPILER_ID:GNU>:--param=tsan-instrument-func-entry-exit=0>
  "$<$<CXX_COMPILER_ID:Clang>:-fno-sanitize-thread-func-entry-exit>")
spdag_protect_assembly(spdag_simulated)
target_link_libraries(spdag_simulated PUBLIC spdag::dag Boost::context Hwloc::hwloc Threads::Threads ${CMAKE_DL_LIBS})
# Link-time optimisation would put off adding the hooks until the link, which does not ask for them.
target_compile_options(simulator_core PUBLIC -fno-lto)
target_compile_options(spdag_simulated PUBLIC -fno-lto)

add_executable(spdag_simulate main.cpp workloads.cpp)
target_link_libraries(spdag_simulate PRIVATE simulator_core spdag_simulated)
add_executable(spdag_unsimulated main.cpp workloads.cpp)
target_link_libraries(spdag_unsimulated PRIVATE spdag::spdag)
foreach(target spdag_simulate spdag_unsimulated)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/examples)
  target_link_libraries(${target} PRIVATE CLI11::CLI11 OpenSSL::Crypto)
  spdag_enable_warnings(${target})
endforeach()
# Nothing there is timed, and CLI11 is slow to optimise.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)

add_executable(spdag_measure_costs measure_costs.cpp)
target_link_libraries(spdag_measure_costs PRIVATE Threads::Threads)
spdag_enable_warnings(spdag_measure_costs)
