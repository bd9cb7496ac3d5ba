# A user's project that fetches spdag from git.
cmake_minimum_required(VERSION 3.21)
project(fetched LANGUAGES CXX)

include(FetchContent)
FetchContent_Declare(spdag GIT_REPOSITORY ${REPOSITORY} GIT_TAG snapshot)
FetchContent_MakeAvailable(spdag)
# Only to shorten the test.
target_precompile_headers(spdag PRIVATE <algorithm> <functional> <future> <memory> <optional> <vector>)

add_executable(hello ../hello.cpp)
target_link_libraries(hello PRIVATE spdag::spdag)
install(TARGETS hello)
