#pragma once

#include <gtest/gtest.h>

#include <string_view>

#include "support/counted.hpp"

namespace support {

/// What tests throw. It is no std::exception, and a copy that leaks is noticed.
struct failure {
  int id = 0;
  counted held{};
};

/// Whether `action` throws an `Error` whose message contains `word`.
template <class Error, class Action>
testing::AssertionResult throws_naming(std::string_view word, Action action) {
  try {
    action();
  } catch (const Error& error) {
    if (std::string_view(error.what()).find(word) != std::string_view::npos) return testing::AssertionSuccess();
    return testing::AssertionFailure() << '"' << error.what() << "\" does not name " << word;
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

/// The id of the failure that `action` throws, or -1 if it returns.
template <class Action>
int failure_of(Action action) {
  try {
    action();
  } catch (const failure& thrown) {
    return thrown.id;
  }
  return -1;
}

}  // namespace support
