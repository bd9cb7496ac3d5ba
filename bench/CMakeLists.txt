# One executable, so that every runtime has the same flags, allocator and serial kernels. A rival that is not installed
# is left out.
find_package(CLI11 2 CONFIG REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(TBB CONFIG QUIET)
find_package(OpenMP QUIET COMPONENTS CXX)
find_path(Taskflow_INCLUDE_DIR taskflow/core/task_group.hpp DOC "Taskflow 4 or later")

# Nothing in the driver is timed, and CLI11 is slow to optimise. As a library it comes last, so that the linker takes
# none of its unoptimised templates for the workloads.
file(GLOB driver_sources CONFIGURE_DEPENDS driver/*.cpp)
add_library(bench_driver STATIC ${driver_sources})
target_compile_options(bench_driver PRIVATE -O0)
target_compile_definitions(bench_driver PRIVATE "BENCH_COMPILER=\"${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}\"")
target_include_directories(bench_driver PUBLIC . ${PROJECT_SOURCE_DIR}/examples)
target_link_libraries(bench_driver PUBLIC spdag::spdag PRIVATE CLI11::CLI11)

add_executable(spdag_bench simulator/fanin.cpp runtimes/serial.cpp runtimes/spdag.cpp runtimes/policies.cpp
  runtimes/queues.cpp runtimes/work_first.cpp runtimes/coro.cpp)
target_link_libraries(spdag_bench PRIVATE bench_driver Boost::context OpenSSL::Crypto Threads::Threads)
# Otherwise where the linker happens to put a short loop changes its time by more than some runtimes differ.
target_compile_options(spdag_bench PRIVATE -falign-functions=64 -falign-loops=32)
set_target_properties(bench_driver spdag_bench PROPERTIES CXX_STANDARD 20)
spdag_enable_warnings(bench_driver)
spdag_enable_warnings(spdag_bench)
if(TARGET spdag::tcmalloc AND NOT SPDAG_SANITIZE)
  target_link_libraries(spdag_bench PRIVATE spdag::tcmalloc)
endif()

function(add_rival name target)
  if(TARGET ${target})
    target_sources(spdag_bench PRIVATE runtimes/${name}.cpp)
    target_link_libraries(spdag_bench PRIVATE ${target})
  else()
    message(STATUS "spdag_bench: ${name} was not found, and is left out")
  endif()
endfunction()

if(Taskflow_INCLUDE_DIR)
  add_library(bench_taskflow INTERFACE IMPORTED)
  target_include_directories(bench_taskflow INTERFACE ${Taskflow_INCLUDE_DIR})
endif()
add_rival(tbb TBB::tbb)
add_rival(openmp OpenMP::OpenMP_CXX)
add_rival(taskflow bench_taskflow)

if(TARGET spdag::mpi)
  add_executable(random_access random_access.cpp)
  target_link_libraries(random_access PRIVATE spdag::mpi)
  target_compile_definitions(random_access PRIVATE OMPI_SKIP_MPICXX)
  spdag_enable_warnings(random_access)
  if(SPDAG_BUILD_TESTS)
    add_test(NAME bench/random_access COMMAND ${PROJECT_SOURCE_DIR}/scripts/ranks.sh 2 $<TARGET_FILE:random_access>)
    set_tests_properties(bench/random_access PROPERTIES TIMEOUT 300 PROCESSORS 2)
  endif()
endif()

if(SPDAG_BUILD_TESTS)
  foreach(case workloads published_trees simulation failures arguments figures)
    add_test(NAME bench/${case} COMMAND bash ${PROJECT_SOURCE_DIR}/tests/bench/driver.sh $<TARGET_FILE:spdag_bench> ${case})
    set_tests_properties(bench/${case} PROPERTIES TIMEOUT 300 SKIP_RETURN_CODE 77)
  endforeach()
endif()
