# The race checker. It is always static, since it stands in for malloc and for the runtime of -fsanitize=thread.
#
# It needs libbacktrace, which GCC brings along and Clang finds in GCC's directory.
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libbacktrace.a
  OUTPUT_VARIABLE spdag_gcc_directory OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
cmake_path(GET spdag_gcc_directory PARENT_PATH spdag_gcc_directory)
find_library(Backtrace_ARCHIVE backtrace HINTS ${spdag_gcc_directory} NO_CMAKE_FIND_ROOT_PATH)
find_file(Backtrace_HEADER backtrace.h HINTS ${spdag_gcc_directory}/include NO_CMAKE_FIND_ROOT_PATH)
mark_as_advanced(Backtrace_ARCHIVE Backtrace_HEADER)

include(CheckCXXSymbolExists)
check_cxx_symbol_exists(__GLIBC__ climits SPDAG_HAS_GLIBC)

if(NOT spdag_platform STREQUAL "linux" OR NOT SPDAG_HAS_GLIBC)
  set(spdag_check_lacks "spdag::check needs glibc, and the linux back end")
elseif(SPDAG_SANITIZE OR CMAKE_CXX_FLAGS MATCHES "-fsanitize=[a-z,]*(address|thread|memory|leak)")
  set(spdag_check_lacks "spdag::check cannot be used with a sanitizer; give it a build directory of its own")
elseif(NOT Backtrace_ARCHIVE OR NOT Backtrace_HEADER)
  set(spdag_check_lacks "spdag::check needs libbacktrace, which was not found")
endif()
if(spdag_check_lacks)
  # Linking a target that cannot be built says more than its absence would.
  add_custom_target(spdag_check_is_unavailable
    COMMAND ${CMAKE_COMMAND} -E echo "error: ${spdag_check_lacks}" COMMAND ${CMAKE_COMMAND} -E false VERBATIM)
  add_library(spdag_no_check INTERFACE)
  add_dependencies(spdag_no_check spdag_check_is_unavailable)
  target_link_libraries(spdag_no_check INTERFACE spdag::spdag)
  add_library(spdag::check ALIAS spdag_no_check)
  return()
endif()

# Calls that are expanded in place, or to their fortified forms, would not be seen. GCC instruments a link-time
# optimised program when it links, which is done without -fsanitize.
set(spdag_check_wrapped memcpy memmove memset memcmp strlen)
list(TRANSFORM spdag_check_wrapped PREPEND -fno-builtin- OUTPUT_VARIABLE spdag_check_flags)
list(APPEND spdag_check_flags -g -fno-lto -U_FORTIFY_SOURCE)
list(APPEND spdag_check_wrapped mmap _Znwm _Znam __cxa_guard_acquire __cxa_guard_release __cxa_guard_abort
  __cxa_end_catch _ZNSt15__exception_ptr13exception_ptr10_M_releaseEv)
list(JOIN spdag_check_wrapped ",--wrap=" spdag_check_link_flags)
set(spdag_check_link_flags -Wl,--undefined=spdag_v1_start_checking,--wrap=${spdag_check_link_flags})

file(GLOB check_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/check/*.cpp)
add_library(spdag_check STATIC ${check_sources})
add_library(spdag::check ALIAS spdag_check)
set_target_properties(spdag_check PROPERTIES EXPORT_NAME check POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden
  INTERPROCEDURAL_OPTIMIZATION OFF)

# GCC's directory also has headers that Clang must not see.
configure_file(${Backtrace_HEADER} ${PROJECT_BINARY_DIR}/libbacktrace/backtrace.h COPYONLY)
target_include_directories(spdag_check PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_include_directories(spdag_check SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/libbacktrace)
# It is optimised in every build, since a hook that called std::min, say, might reach an instrumented copy of it.
target_compile_options(spdag_check PRIVATE -O2 -fno-lto -fno-semantic-interposition -ftls-model=initial-exec
  INTERFACE -fsanitize=thread ${spdag_check_flags} $<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)
set_property(SOURCE ${PROJECT_SOURCE_DIR}/src/check/strings.cpp PROPERTY COMPILE_OPTIONS -fsanitize=thread ${spdag_check_flags})
target_compile_definitions(spdag_check INTERFACE SPDAG_CHECK)
target_link_options(spdag_check INTERFACE ${spdag_check_link_flags})
target_link_libraries(spdag_check PUBLIC spdag::spdag PRIVATE ${Backtrace_ARCHIVE} ${CMAKE_DL_LIBS})
spdag_enable_warnings(spdag_check)
if(NOT PROJECT_IS_TOP_LEVEL AND NOT SPDAG_INSTALL)
  set_target_properties(spdag_check PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
