# Initial settings, for `cmake -C`, of the build that gives test results soonest. Assertions are on. Compiling the tests
# takes far longer than running them, so only the library and the examples are optimised.
set(CMAKE_BUILD_TYPE Debug CACHE STRING "Build type")
set(CMAKE_CXX_FLAGS_DEBUG -O1 CACHE STRING "Compiler flags of the Debug build type")
set(SPDAG_TEST_FLAGS -O0 CACHE STRING "")
set(SPDAG_TEST_EXTRAS OFF CACHE BOOL "")
set(SPDAG_WITH_MPI OFF CACHE BOOL "")
