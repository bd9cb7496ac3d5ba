# Finds hwloc, which ships no CMake package. Defines Hwloc::hwloc, and Hwloc_VERSION as the version of its interface.
find_path(Hwloc_INCLUDE_DIR hwloc.h)
find_library(Hwloc_LIBRARY hwloc)
mark_as_advanced(Hwloc_INCLUDE_DIR Hwloc_LIBRARY)

if(EXISTS "${Hwloc_INCLUDE_DIR}/hwloc.h")
  file(STRINGS "${Hwloc_INCLUDE_DIR}/hwloc.h" hwloc_api REGEX "^#define HWLOC_API_VERSION ")
  if(hwloc_api MATCHES "0x[0-9a-fA-F]+")
    math(EXPR hwloc_major "${CMAKE_MATCH_0} >> 16")
    math(EXPR hwloc_minor "(${CMAKE_MATCH_0} >> 8) & 255")
    set(Hwloc_VERSION ${hwloc_major}.${hwloc_minor})
  endif()
endif()

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(Hwloc
  REQUIRED_VARS Hwloc_LIBRARY Hwloc_INCLUDE_DIR
  VERSION_VAR Hwloc_VERSION
  REASON_FAILURE_MESSAGE "Install libhwloc-dev (Debian, Ubuntu) or hwloc-devel (Fedora), or set Hwloc_ROOT. \
Or do without it: -DSPDAG_WITH_HWLOC=OFF.")

if(Hwloc_FOUND AND NOT TARGET Hwloc::hwloc)
  add_library(Hwloc::hwloc UNKNOWN IMPORTED)
  set_target_properties(Hwloc::hwloc PROPERTIES
    IMPORTED_LOCATION "${Hwloc_LIBRARY}"
    INTERFACE_INCLUDE_DIRECTORIES "${Hwloc_INCLUDE_DIR}")
endif()
