# A user's project that only asks for the spdag under LOCATION, with the arguments in REQUEST.
cmake_minimum_required(VERSION 3.21)
project(requested LANGUAGES CXX)

find_package(spdag ${REQUEST} REQUIRED PATHS ${LOCATION} NO_DEFAULT_PATH)
