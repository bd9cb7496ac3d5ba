// Runs a test's body in a new process, for what cannot be undone or depends on how a process starts and ends.
#pragma once

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <string>
#include <vector>

namespace support {

inline constexpr unsigned child_seconds = 100;

/// Waits for a child, and returns its exit code, or minus the signal that ended it.
inline int outcome_of(pid_t child) {
  int status = 0;
  EXPECT_EQ(waitpid(child, &status, 0), child);
  return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

/// Starts the executable again for the current test alone, with `variables` ("NAME=value") set. There it calls `body`
/// and then exit(). Skips the test if `body` does, or under an emulator that cannot start the executable.
inline void in_own_process(const std::function<void()>& body, std::vector<std::string> variables = {}) {
  constexpr int skipped = 77;
  if (std::getenv("SPDAG_TEST_CHILD") != nullptr) {
    alarm(child_seconds);
    body();
    if (testing::Test::HasFailure()) std::exit(EXIT_FAILURE);
    std::exit(testing::Test::IsSkipped() ? skipped : EXIT_SUCCESS);
  }

  const testing::TestInfo& test = *testing::UnitTest::GetInstance()->current_test_info();
  std::string program = "/proc/self/exe";
  std::string filter = std::string("--gtest_filter=") + test.test_suite_name() + '.' + test.name();
  std::string brief = "--gtest_brief=1";
  const std::array<char*, 4> arguments{program.data(), filter.data(), brief.data(), nullptr};

  variables.emplace_back("SPDAG_TEST_CHILD=1");
  for (char** each = environ; *each != nullptr; ++each) {
    // Sharding could deselect the test in the child.
    if (std::string(*each).rfind("GTEST_", 0) != 0) variables.emplace_back(*each);
  }
  std::vector<char*> environment;
  environment.reserve(variables.size() + 1);
  for (std::string& each : variables) environment.push_back(each.data());
  environment.push_back(nullptr);

  std::fflush(nullptr);
  const pid_t child = fork();
  ASSERT_GE(child, 0);
  if (child == 0) {
    execve(arguments[0], arguments.data(), environment.data());
    _exit(skipped);
  }
  const int outcome = outcome_of(child);
  if (outcome == skipped) GTEST_SKIP() << "the test's own process could not start, or lacks what the test needs";
  EXPECT_EQ(outcome, EXIT_SUCCESS) << "a negative number is a signal";
}

}  // namespace support
