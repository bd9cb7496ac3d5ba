// Guarantee 3: a wait suspends the task's fiber, and the worker goes on.
#include <atomic>
#include <chrono>
#include <mutex>
#include <optional>
#include <vector>

#include "support/futures.hpp"
#include "support/nesting.hpp"
#include "support/scale.hpp"

namespace {

using namespace std::chrono_literals;
using spdag::dag::vertex;
using support::task_runner;

/// Has more tasks than there are workers call `wait` from inside constructs, and calls `open` once all have begun to.
void expect_all_can_wait(const task_runner& run_tasks, const support::indexed_task& wait,
                         const std::function<void(int)>& open) {
  const int waiters = static_cast<int>(spdag::worker_count()) + 2;
  std::atomic<int> arrived{0};
  std::atomic<bool> opened{false};
  spdag::event all_arrived;
  const auto construct_that_waits = [&](int waiter) {
    run_tasks(5, [&](int i) {
      if (i != waiter % 5) return;
      if (++arrived == waiters) all_arrived.set();
      wait(waiter);
      EXPECT_TRUE(opened);
    });
  };
  support::both(
      [&] {
        all_arrived.wait();
        opened = true;
        open(waiters);
      },
      [&] { support::through::finish(waiters, construct_that_waits); });
}

void wait_on_an_event(const task_runner& run_tasks) {
  spdag::event gate;
  expect_all_can_wait(run_tasks, [&](int) { gate.wait(); }, [&](int) { gate.set(); });
}

SPDAG_SUITE(waiting_frees_the_worker);

SPDAG_TEST(waiting_frees_the_worker, on_an_event) { support::for_each_nesting(wait_on_an_event); }

TEST_P(waiting_frees_the_worker, in_a_submitted_job_and_in_an_isolate) {
  support::for_each_construct([&](const task_runner& run_tasks) {
    support::submit_to(scheduler(), [&] {
      wait_on_an_event(run_tasks);
      support::run_isolated([&] { wait_on_an_event(run_tasks); });
    }).get();
  });
}

SPDAG_TEST(waiting_frees_the_worker, on_a_future_with_or_without_a_time_out) {
  support::for_each_construct([&](const task_runner& run_tasks) {
    std::vector<spdag::promise<void>> sources(test.workers() + 2);
    std::vector<spdag::future<void>> results = support::futures_of(sources);
    const auto wait = [&](int waiter) {
      spdag::future<void>& own = results[static_cast<std::size_t>(waiter)];
      EXPECT_TRUE(waiter % 2 == 0 || own.wait_for(1h));
      own.get();
    };
    expect_all_can_wait(run_tasks, wait, [&](int) {
      for (spdag::promise<void>& each : sources) each.set_value();
    });
  });
}

SPDAG_TEST(waiting_frees_the_worker, on_a_semaphore) {
  support::for_each_construct([](const task_runner& run_tasks) {
    spdag::semaphore permits(0);
    const auto open = [&](int waiters) {
      for (int i = 0; i < waiters; ++i) permits.release();
    };
    expect_all_can_wait(run_tasks, [&](int) { permits.acquire(); }, open);
  });
}

SPDAG_TEST(waiting_frees_the_worker, on_a_mutex) {
  support::for_each_construct([](const task_runner& run_tasks) {
    spdag::mutex lock;
    lock.lock();
    expect_all_can_wait(run_tasks, [&](int) { const std::lock_guard guard(lock); }, [&](int) { lock.unlock(); });
  });
}

SPDAG_TEST(waiting_frees_the_worker, on_a_mutex_whose_holder_waits_in_a_dag_for_a_later_task) {
  constexpr int contenders = 40;
  spdag::mutex lock;
  std::optional<vertex> pending;
  spdag::event parked;
  std::atomic<int> arrived{0};
  int entered = 0;
  const auto holder = [&] {
    const std::lock_guard guard(lock);
    spdag::dag::run([&](vertex& root) {
      pending.emplace(std::move(root));
      parked.set();
    });
  };
  support::both(holder, [&] {
    parked.wait();
    support::through::finish(contenders, [&](int) {
      if (++arrived == contenders) pending->signal();
      const std::lock_guard guard(lock);
      ++entered;
    });
  });
  EXPECT_EQ(entered, contenders);
}

SPDAG_TEST(waiting_frees_the_worker, in_thousands_of_tasks_at_once) {
  constexpr int count = support::scaled(2000);
  spdag::event gate;
  std::atomic<int> arrived{0};
  support::through::finish(count, [&](int) {
    if (++arrived == count) gate.set();
    gate.wait();
    EXPECT_EQ(arrived, count);
  });
}

SPDAG_TEST(waiting_frees_the_worker, so_no_construct_is_buried_under_an_async_that_waits_for_its_end) {
  support::for_each_nesting([](const task_runner& run_tasks) {
    spdag::event construct_ended;
    bool resumed = false;
    spdag::finish([&] {
      spdag::async([&] {
        construct_ended.wait();
        resumed = true;
      });
      run_tasks(6, [](int) {});
      construct_ended.set();
    });
    EXPECT_TRUE(resumed);
  });
}

}  // namespace
