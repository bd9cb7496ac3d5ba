# What `cmake --install` installs: the libraries, their headers, a CMake package and a pkg-config file. All of them find
# one another by relative paths, so the prefix can be moved.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(spdag_generated ${PROJECT_BINARY_DIR}/package_files)
set(spdag_package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/spdag)

# Installs a target, and the file spdag-PART-targets.cmake that imports it.
function(spdag_install_part target part)
  install(TARGETS ${target} EXPORT spdag_${part}_targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(EXPORT spdag_${part}_targets NAMESPACE spdag:: FILE spdag-${part}-targets.cmake
    DESTINATION ${spdag_package_dir})
endfunction()

# Each kind of library is imported as spdag::spdag, and the package loads one of them. The first kind is its default.
if(BUILD_SHARED_LIBS)
  set(spdag_kinds shared)
  spdag_install_part(spdag shared)
else()
  set(spdag_kinds static)
  spdag_install_part(spdag static)
  if(TARGET spdag_shared)
    list(PREPEND spdag_kinds shared)
    spdag_install_part(spdag_shared shared)
  endif()
endif()
spdag_install_part(spdag_dag dag)
spdag_install_part(spdag_tbb tbb)
if(TARGET spdag_mpi)
  spdag_install_part(spdag_mpi mpi)
endif()
if(TARGET spdag_check)
  spdag_install_part(spdag_check check)
endif()
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/ ${PROJECT_SOURCE_DIR}/dag/include/
  TYPE INCLUDE FILES_MATCHING PATTERN "*.hpp")

configure_package_config_file(${CMAKE_CURRENT_LIST_DIR}/spdag-config.cmake.in ${spdag_generated}/spdag-config.cmake
  INSTALL_DESTINATION ${spdag_package_dir} NO_SET_AND_CHECK_MACRO)
# Source that was written for an earlier release still builds. Binaries do not carry over, so SOVERSION is stricter.
write_basic_package_version_file(${spdag_generated}/spdag-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_SOURCE_DIR}/gdb/spdag-gdb.py DESTINATION ${CMAKE_INSTALL_DATADIR}/spdag)
install(FILES
  ${spdag_generated}/spdag-config.cmake
  ${spdag_generated}/spdag-config-version.cmake
  ${CMAKE_CURRENT_LIST_DIR}/FindHwloc.cmake
  ${CMAKE_CURRENT_LIST_DIR}/SpdagFindTbb.cmake
  ${CMAKE_CURRENT_LIST_DIR}/SpdagTcmalloc.cmake
  DESTINATION ${spdag_package_dir})

# Sets `result` to the linker flags that name the given imported libraries.
function(spdag_link_flags result)
  set(flags "")
  foreach(target IN LISTS ARGN)
    get_target_property(file ${target} LOCATION)
    cmake_path(GET file PARENT_PATH directory)
    cmake_path(GET file STEM name)
    if(NOT directory IN_LIST CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES)
      string(REPLACE " " "\\ " directory "${directory}")
      list(APPEND flags -L${directory})
    endif()
    string(REGEX REPLACE "^lib" "-l" flag ${name})
    list(APPEND flags ${flag})
  endforeach()
  set(${result} ${flags} PARENT_SCOPE)
endfunction()

function(spdag_write_pkg_config file)
  # Boost has no pkg-config file. That of hwloc would make --static ask for libraries, such as udev, that
  # distributions do not install with it.
  spdag_link_flags(dependencies Boost::context ${spdag_hwloc})
  list(TRANSFORM CMAKE_DL_LIBS PREPEND -l OUTPUT_VARIABLE loader)
  list(APPEND dependencies ${loader})

  set(cflags -pthread)
  if(SPDAG_SANITIZE)
    list(APPEND cflags -fsanitize=${SPDAG_SANITIZE})
  endif()
  set(libs -lspdag ${cflags})
  get_target_property(boost_includes Boost::headers INTERFACE_INCLUDE_DIRECTORIES)
  if(NOT boost_includes IN_LIST CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES)
    string(REPLACE " " "\\ " boost_includes "${boost_includes}")
    list(APPEND cflags -I${boost_includes})
  endif()
  if("shared" IN_LIST spdag_kinds AND NOT CMAKE_SKIP_RPATH AND NOT CMAKE_SKIP_INSTALL_RPATH)
    list(PREPEND libs [[-Wl,-rpath,${libdir}]])
  endif()
  if("static" IN_LIST spdag_kinds)
    # The linker may take the archive whether or not pkg-config was given --static.
    list(APPEND libs ${dependencies})
    set(private_libs "")
  else()
    list(JOIN dependencies " " private_libs)
  endif()
  list(JOIN cflags " " cflags)
  list(JOIN libs " " libs)
  file(RELATIVE_PATH libdir_to_includedir ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/spdag.pc.in ${file} @ONLY)
endfunction()

spdag_write_pkg_config(${spdag_generated}/spdag.pc)
install(FILES ${spdag_generated}/spdag.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

file(RELATIVE_PATH libdir_to_includedir ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
get_target_property(spdag_tbb_is_alone spdag_tbb INTERFACE_COMPILE_DEFINITIONS)
if(spdag_tbb_is_alone)
  set(spdag_tbb_cflags -DSPDAG_TBB_STANDALONE)
else()
  set(spdag_tbb_libs -ltbb)
endif()
configure_file(${CMAKE_CURRENT_LIST_DIR}/spdag-tbb.pc.in ${spdag_generated}/spdag-tbb.pc @ONLY)
install(FILES ${spdag_generated}/spdag-tbb.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(TARGET spdag_check)
  list(JOIN spdag_check_flags " " spdag_check_pc_flags)
  configure_file(${CMAKE_CURRENT_LIST_DIR}/spdag-check.pc.in ${spdag_generated}/spdag-check.pc @ONLY)
  install(FILES ${spdag_generated}/spdag-check.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endif()

# A build has only one CPack configuration, and it belongs to the outermost project.
if(PROJECT_IS_TOP_LEVEL)
  include(${CMAKE_CURRENT_LIST_DIR}/SpdagDeb.cmake)
endif()
