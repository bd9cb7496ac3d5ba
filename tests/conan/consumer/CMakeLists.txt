cmake_minimum_required(VERSION 3.21)
project(consumer LANGUAGES CXX)

find_package(spdag 0.1 REQUIRED)
add_executable(hello ../../packaging/hello.cpp)
target_link_libraries(hello PRIVATE spdag::spdag)
add_executable(ported ../../packaging/ported.cpp)
target_link_libraries(ported PRIVATE spdag::tbb)

# Build systems other than CMake see only what the recipe's package_info says.
find_package(PkgConfig REQUIRED)
pkg_check_modules(spdag_pc REQUIRED IMPORTED_TARGET spdag)
add_executable(hello_by_pkg_config ../../packaging/hello.cpp)
target_link_libraries(hello_by_pkg_config PRIVATE PkgConfig::spdag_pc)
