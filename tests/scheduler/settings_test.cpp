#include "scheduler/settings.hpp"

#include <gtest/gtest.h>

#include <chrono>
#include <stdexcept>
#include <string>

#include "platform/cpus.hpp"
#include "platform/scoped_variable.hpp"

namespace {

using spdag::options;
using spdag::detail::resolve;

testing::AssertionResult is_refused(const options& requested, const std::string& name, const std::string& value) {
  try {
    resolve(requested);
  } catch (const std::invalid_argument& error) {
    const std::string message = error.what();
    const bool named = message.find(name) != std::string::npos && message.find(value) != std::string::npos;
    return testing::AssertionResult(named) << "the message is: " << message;
  }
  return testing::AssertionFailure() << name << " = " << value << " was accepted";
}

TEST(Settings, WorkersDefaultToTheAvailableCpus) {
  for (const char* open : {static_cast<const char*>(nullptr), "", " \t", "0"}) {
    const scoped_variable variable("SPDAG_WORKERS", open);
    EXPECT_EQ(resolve({}).workers, spdag::detail::available_cpus());
  }
}

TEST(Settings, TheEnvironmentSetsTheDefault) {
  for (const auto& [text, workers] : {std::pair{"1", 1U}, {" 37\t\n", 37U}, {"010", 10U}, {"4096", 4096U}}) {
    const scoped_variable variable("SPDAG_WORKERS", text);
    EXPECT_EQ(resolve({}).workers, workers);
  }
}

TEST(Settings, ABadEnvironmentValueIsNamed) {
  for (const char* bad : {"many", "-2", "3x", "1 2", "2.5", "0x10", "4097", "4294967297", "99999999999999999999999"}) {
    const scoped_variable variable("SPDAG_WORKERS", bad);
    EXPECT_TRUE(is_refused({}, "SPDAG_WORKERS", bad));
  }
}

TEST(Settings, GivenOptionsAreKeptAndTheEnvironmentIgnored) {
  const scoped_variable variable("SPDAG_WORKERS", "many");
  options requested;
  requested.workers = 7;
  requested.pin = true;
  requested.on_thread_stop = [](unsigned) {};
  const options resolved = resolve(requested);
  EXPECT_EQ(resolved.workers, 7U);
  EXPECT_EQ(resolved.stack_size, 1U << 20);
  EXPECT_EQ(resolved.spin.count(), 200);
  EXPECT_TRUE(resolved.pin);
  EXPECT_TRUE(resolved.on_thread_stop);
}

TEST(Settings, WorkersHaveALimit) {
  options requested;
  requested.workers = 4096;
  EXPECT_EQ(resolve(requested).workers, 4096U);
  requested.workers = 4097;
  EXPECT_TRUE(is_refused(requested, "workers", "4097"));
}

TEST(Settings, StackSizeHasLimits) {
  options requested;
  requested.workers = 1;
  for (const std::size_t good : {64U << 10, 1U << 30}) {
    requested.stack_size = good;
    EXPECT_EQ(resolve(requested).stack_size, good);
  }
  for (const std::size_t bad : {0U, (64U << 10) - 1, (1U << 30) + 1}) {
    requested.stack_size = bad;
    EXPECT_TRUE(is_refused(requested, "stack_size", std::to_string(bad)));
  }
}

TEST(Settings, SpinMayBeZeroOrEndlessButNotNegative) {
  options requested;
  requested.workers = 1;
  for (const auto good : {std::chrono::microseconds::zero(), std::chrono::microseconds::max()}) {
    requested.spin = good;
    EXPECT_EQ(resolve(requested).spin, good);
  }
  requested.spin = std::chrono::microseconds(-1);
  EXPECT_TRUE(is_refused(requested, "spin", "-1"));
}

}  // namespace
