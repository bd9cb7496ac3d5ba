// Guarantee 6: memory follows depth times workers, not the number of tasks, and only a task that waits holds a stack.
#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <fstream>
#include <iterator>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <vector>

#include "support/constructs.hpp"
#include "support/futures.hpp"
#include "support/nesting.hpp"
#include "support/scale.hpp"
#include "support/workloads.hpp"

namespace {

using spdag::dag::vertex;
using support::counted;

/// Samples how far the resident memory and the number of `counted` objects rise. A sanitizer holds freed memory back,
/// so under one only the objects are judged.
class high_water {
 public:
  void sample() {
    const std::lock_guard lock(mutex_);
    bytes_ = std::max(bytes_, resident_bytes() - start_);
    objects_ = std::max(objects_, counted::live());
  }

  void expect_below(long objects) const {
    EXPECT_GT(objects_, 0) << "no sample was taken";
    EXPECT_LT(objects_, objects);
    EXPECT_TRUE(support::sanitized || bytes_ < 32L << 20) << "memory grew by " << (bytes_ >> 20) << " MiB";
  }

 private:
  static long resident_bytes() {
    long mapped = 0;
    long resident = 0;
    EXPECT_TRUE(std::ifstream("/proc/self/statm") >> mapped >> resident);
    return resident * sysconf(_SC_PAGESIZE);
  }

  std::mutex mutex_;
  long start_ = resident_bytes();
  long bytes_ = 0;
  long objects_ = 0;
};

constexpr int tasks = support::scaled(1'000'000);
constexpr int sample_period = 10'007;

/// So large that `tasks` of them at once would break the bound on memory.
struct bulky_task {
  void operator()() const {}

  counted held;
  std::array<char, 100> ballast{};
};

void flat_loop(high_water& mark) {
  for (int i = 0; i < tasks; ++i) {
    spdag::async(bulky_task());
    if (i % sample_period == 0) mark.sample();
  }
}

SPDAG_SUITE(bounded_memory);

SPDAG_TEST(bounded_memory, in_a_flat_loop_of_asyncs) {
  high_water mark;
  spdag::finish([&] { flat_loop(mark); });
  mark.expect_below(50'000);
}

SPDAG_TEST(bounded_memory, in_a_flat_loop_inside_an_async_and_a_branch) {
  high_water mark;
  spdag::finish([&] { spdag::async([&] { spdag::fork_join([&] { flat_loop(mark); }, [] {}); }); });
  mark.expect_below(50'000);
}

SPDAG_TEST(bounded_memory, when_each_turn_of_a_loop_forks_and_leaves_an_async_behind) {
  high_water mark;
  const auto leave = [] { spdag::async(bulky_task()); };
  spdag::finish([&] {
    spdag::parallel_for(0, tasks, [&](int i) {
      spdag::fork_join(leave, [] {});
      if (i % sample_period == 0) mark.sample();
    });
  });
  mark.expect_below(50'000);
}

SPDAG_TEST(bounded_memory, in_a_flat_loop_of_asyncs_after_one_has_failed) {
  high_water mark;
  const auto body = [&, held = counted()] {
    spdag::async([] { throw std::range_error("first"); });
    flat_loop(mark);
  };
  EXPECT_THROW(spdag::finish(body), std::range_error);
  mark.expect_below(50'000);
}

SPDAG_TEST(bounded_memory, in_a_wide_dag_and_a_newest_first_search) {
  for (const auto run_tasks :
       {support::through::dag, support::through::execute_tasks<spdag::task_order::newest_first>}) {
    high_water mark;
    run_tasks(tasks / 2, [&](int i) {
      if (i % sample_period == 0) mark.sample();
    });
    mark.expect_below(2000);
  }
}

void iterate(vertex& self, int left, high_water& mark) {
  if (left % sample_period == 0) mark.sample();
  if (left == 0) return;
  self.chain([](vertex& v) { v.spawn([](vertex&) {}, [](vertex&) {}); },
             [left, &mark, held = counted()](vertex& v) { iterate(v, left - 1, mark); });
}

SPDAG_TEST(bounded_memory, in_a_dag_that_is_one_long_sequence) {
  high_water mark;
  spdag::dag::run([&](vertex& root) { iterate(root, tasks / 4, mark); }, spdag::dag::incounter_policy::dynamic(1));
  mark.expect_below(100);
}

class bounded_memory_with_waits : public support::scheduler_fixture<unsigned> {
 public:
  void expect_few_stacks() { EXPECT_LT(scheduler().stats().fibers_created, 40U * workers()); }
};
INSTANTIATE_TEST_SUITE_P(workers, bounded_memory_with_waits, testing::Values(1U, 3U),
                         testing::PrintToStringParamName());

SPDAG_TEST(bounded_memory_with_waits, contention_on_a_mutex_does_not_pile_up_stacks) {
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

SPDAG_TEST(bounded_memory_with_waits, pending_dags_hold_no_stacks) {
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

SPDAG_TEST(bounded_memory_with_waits, queued_jobs_and_pending_continuations_hold_no_stacks) {
  std::vector<spdag::promise<int>> sources(support::scaled(10'000));
  std::vector<spdag::future<int>> results = support::futures_of(sources);
  for (spdag::future<int>& each : results) {
    each = support::then_int(std::move(each), [](int n) { return static_cast<int>(support::fib(n)); });
  }
  for (spdag::promise<int>& each : sources) each.set_value(3);
  for (spdag::future<int>& each : results) ASSERT_EQ(each.get(), 2);
  test.expect_few_stacks();
}

TEST_P(bounded_memory_with_waits, a_flat_loop_of_asyncs_in_a_submitted_job_an_isolate_and_a_cancellable) {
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

/// The address space of the process, in stacks of the default size. Counting mappings would not do, since stacks merge.
long stacks_mapped() {
  long pages = 0;
  EXPECT_TRUE(std::ifstream("/proc/self/statm") >> pages);
  return pages * sysconf(_SC_PAGESIZE) / (3L << 19);
}

TEST_P(bounded_memory_with_waits, the_stacks_of_waiting_tasks_are_given_back_and_the_cache_goes_with_the_scheduler) {
  if (support::sanitized) GTEST_SKIP() << "the sanitizers keep mappings of their own";
#ifdef __GLIBC__
  mallopt(M_ARENA_MAX, 1);  // A new arena would look like 40 stacks.
#endif
  constexpr int waiters = 1000;
  const auto burst = [&] {
    const long before = stacks_mapped();
    spdag::scheduler pool(workers());
    spdag::event gate;
    std::atomic<int> arrived{0};
    const auto wait = [&](int) {
      if (++arrived == waiters) {
        EXPECT_GT(stacks_mapped(), before + waiters);
        gate.set();
      }
      gate.wait();
    };
    support::run_in(pool, [&] { support::through::finish(waiters, wait); });
    EXPECT_LT(stacks_mapped(), before + waiters / 2);
  };
  burst();  // The C library keeps the stacks and arenas of the first threads.
  const long before = stacks_mapped();
  for (int round = 0; round < 3; ++round) burst();
  EXPECT_LT(stacks_mapped(), before + 20);
}

}  // namespace
