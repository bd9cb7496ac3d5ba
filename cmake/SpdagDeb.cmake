# Has `cpack` make a Debian package of all that is installed.
set(CPACK_PACKAGE_CONTACT "The spdag maintainers" CACHE STRING "The Maintainer field of the Debian package")
mark_as_advanced(CPACK_PACKAGE_CONTACT)

set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_IGNORE_FILES "/\\.git/" "${PROJECT_SOURCE_DIR}/build/" "${PROJECT_BINARY_DIR}/")
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_NAME libspdag-dev)
set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "The C++17 library, its headers, and its CMake and pkg-config files.")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS libgoogle-perftools-dev)

if("static" IN_LIST spdag_kinds)
  # Users link these themselves, and Boost keeps no binary interface from one release to the next.
  set(CPACK_DEBIAN_PACKAGE_DEPENDS libboost-context${Boost_VERSION_MAJOR}.${Boost_VERSION_MINOR}-dev)
  if(SPDAG_WITH_HWLOC)
    string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", libhwloc-dev (>= ${Hwloc_VERSION})")
  endif()
else()
  set(CPACK_DEBIAN_PACKAGE_DEPENDS libboost-dev)
endif()
if("shared" IN_LIST spdag_kinds)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  # Also has the package run ldconfig.
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
endif()

include(CPack)
