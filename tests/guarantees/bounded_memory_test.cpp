// Guarantee 6 for waits and submitted jobs: what needs a stack, and where stacks go afterwards.
#include <algorithm>
#include <atomic>
#include <fstream>
#include <iterator>
#include <mutex>
#include <optional>
#include <vector>

#include "support/futures.hpp"
#include "support/nesting.hpp"
#include "support/scale.hpp"
#include "support/workloads.hpp"

namespace {

using spdag::dag::vertex;

class bounded_memory : public support::scheduler_fixture<unsigned> {
 public:
  void expect_few_stacks() { EXPECT_LT(scheduler().stats().fibers_created, 40U * workers()); }
};
INSTANTIATE_TEST_SUITE_P(workers, bounded_memory, testing::Values(1U, 3U), testing::PrintToStringParamName());

SPDAG_TEST(bounded_memory, contention_on_a_mutex_does_not_pile_up_stacks) {
  constexpr int count = support::scaled(3000);
  support::for_each_construct([&](const support::task_runner& run_tasks) {
    spdag::mutex lock;
    long total = 0;
    run_tasks(count, [&](int) {
      const std::lock_guard guard(lock);
      total += support::fib(5);
    });
    EXPECT_EQ(total, 5 * count);
    test.expect_few_stacks();
  });
}

SPDAG_TEST(bounded_memory, pending_dags_hold_no_stacks) {
  constexpr std::size_t count = support::scaled(40'000);
  std::vector<std::optional<vertex>> pending(count);
  std::atomic<std::size_t> parked{0};
  spdag::event all_parked;
  std::vector<spdag::future<void>> dags;
  dags.reserve(count);
  for (std::optional<vertex>& slot : pending) {
    dags.push_back(spdag::dag::submit([&, own = &slot](vertex& root) {
      own->emplace(std::move(root));
      if (++parked == count) all_parked.set();
    }));
  }
  all_parked.wait();
  for (std::optional<vertex>& slot : pending) slot->signal();
  spdag::when_all(std::move(dags)).get();
  test.expect_few_stacks();
}

SPDAG_TEST(bounded_memory, queued_jobs_and_pending_continuations_hold_no_stacks) {
  std::vector<spdag::promise<int>> sources(support::scaled(10'000));
  std::vector<spdag::future<int>> results = support::futures_of(sources);
  for (spdag::future<int>& each : results) {
    each = support::then_int(std::move(each), [](int n) { return static_cast<int>(support::fib(n)); });
  }
  for (spdag::promise<int>& each : sources) each.set_value(3);
  for (spdag::future<int>& each : results) ASSERT_EQ(each.get(), 2);
  test.expect_few_stacks();
}

TEST_P(bounded_memory, a_flat_loop_of_asyncs_in_a_submitted_job_an_isolate_and_a_cancellable) {
  std::atomic<long> peak{0};
  const auto flat_loop = [&] {
    support::through::finish(support::scaled(200'000), [&](int) {
      if (const long live = support::counted::live(); live > peak) peak = live;
    });
  };
  const spdag::cancellation source;
  support::submit_to(scheduler(), [&] {
    support::run_isolated([&] { support::run_cancellable(source, flat_loop); });
  }).get();
  EXPECT_LT(peak, 15'000);
}

long mapping_count() {
  std::ifstream maps("/proc/self/maps");
  return std::count(std::istreambuf_iterator<char>(maps), {}, '\n');
}

TEST_P(bounded_memory, the_stacks_of_waiting_tasks_are_given_back_and_the_cache_goes_with_the_scheduler) {
  if (support::sanitized) GTEST_SKIP() << "the sanitizers keep mappings of their own";
  constexpr int waiters = 1000;
  const auto burst = [&] {
    const long before = mapping_count();
    spdag::scheduler pool(workers());
    spdag::event gate;
    std::atomic<int> arrived{0};
    const auto wait = [&](int) {
      if (++arrived == waiters) {
        EXPECT_GT(mapping_count(), before + waiters);
        gate.set();
      }
      gate.wait();
    };
    support::run_in(pool, [&] { support::through::finish(waiters, wait); });
    EXPECT_LT(mapping_count(), before + waiters / 2);
  };
  burst();  // The C library keeps the stacks and arenas of the first threads.
  const long before = mapping_count();
  for (int round = 0; round < 3; ++round) burst();
  EXPECT_LT(mapping_count(), before + 20);
}

}  // namespace
