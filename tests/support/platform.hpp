// What this build of the library stands on. These are functions and not macros, so that the tests compile to the same
// objects for every back end, and ccache has them.
#pragma once

#include <cstddef>

namespace support {

bool has_linux_back_end();
bool has_hwloc();

/// The bytes that malloc has handed out, or 0 if a sanitizer or a C library other than glibc has the heap.
std::size_t heap_in_use();

}  // namespace support

/// Skips the test, if that is the caller.
#define SPDAG_NEEDS(condition) \
  if (!(condition)) GTEST_SKIP() << "needs " #condition
