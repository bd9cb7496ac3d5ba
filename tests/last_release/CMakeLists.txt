# Builds the examples of the last release against an installed spdag, and runs that release's tests of them. .ci/run
# copies this file beside them.
cmake_minimum_required(VERSION 3.21)
project(last_release LANGUAGES CXX)

find_package(spdag REQUIRED COMPONENTS mpi)
find_package(Threads REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
enable_testing()

file(GLOB sources examples/*.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_compile_options(${name} PRIVATE -O1)
  target_link_libraries(${name} PRIVATE spdag::spdag Threads::Threads)
  if(name MATCHES "^mpi_")
    target_link_libraries(${name} PRIVATE spdag::mpi OpenSSL::Crypto)
    target_compile_definitions(${name} PRIVATE OMPI_SKIP_MPICXX)
  endif()
  add_test(NAME ${name} COMMAND bash ${PROJECT_SOURCE_DIR}/tests/examples/${name}.sh $<TARGET_FILE:${name}>)
  set_tests_properties(${name} PROPERTIES TIMEOUT 120 SKIP_RETURN_CODE 77)
endforeach()
