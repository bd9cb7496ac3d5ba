cmake_minimum_required(VERSION 3.21...3.31)
project(spdag VERSION 0.1.0 DESCRIPTION "A task-graph engine for series-parallel dags" LANGUAGES CXX)

option(SPDAG_BUILD_TESTS "Build the tests (needs GoogleTest)" ${PROJECT_IS_TOP_LEVEL})
option(SPDAG_BUILD_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(SPDAG_BUILD_BENCH "Build the benchmarks (needs C++20, CLI11 and OpenSSL)" OFF)
option(SPDAG_STRICT "Compile spdag's own source with strict warnings, as errors" OFF)
option(SPDAG_INSTALL "Add the install rules and the package" ${PROJECT_IS_TOP_LEVEL})
option(SPDAG_INJECT_DELAYS "For testing: let the program delay threads at the steps of the protocols" OFF)
set(SPDAG_SANITIZE "" CACHE STRING "Sanitizers for spdag and all that links it, such as address,undefined or thread")

if(PROJECT_IS_TOP_LEVEL)
  get_property(multi_config GLOBAL PROPERTY GENERATOR_IS_MULTI_CONFIG)
  if(NOT multi_config AND NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
  if(NOT DEFINED CMAKE_CXX_STANDARD)
    set(CMAKE_CXX_STANDARD 17)
  endif()
  set(CMAKE_CXX_EXTENSIONS OFF)
  set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
endif()

list(PREPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(SpdagFlags)
include(SpdagTcmalloc)

find_package(Threads REQUIRED)
find_package(Boost 1.71 CONFIG REQUIRED COMPONENTS context)
find_package(Hwloc 2.5 REQUIRED)

add_subdirectory(dag)

file(GLOB_RECURSE spdag_sources CONFIGURE_DEPENDS src/*.cpp)
add_library(spdag ${spdag_sources})
add_library(spdag::spdag ALIAS spdag)
target_include_directories(spdag PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> PRIVATE src)
target_link_libraries(spdag PUBLIC spdag::dag Boost::headers PRIVATE Boost::context Hwloc::hwloc Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(spdag PROPERTIES
  POSITION_INDEPENDENT_CODE ON
  CXX_VISIBILITY_PRESET hidden
  VISIBILITY_INLINES_HIDDEN ON
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
if(BUILD_SHARED_LIBS)
  # The default scheduler's threads outlive any dlclose, so their code must too.
  target_link_options(spdag PRIVATE LINKER:-z,nodelete LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map)
  set_property(TARGET spdag APPEND PROPERTY LINK_DEPENDS ${PROJECT_SOURCE_DIR}/cmake/exports.map)
endif()
spdag_enable_warnings(spdag)
spdag_enable_sanitizers(spdag)
if(SPDAG_INJECT_DELAYS)
  target_compile_definitions(spdag PUBLIC SPDAG_INJECT_DELAYS)
endif()
if(SPDAG_INSTALL)
  include(SpdagInstall)
endif()

if(SPDAG_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(SPDAG_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()
if(SPDAG_BUILD_BENCH)
  add_subdirectory(bench)
endif()
