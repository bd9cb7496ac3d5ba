#include <gtest/gtest.h>

#include "headers/every_construct.hpp"
#include "headers/without_exceptions.hpp"

namespace {

using namespace every_construct;

/// Calls `f` in a scope that has been cancelled, and says whether it ran to its end.
bool completes_when_cancelled(const std::function<void()>& f) {
  spdag::cancellation stop;
  stop.request();
  return spdag::cancellable(stop, f);
}

TEST(mixed_exceptions, constructs_work_in_both_kinds_of_unit) {
  for (const unsigned workers : {1U, 3U}) {
    spdag::scheduler pool(workers);
    EXPECT_TRUE(pool.run(without_exceptions::all_work));
    EXPECT_TRUE(pool.run(all_work));
  }
}

TEST(mixed_exceptions, a_unit_with_exceptions_still_gets_its_errors) {
  EXPECT_THROW(spdag::parallel_for(0, 9, 0, count_index), std::invalid_argument);
  EXPECT_THROW(spdag::async(count), spdag::usage_error);
  EXPECT_THROW(spdag::dag::incounter_policy::fixed(21), std::invalid_argument);
  EXPECT_THROW(spdag::wait_free_queue<long>(0), std::invalid_argument);
  EXPECT_THROW(spdag::future<long>().then(successor), std::future_error);
  EXPECT_THROW(spdag::future<std::vector<long>>().get(), std::future_error);
  spdag::promise<long> reply;
  reply.set_value(1);
  EXPECT_THROW(reply.set_value(2), std::future_error);
}

TEST(mixed_exceptions, a_unit_with_exceptions_can_still_cancel) {
  std::vector<int> numbers(size);
  const auto first = numbers.begin(), last = numbers.end();
  const std::function<void()> constructs[] = {
      [] { spdag::fork_join(count, count); },
      [] { spdag::fork_join(count, count, count); },
      [] { spdag::parallel_for(0, 10, count_index); },
      [] { spdag::parallel_for_blocks(0, size, count_block); },
      [] { spdag::parallel_reduce(0, size, 0L, widen, std::plus<>()); },
      [] { spdag::parallel_fold(0, size, zero, add_index, add_total); },
      [] { spdag::execute_tasks(leaves, 10); },
      [&] { spdag::parallel_for_each(numbers, count_index); },
      [&] { spdag::parallel_inclusive_scan(first, last, first); },
      [&] { spdag::parallel_sort(first, last); },
      [&] { spdag::parallel_sort(first, last, is_less); },
      [&] { spdag::parallel_stable_sort(first, last); },
  };
  for (const auto& each : constructs) EXPECT_FALSE(completes_when_cancelled(each));
}

TEST(mixed_exceptions, a_unit_without_them_ends_the_program_and_says_why) {
  testing::FLAGS_gtest_death_test_style = "threadsafe";
  EXPECT_DEATH(without_exceptions::loop_with_step(0), "step of a parallel loop must not be 0");
  EXPECT_DEATH(without_exceptions::async_in_fork(), "async.*finish");
  EXPECT_DEATH(completes_when_cancelled(without_exceptions::fork_twice), "was cancelled");
  for (const int length : {10, size}) {
    EXPECT_DEATH(completes_when_cancelled([&] { without_exceptions::loop(length); }), "was cancelled");
  }
}

}  // namespace
