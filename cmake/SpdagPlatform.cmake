# Refuses a target that spdag cannot run on, and sets spdag_platform to the back end's directory in src/platform/.
set(SPDAG_PLATFORM "" CACHE STRING "The back end: linux or posix. By default, the best that the target has")
set_property(CACHE SPDAG_PLATFORM PROPERTY STRINGS "" linux posix)

function(spdag_refuse_target cause)
  message(FATAL_ERROR "spdag does not support ${cause}. It needs 64-bit Linux, macOS or FreeBSD, and GCC or Clang; "
    "docs/reference/installing.md says what is tested.")
endfunction()

if(NOT CMAKE_SYSTEM_NAME MATCHES "^(Linux|Darwin|FreeBSD)$")
  spdag_refuse_target("the system ${CMAKE_SYSTEM_NAME}")
elseif(NOT CMAKE_SIZEOF_VOID_P EQUAL 8)
  spdag_refuse_target("a target whose pointers have ${CMAKE_SIZEOF_VOID_P} bytes")
elseif(NOT CMAKE_CXX_COMPILER_ID MATCHES "^GNU$|Clang$|LLVM$")  # Vendors give their builds of Clang names of their own.
  spdag_refuse_target("the compiler ${CMAKE_CXX_COMPILER_ID}")
endif()

if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  set(spdag_platforms linux posix)
else()
  set(spdag_platforms posix)
endif()
if(SPDAG_PLATFORM STREQUAL "")
  list(GET spdag_platforms 0 spdag_platform)
elseif(SPDAG_PLATFORM IN_LIST spdag_platforms)
  set(spdag_platform ${SPDAG_PLATFORM})
else()
  list(JOIN spdag_platforms " or " spdag_platforms)
  message(FATAL_ERROR "SPDAG_PLATFORM is '${SPDAG_PLATFORM}', but on ${CMAKE_SYSTEM_NAME} it can only be ${spdag_platforms}")
endif()

if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR NOT CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|aarch64)$")
  message(WARNING "spdag is untested on ${CMAKE_SYSTEM_NAME} ${CMAKE_SYSTEM_PROCESSOR}")
endif()
