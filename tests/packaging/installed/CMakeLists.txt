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

add_executable(hello_with_run_path $<TARGET_OBJECTS:hello_code>)
target_link_libraries(hello_with_run_path PRIVATE spdag::spdag)
set_target_properties(hello_with_run_path PROPERTIES INSTALL_RPATH $ORIGIN)
install(TARGETS hello hello_with_run_path)

add_executable(hello_tcmalloc $<TARGET_OBJECTS:hello_code>)
target_link_libraries(hello_tcmalloc PRIVATE spdag::spdag spdag::tcmalloc)
target_link_options(hello_tcmalloc PRIVATE LINKER:--as-needed)

add_executable(model_only ../model_only.cpp)
target_link_libraries(model_only PRIVATE spdag::dag)

add_executable(racy ../racy.cpp)
target_link_libraries(racy PRIVATE spdag::check)

add_executable(ported ../ported.cpp)
target_link_libraries(ported PRIVATE spdag::tbb)

if(TARGET spdag::mpi)
  add_executable(one_rank ../one_rank.cpp)
  target_link_libraries(one_rank PRIVATE spdag::mpi)
endif()

add_library(plugin MODULE ../plugin.cpp)
target_link_libraries(plugin PRIVATE spdag::spdag)
set_target_properties(plugin PROPERTIES CXX_VISIBILITY_PRESET hidden)

add_library(plugin_with_thread_data MODULE ../plugin.cpp)
target_link_libraries(plugin_with_thread_data PRIVATE spdag::spdag)
target_compile_definitions(plugin_with_thread_data PRIVATE THREAD_DATA_BYTES=100000)
set_target_properties(plugin_with_thread_data PROPERTIES CXX_VISIBILITY_PRESET hidden)
