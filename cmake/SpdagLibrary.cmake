# The runtime library. The target spdag is static unless BUILD_SHARED_LIBS is on, and is what this build's own programs
# and an embedding project link. A default install adds spdag_shared, which is made of the same objects.

# Gives a library its interface, its dependencies and, if it is shared, its name and exports.
function(spdag_define_library target)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(${target}
    PUBLIC spdag::dag Boost::headers
    PRIVATE Boost::context ${spdag_hwloc} Threads::Threads ${CMAKE_DL_LIBS})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME spdag EXPORT_NAME spdag LINKER_LANGUAGE CXX)
  spdag_enable_sanitizers(${target})
  if(SPDAG_INJECT_DELAYS)
    target_compile_definitions(${target} PUBLIC SPDAG_INJECT_DELAYS)
  endif()

  get_target_property(type ${target} TYPE)
  if(type STREQUAL "SHARED_LIBRARY")
    set(exports ${PROJECT_SOURCE_DIR}/cmake/exports.map)
    # The default scheduler's threads outlive any dlclose, so their code must too. Only functions bind directly,
    # because a program may hold the one true copy of a variable.
    if(NOT APPLE)
      target_link_options(${target} PRIVATE
        LINKER:-z,nodelete LINKER:-Bsymbolic-functions LINKER:--version-script=${exports})
    endif()
    set_target_properties(${target} PROPERTIES
      LINK_DEPENDS ${exports}
      VERSION ${PROJECT_VERSION}
      SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
      # A program's run path does not serve its libraries, so this one needs its own to a Boost or hwloc in a prefix.
      INSTALL_RPATH_USE_LINK_PATH ON)
  endif()
endfunction()

file(GLOB spdag_sources CONFIGURE_DEPENDS
  ${PROJECT_SOURCE_DIR}/src/*/*.cpp ${PROJECT_SOURCE_DIR}/src/platform/${spdag_platform}/*.cpp)
list(FILTER spdag_sources EXCLUDE REGEX "/src/(check|mpi)/[^/]*$")
if(NOT SPDAG_WITH_HWLOC)
  set_property(SOURCE ${PROJECT_SOURCE_DIR}/src/platform/topology_load.cpp PROPERTY COMPILE_DEFINITIONS SPDAG_WITHOUT_HWLOC)
endif()
add_library(spdag ${spdag_sources})
add_library(spdag::spdag ALIAS spdag)
spdag_define_library(spdag)
target_include_directories(spdag PRIVATE ${PROJECT_SOURCE_DIR}/src)
set_target_properties(spdag PROPERTIES
  POSITION_INDEPENDENT_CODE ON
  CXX_VISIBILITY_PRESET hidden
  VISIBILITY_INLINES_HIDDEN ON)
# The inlined fork already puts all of the library's thread-local data in the static block, so reaching any of it need
# not call the loader.
if(NOT APPLE)
  target_compile_options(spdag PRIVATE -fno-semantic-interposition -ftls-model=initial-exec)
endif()
spdag_protect_assembly(spdag)
spdag_enable_warnings(spdag)

# An archive of hwloc is a sign of a static link, and is seldom position-independent.
if(PROJECT_IS_TOP_LEVEL AND SPDAG_INSTALL AND NOT DEFINED BUILD_SHARED_LIBS AND NOT Hwloc_LIBRARY MATCHES "\\.a$")
  add_library(spdag_shared SHARED $<TARGET_OBJECTS:spdag>)
  spdag_define_library(spdag_shared)
endif()
