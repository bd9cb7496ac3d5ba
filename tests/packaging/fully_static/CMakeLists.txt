# A user's project that links an installed spdag into a program with no shared library.
cmake_minimum_required(VERSION 3.21)
project(fully_static LANGUAGES CXX)

set(CMAKE_FIND_LIBRARY_SUFFIXES .a)
set(Boost_USE_STATIC_LIBS ON)
find_package(spdag REQUIRED)

add_executable(hello ../hello.cpp ${OBJECTS})
target_link_libraries(hello PRIVATE spdag::spdag)
target_link_options(hello PRIVATE -static)
