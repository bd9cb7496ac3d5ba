# Each directory's *_test.cpp files make one executable: tests/platform/ gives platform_tests. Each test runs in a
# process of its own, so a hang or a crash costs only that test.
find_package(GTest REQUIRED)
find_package(nlohmann_json 3 CONFIG REQUIRED)
include(GoogleTest)

set(SPDAG_TEST_TIMEOUT 120 CACHE STRING "Seconds that one test may take")

set(SPDAG_TEST_FLAGS -O1 CACHE STRING "Compiler flags for the tests, after those of the build type")
option(SPDAG_TEST_UNITY "Compile each directory of tests as one translation unit" ON)

set(SPDAG_TEST_ONLY "" CACHE STRING "If set, the only directories of tests to build")
option(SPDAG_TEST_EXTRAS "Add the model checks and the tests that run a compiler, which are slow for their number" ON)

# A shared library hides its internal symbols, which many tests use, so those link its objects instead.
set(library_with_internals spdag::spdag)
if(BUILD_SHARED_LIBS)
  add_library(spdag_unhidden STATIC EXCLUDE_FROM_ALL $<TARGET_OBJECTS:spdag>)
  set_target_properties(spdag_unhidden PROPERTIES LINKER_LANGUAGE CXX)
  target_include_directories(spdag_unhidden PUBLIC ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(spdag_unhidden PUBLIC $<TARGET_PROPERTY:spdag,LINK_LIBRARIES>)
  target_compile_definitions(spdag_unhidden PUBLIC $<TARGET_PROPERTY:spdag,INTERFACE_COMPILE_DEFINITIONS>)
  spdag_enable_sanitizers(spdag_unhidden)
  set(library_with_internals spdag_unhidden)
endif()

# Each executable chooses which form of the library it links, so this takes only the compiler's settings from it.
file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(spdag_test_base STATIC ${support_sources})
target_include_directories(spdag_test_base PUBLIC ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src
  PRIVATE $<TARGET_PROPERTY:spdag,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_definitions(spdag_test_base PRIVATE $<TARGET_PROPERTY:spdag,INTERFACE_COMPILE_DEFINITIONS>)
target_compile_options(spdag_test_base PRIVATE $<TARGET_PROPERTY:spdag,INTERFACE_COMPILE_OPTIONS> ${SPDAG_TEST_FLAGS})
target_link_libraries(spdag_test_base PUBLIC Boost::headers GTest::gtest_main nlohmann_json::nlohmann_json Threads::Threads)
spdag_enable_warnings(spdag_test_base)
set_property(SOURCE support/platform.cpp PROPERTY COMPILE_DEFINITIONS
  SPDAG_TEST_PLATFORM="${spdag_platform}" SPDAG_TEST_HWLOC=$<BOOL:${SPDAG_WITH_HWLOC}>)

# Gives the target the *_test.cpp files of a directory. Compiling dominates the time that the tests take, so by default
# they make one unit. CMake's own unity files name absolute paths, which ccache cannot match in another checkout.
function(spdag_add_test_sources target directory)
  set(tests ${PROJECT_SOURCE_DIR}/tests)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${tests} ${tests}/${directory}/*_test.cpp)
  if(SPDAG_TEST_UNITY)
    list(TRANSFORM sources REPLACE ".+" "#include <\\0>\n")
    string(JOIN "" includes ${sources})
    set(sources ${CMAKE_CURRENT_BINARY_DIR}/${target}.cpp)
    file(CONFIGURE OUTPUT ${sources} CONTENT "${includes}")
    # In one unit, a file's locals would seem to shadow another file's globals.
    set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS -Wno-shadow)
  else()
    list(TRANSFORM sources PREPEND ${tests}/)
  endif()
  target_sources(${target} PRIVATE ${sources})
endfunction()

file(GLOB_RECURSE directories CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.cpp)
list(TRANSFORM directories REPLACE "/.*" "")
list(REMOVE_DUPLICATES directories)
list(REMOVE_ITEM directories model mpi simulated)
if(NOT TARGET spdag_check OR CMAKE_CROSSCOMPILING)
  list(REMOVE_ITEM directories check)
endif()
if(Boost_VERSION VERSION_LESS 1.74)
  list(REMOVE_ITEM directories asio)
endif()

foreach(directory IN LISTS directories)
  if(SPDAG_TEST_ONLY AND NOT directory IN_LIST SPDAG_TEST_ONLY)
    continue()
  endif()
  set(target ${directory}_tests)
  add_executable(${target})
  spdag_add_test_sources(${target} ${directory})
  if(directory STREQUAL "check")
    target_link_libraries(${target} PRIVATE spdag_test_base spdag::check spdag::tbb)
  elseif(directory STREQUAL "tbb")
    target_link_libraries(${target} PRIVATE spdag_test_base spdag::tbb)
  else()
    target_link_libraries(${target} PRIVATE spdag_test_base
      $<IF:$<STREQUAL:${directory},continuations>,spdag::spdag,${library_with_internals}>)
  endif()
  spdag_enable_warnings(${target})
  if(directory MATCHES "^(check|continuations|faults|headers|random)$")  # These use <spdag/coro.hpp> or views.
    set_target_properties(${target} PROPERTIES CXX_STANDARD 20 CXX_SCAN_FOR_MODULES OFF)
  endif()
  target_compile_options(${target} PRIVATE ${SPDAG_TEST_FLAGS})
  gtest_discover_tests(${target}
    TEST_PREFIX ${directory}/
    DISCOVERY_MODE PRE_TEST
    DISCOVERY_TIMEOUT 60
    PROPERTIES TIMEOUT ${SPDAG_TEST_TIMEOUT})
endforeach()

if(TARGET tbb_tests)
  add_subdirectory(tbb)
endif()
if(TARGET asio_tests)  # GCC warns that ThreadSanitizer ignores the fences in Asio's own headers.
  target_compile_options(asio_tests PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)
endif()
if(TARGET process_tests)
  add_subdirectory(process)
endif()
if(TARGET spdag::mpi AND ("mpi" IN_LIST SPDAG_TEST_ONLY OR NOT (SPDAG_TEST_ONLY OR SPDAG_SANITIZE OR CMAKE_CROSSCOMPILING)))
  add_subdirectory(mpi)
endif()

# The rest do not exercise the runtime in any way that a sanitizer or another processor could add to.
if(SPDAG_SANITIZE OR CMAKE_CROSSCOMPILING OR SPDAG_TEST_ONLY)
  return()
endif()

add_subdirectory(docs)
if(SPDAG_BUILD_SIMULATOR)
  add_subdirectory(simulated)
endif()
if(NOT SPDAG_TEST_EXTRAS)
  return()
endif()

add_subdirectory(headers)
add_subdirectory(hosts)
add_subdirectory(misuse)

# Never built: it gives clang-tidy a command for the sources that tests compile for themselves, and for the POSIX back end.
file(GLOB loose_sources CONFIGURE_DEPENDS misuse/*.cpp packaging/*.cpp ${PROJECT_SOURCE_DIR}/src/platform/posix/*.cpp)
add_library(loose_sources OBJECT EXCLUDE_FROM_ALL ${loose_sources})
target_include_directories(loose_sources PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(loose_sources PRIVATE spdag::tbb $<TARGET_NAME_IF_EXISTS:spdag::mpi>)

find_path(Relacy_INCLUDE_DIR relacy/relacy.hpp)
if(Relacy_INCLUDE_DIR)
  add_subdirectory(model)
else()
  message(WARNING "Relacy was not found, so the protocols will not be model-checked")
endif()

add_test(NAME embedding/AddsOnlyTheLibrary
  COMMAND ${CMAKE_COMMAND} -S ${CMAKE_CURRENT_SOURCE_DIR}/embedding -B ${CMAKE_CURRENT_BINARY_DIR}/embedding
    -G ${CMAKE_GENERATOR} -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER} -DBoost_DIR=${Boost_DIR}
    -DSPDAG_WITH_HWLOC=${SPDAG_WITH_HWLOC} -DHwloc_INCLUDE_DIR=${Hwloc_INCLUDE_DIR} -DHwloc_LIBRARY=${Hwloc_LIBRARY})
set_tests_properties(embedding/AddsOnlyTheLibrary PROPERTIES TIMEOUT ${SPDAG_TEST_TIMEOUT})
