// The checker's verdict is on a whole process, so each case runs in one of its own.
#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <spdag/spdag.hpp>
#include <string>

namespace checked {

// They are not static, so that no compiler can drop a store to one.
inline long value = 0, other = 0;

using program = void (*)();

inline void expect_exit(program run, int status, const std::string& pattern) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT((run(), std::exit(0)), testing::ExitedWithCode(status), pattern);
}

/// For a case's own claims, which GoogleTest would not hear of from another process.
inline void require(bool holds) {
  if (!holds) std::abort();
}

}  // namespace checked

#define CHECKED_CASE(suite, name, status, pattern)                             \
  void suite##_##name();                                                       \
  TEST(suite, name) { checked::expect_exit(suite##_##name, status, pattern); } \
  void suite##_##name()

#define CLEAN(name) CHECKED_CASE(clean, name, 0, "^$")
#define RACY(name, pattern) CHECKED_CASE(racy, name, 66, pattern)
