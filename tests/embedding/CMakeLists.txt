# A user's project that embeds spdag. Configuring it fails if spdag does more than add its library.
cmake_minimum_required(VERSION 3.21)
project(embedding LANGUAGES CXX)

set(settings CMAKE_BUILD_TYPE CMAKE_CXX_FLAGS CMAKE_CXX_FLAGS_RELEASE CMAKE_CXX_STANDARD BUILD_SHARED_LIBS)
foreach(setting IN LISTS settings)
  set(before_${setting} "${${setting}}")
endforeach()

add_subdirectory(../.. spdag)

foreach(setting IN LISTS settings)
  if(NOT "${${setting}}" STREQUAL "${before_${setting}}")
    message(SEND_ERROR "spdag changed ${setting} from '${before_${setting}}' to '${${setting}}'")
  endif()
endforeach()

get_directory_property(directories DIRECTORY ../.. SUBDIRECTORIES)
list(FILTER directories INCLUDE REGEX "/(tests|examples|bench)$")
if(directories)
  message(SEND_ERROR "spdag also builds ${directories}")
endif()

get_target_property(type spdag::spdag TYPE)
if(NOT type STREQUAL "STATIC_LIBRARY" OR TARGET spdag_shared)
  message(SEND_ERROR "spdag builds a shared library, which its user did not ask for and would have to install")
endif()

find_package(MPI 3 QUIET COMPONENTS CXX)
if(MPI_CXX_FOUND AND NOT TARGET spdag::mpi)
  message(SEND_ERROR "spdag::mpi is missing, though MPI is here")
endif()

get_target_property(options spdag::spdag INTERFACE_COMPILE_OPTIONS)
if(options)
  message(SEND_ERROR "spdag compiles its users with ${options}")
endif()

get_target_property(libraries spdag::spdag LINK_LIBRARIES)
if(libraries MATCHES tcmalloc)
  message(SEND_ERROR "spdag replaces its users' allocator")
endif()
