// The checker's findings as GoogleTest results.
#pragma once

#include <gtest/gtest.h>

#include "checker.hpp"

namespace model {

/// Succeeds if no schedule fails, and each of the goals is reached by some schedule.
template <class Scenario>
testing::AssertionResult holds(unsigned schedules, std::initializer_list<std::string_view> goals) {
  const finding found = explore(make_scenario<Scenario>, schedules, goals, nullptr);
  return testing::AssertionResult(found.result == verdict::holds) << found.report;
}

/// Succeeds only if the mutant fails, and in the way expected.
template <class Scenario>
testing::AssertionResult fails_with(verdict expected, const mutation& mutant) {
  const finding found = explore(make_scenario<Scenario>, 50'000, {}, &mutant);
  return testing::AssertionResult(found.result == expected) << found.report;
}

}  // namespace model
