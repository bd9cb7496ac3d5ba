// Guarantee 7: a construct that sees a task throw starts no more, waits for those running, destroys every callable
// once, and rethrows one exception.
#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <limits>
#include <thread>

#include "support/constructs.hpp"
#include "support/errors.hpp"
#include "support/futures.hpp"
#include "support/nesting.hpp"
#include "support/workloads.hpp"

namespace {

using spdag::dag::vertex;
using support::counted;
using support::failure;
using support::failure_of;
using support::task_runner;

SPDAG_CONSTRUCT_SUITE(exceptions_arrive, support::worker_counts);

SPDAG_TEST(exceptions_arrive, from_any_task_and_leave_the_scheduler_usable) {
  constexpr int count = 300;
  for (int failing = 0; failing < count; failing += 23) {
    const auto task = [failing](int i) {
      if (i == failing) throw failure{i};
      support::fib(5);
    };
    ASSERT_EQ(failure_of([&] { test.run_tasks(count, task); }), failing);
    ASSERT_EQ(counted::live(), 0);
    std::atomic<int> ran{0};
    test.run_tasks(count, [&](int) { ++ran; });
    ASSERT_EQ(ran, count);
  }
}

SPDAG_TEST(exceptions_arrive, one_of_many_thrown_at_once) {
  support::rendezvous everyone(test.workers());
  const auto task = [&](int i) {
    EXPECT_TRUE(everyone.meet());
    throw failure{i};
  };
  EXPECT_NE(failure_of([&] { test.run_one_task_per_worker(task); }), -1);
  EXPECT_EQ(counted::live(), 0);
}

SPDAG_TEST(exceptions_arrive, through_every_other_construct) {
  for (const support::construct& inner : support::constructs) {
    const auto row = [&](int i) {
      inner.run_tasks(10, [i](int j) {
        if (i == 6 && j == 3) throw failure{63};
      });
    };
    EXPECT_EQ(failure_of([&] { test.run_tasks(10, row); }), 63) << inner.name;
  }
}

SPDAG_TEST(exceptions_arrive, no_further_than_the_first_handler) {
  for (const support::construct& inner : support::constructs) {
    std::atomic<int> caught{0};
    test.run_tasks(20, [&](int i) {
      if (failure_of([&] { inner.run_tasks(3, [i](int) { throw failure{i}; }); }) == i) ++caught;
    });
    EXPECT_EQ(caught, 20) << inner.name;
  }
}

SPDAG_CONSTRUCT_SUITE(exceptions_arrive_on_one_worker, std::array{1U});

SPDAG_TEST(exceptions_arrive_on_one_worker, and_no_more_tasks_start) {
  for (const int before : {0, 1, 700}) {
    int started = 0;
    const auto task = [&](int) {
      if (started++ == before) throw failure{1};
    };
    EXPECT_EQ(failure_of([&] { test.run_tasks(20'000, task); }), 1);
    EXPECT_EQ(started, before + 1);
  }
}

SPDAG_CONSTRUCT_SUITE(exceptions_arrive_across_threads, support::plural_worker_counts);

SPDAG_TEST(exceptions_arrive_across_threads, only_after_the_running_tasks_end) {
  for (const int failing : {0, 1}) {
    support::rendezvous both(2);
    std::atomic<bool> arrived{false};
    std::atomic<bool> survivor_ended{false};
    const auto task = [&](int i) {
      EXPECT_TRUE(both.meet());
      if (i == failing) throw failure{i};
      survivor_ended = support::stays_false([&] { return arrived.load(); });
    };
    EXPECT_EQ(failure_of([&] { test.run_tasks(2, task); }), failing);
    arrived = true;
    EXPECT_TRUE(survivor_ended);
  }
}

SPDAG_TEST(exceptions_arrive_across_threads, and_a_construct_that_returns_in_a_sibling_has_done_all_its_work) {
  support::rendezvous both(2);
  const auto task = [&](int i) {
    EXPECT_TRUE(both.meet());
    if (i == 0) throw failure{1};
    for (const support::construct& inner : support::constructs) {
      std::atomic<int> ran{0};
      inner.run_tasks(2000, [&](int) { ++ran; });
      EXPECT_EQ(ran, 2000) << inner.name;
    }
  };
  EXPECT_EQ(failure_of([&] { test.run_tasks(2, task); }), 1);
}

SPDAG_SUITE(exceptions_arrive_from_endless);

/// Expects `endless` to end when a single call of its task throws, once on any thread and once on a thief. At the
/// deadline every call throws, so a construct that goes on fails the test and does not hang it.
void expect_stopped_by_one_failure(const std::function<void(const std::function<void()>&)>& endless) {
  for (const bool on_any_thread : {true, false}) {
    if (!on_any_thread && spdag::worker_count() == 1) continue;
    const auto caller = std::this_thread::get_id();
    const auto deadline = std::chrono::steady_clock::now() + support::patience;
    std::atomic<long> calls{0};
    std::atomic<bool> thrown{false};
    const auto task = [&] {
      if (std::chrono::steady_clock::now() > deadline) throw failure{2};
      if (++calls < 10'000) return;
      if ((on_any_thread || std::this_thread::get_id() != caller) && !thrown.exchange(true)) throw failure{1};
    };
    EXPECT_EQ(failure_of([&] { endless(task); }), 1);
    EXPECT_LT(std::chrono::steady_clock::now(), deadline) << "tasks went on starting after the failure";
  }
}

constexpr std::int64_t for_ever = std::numeric_limits<std::int64_t>::max();

SPDAG_TEST(exceptions_arrive_from_endless, loops) {
  expect_stopped_by_one_failure([](auto& task) { spdag::parallel_for(-for_ever, for_ever, [&](auto) { task(); }); });
  expect_stopped_by_one_failure([](auto& task) { spdag::parallel_for(for_ever, 0, -7, [&](auto) { task(); }); });
  expect_stopped_by_one_failure([](auto& task) {
    spdag::parallel_for_blocks(0, for_ever, [&](auto first, auto last) {
      for (; first < last; ++first) task();
    });
  });
}

SPDAG_TEST(exceptions_arrive_from_endless, reductions) {
  expect_stopped_by_one_failure([](auto& task) {
    const auto map = [&](auto) {
      task();
      return 0;
    };
    spdag::parallel_reduce(0, for_ever, 0, map, std::plus<>());
  });
}

void async_tree(int height, const std::function<void()>& task) {
  task();
  for (int child = 0; height > 0 && child < 2; ++child) {
    spdag::async([height, &task, held = counted()] { async_tree(height - 1, task); });
  }
}

SPDAG_TEST(exceptions_arrive_from_endless, asyncs) {
  expect_stopped_by_one_failure([](auto& task) { spdag::finish([&] { async_tree(60, task); }); });
}

void dag_tree(vertex& self, int height, const std::function<void()>& task) {
  task();
  const auto child = [height, &task, held = counted()](vertex& v) { dag_tree(v, height - 1, task); };
  if (height == 0) return;
  height % 3 == 1 ? self.chain(child, child) : self.spawn(child, child);
}

SPDAG_TEST(exceptions_arrive_from_endless, dags) {
  expect_stopped_by_one_failure([](auto& task) { spdag::dag::run([&](vertex& root) { dag_tree(root, 60, task); }); });
}

SPDAG_TEST(exceptions_arrive_from_endless, pools) {
  for (const auto order : {spdag::task_order::newest_first, spdag::task_order::oldest_first}) {
    expect_stopped_by_one_failure([order](auto& task) {
      const auto visit = [&](spdag::task_pool<int>& pool, int width) {
        for (int i = 0; i < width; ++i) pool.enq(1);
        task();
      };
      spdag::execute_tasks(visit, 100, order);
    });
  }
}

SPDAG_SUITE(exceptions_arrive_across_jobs);

TEST_P(exceptions_arrive_across_jobs, through_nested_constructs_and_scopes_at_the_future) {
  const spdag::cancellation unused;
  support::for_each_nesting([&](const task_runner& run_tasks) {
    const auto task = [](int i) {
      if (i % 5 == 2) throw failure{i};
    };
    const auto scoped = [&] { support::run_cancellable(unused, [&] { run_tasks(20, task); }); };
    spdag::future<void> job = support::submit_to(scheduler(), [&] { support::run_isolated(scoped); });
    EXPECT_EQ(failure_of([&] { job.get(); }) % 5, 2);
    EXPECT_EQ(support::counted::live(), 0);
  });
}

SPDAG_TEST(exceptions_arrive_across_jobs, only_after_a_suspended_task_has_ended) {
  for (const auto run_tasks : {support::through::fork_join, support::through::finish, support::through::dag}) {
    std::atomic<int> started{0};
    spdag::event throwing;
    spdag::promise<void> never_set;
    bool ended = false;
    const auto task = [&](int) {
      if (++started == 2) {
        throwing.set();
        throw failure{1};
      }
      throwing.wait();
      ended = !never_set.get_future().wait_for(std::chrono::milliseconds(2));
    };
    EXPECT_EQ(failure_of([&] { run_tasks(2, task); }), 1);
    EXPECT_TRUE(ended);
  }
}

TEST_P(exceptions_arrive_across_jobs, or_are_freed_if_the_future_was_dropped) {
  {
    spdag::scheduler brief(workers());
    for (int job = 0; job < 20; ++job) support::submit_to(brief, [] { throw failure{}; });
  }
  EXPECT_EQ(support::counted::live(), 0);
}

SPDAG_TEST(exceptions_arrive_across_jobs, from_copying_a_callable_or_moving_a_result) {
  struct throws_when_copied {
    throws_when_copied() = default;
    throws_when_copied(const throws_when_copied& /*other*/) { throw failure{1}; }
    throws_when_copied operator()(int /*value*/ = 0) const { return {}; }
  };
  const throws_when_copied callable;
  EXPECT_EQ(failure_of([&] { spdag::submit(callable); }), 1);
  EXPECT_EQ(failure_of([&] { support::ready_future(0).then(callable); }), 1);
  EXPECT_EQ(failure_of([] { spdag::submit([] { return throws_when_copied(); }).get(); }), 1);
}

}  // namespace
