# A user's project that finds an installed spdag.
cmake_minimum_required(VERSION 3.21)
project(installed LANGUAGES CXX)

# The package must raise the standard, and survive being found twice.
set(CMAKE_CXX_STANDARD 14)
find_package(spdag ${VERSION} REQUIRED)
find_package(spdag REQUIRED)
if(CMAKE_MODULE_PATH)
  message(SEND_ERROR "spdag left ${CMAKE_MODULE_PATH} on the module path")
endif()

add_library(hello_code OBJECT ../hello.cpp)
target_link_libraries(hello_code PRIVATE spdag::spdag)

add_executable(hello $<TARGET_OBJECTS:hello_code>)
target_link_libraries(hello PRIVATE spdag::spdag)

add_executable(hello_tcmalloc $<TARGET_OBJECTS:hello_code>)
target_link_libraries(hello_tcmalloc PRIVATE spdag::spdag spdag::tcmalloc)
target_link_options(hello_tcmalloc PRIVATE LINKER:--as-needed)

add_executable(model_only ../model_only.cpp)
target_link_libraries(model_only PRIVATE spdag::dag)

if(TARGET spdag::mpi)
  add_executable(one_rank ../one_rank.cpp)
  target_link_libraries(one_rank PRIVATE spdag::mpi)
endif()

add_library(plugin MODULE ../plugin.cpp)
target_link_libraries(plugin PRIVATE spdag::spdag)
set_target_properties(plugin PROPERTIES CXX_VISIBILITY_PRESET hidden)
