# The headers under other programs' macros and compiler flags. The parent directory builds the *_test.cpp files.
set(includes "$<TARGET_PROPERTY:spdag,INTERFACE_INCLUDE_DIRECTORIES>")
set(roots ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/dag/include)

set(public_headers "")
foreach(root IN LISTS roots)
  file(GLOB_RECURSE found CONFIGURE_DEPENDS RELATIVE ${root} ${root}/*.hpp)
  list(APPEND public_headers ${found})
endforeach()
list(FILTER public_headers EXCLUDE REGEX "/detail/|/version")
if(Boost_VERSION VERSION_LESS 1.74)
  list(REMOVE_ITEM public_headers spdag/asio.hpp)
endif()
if(TARGET spdag::mpi)
  list(APPEND includes "$<TARGET_PROPERTY:spdag::mpi,INTERFACE_INCLUDE_DIRECTORIES>")
else()
  list(FILTER public_headers EXCLUDE REGEX "/mpi")
endif()

add_test(NAME headers/survive_macros
  COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/macros.sh ${public_headers} --
    ${CMAKE_CXX_COMPILER} "-I$<JOIN:${includes},;-I>"
  COMMAND_EXPAND_LISTS)

# Given two copies of a function, the linker keeps the first, so the unit without exceptions comes first. Nothing is
# optimised, so that every such copy is called.
add_executable(mixed_exceptions without_exceptions.cpp with_exceptions.cpp)
set_source_files_properties(without_exceptions.cpp PROPERTIES COMPILE_OPTIONS "-fno-exceptions;-fno-rtti")
target_compile_options(mixed_exceptions PRIVATE -O0)
target_link_libraries(mixed_exceptions PRIVATE spdag_test_base spdag::spdag)
spdag_enable_warnings(mixed_exceptions)
add_test(NAME headers/mixed_exceptions COMMAND mixed_exceptions)

set_tests_properties(headers/survive_macros headers/mixed_exceptions PROPERTIES TIMEOUT ${SPDAG_TEST_TIMEOUT})
