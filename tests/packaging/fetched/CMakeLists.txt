# A user's project that fetches spdag from git.
cmake_minimum_required(VERSION 3.21)
project(fetched LANGUAGES CXX)

include(FetchContent)
FetchContent_Declare(spdag GIT_REPOSITORY ${REPOSITORY} GIT_TAG snapshot)
FetchContent_MakeAvailable(spdag)
# This only shortens the test. A compiler cache shortens it more, but cannot match a header that was precompiled here.
if(NOT CMAKE_CXX_COMPILER_LAUNCHER)
  target_precompile_headers(spdag PRIVATE <algorithm> <functional> <future> <memory> <optional> <vector>)
endif()

add_executable(hello ../hello.cpp)
target_link_libraries(hello PRIVATE spdag::spdag)
install(TARGETS hello)
