// Runs a test in schedulers of 1, 2, 3 and 8 workers, and fails it if a `counted` object outlives it.
//
//   SPDAG_SUITE(loops);
//   SPDAG_TEST(loops, visits_each_index) { /* runs inside scheduler().run */ }
#pragma once

#include <gtest/gtest.h>

#include <array>
#include <spdag/spdag.hpp>

#include "support/counted.hpp"

namespace support {

inline constexpr std::array<unsigned, 4> worker_counts{1, 2, 3, 8};

/// For the tests in which one task blocks its thread until another has run.
inline constexpr std::array<unsigned, 3> plural_worker_counts{2, 3, 8};

inline unsigned workers_of(unsigned workers) { return workers; }

/// `Param` is a number of workers, or anything else that has a workers_of.
template <class Param>
class scheduler_fixture : public testing::TestWithParam<Param> {
 public:
  unsigned workers() const { return workers_of(this->GetParam()); }
  spdag::scheduler& scheduler() { return scheduler_; }

 protected:
  void TearDown() override { EXPECT_EQ(counted::live(), live_before_) << "a callable, task or result leaked"; }

 private:
  long live_before_ = counted::live();
  spdag::scheduler scheduler_{workers()};
};

}  // namespace support

#define SPDAG_SUITE_AT(suite, counts)                           \
  class suite : public support::scheduler_fixture<unsigned> {}; \
  INSTANTIATE_TEST_SUITE_P(workers, suite, testing::ValuesIn(counts), testing::PrintToStringParamName())

#define SPDAG_SUITE(suite) SPDAG_SUITE_AT(suite, support::worker_counts)

// The body sees the fixture as `test`.
#define SPDAG_TEST(suite, name)                         \
  void suite##_##name(suite& test);                     \
  TEST_P(suite, name) {                                 \
    scheduler().run([this] { suite##_##name(*this); }); \
  }                                                     \
  void suite##_##name([[maybe_unused]] suite& test)
