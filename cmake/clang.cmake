# A toolchain file that picks Clang, which distributions often install only under a versioned name.
find_program(CMAKE_CXX_COMPILER
  NAMES clang++ clang++-21 clang++-20 clang++-19 clang++-18 clang++-17 clang++-16 REQUIRED)
