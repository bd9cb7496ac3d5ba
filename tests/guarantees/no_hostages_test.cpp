// Guarantee 4: a caller helps only its own job, and a thread inside an isolate runs only that isolate's tasks.
#include <atomic>
#include <mutex>
#include <thread>
#include <vector>

#include "support/futures.hpp"
#include "support/nesting.hpp"
#include "support/workloads.hpp"

namespace {

using support::fib;
using support::run_isolated;
using support::task_runner;

thread_local const void* open_isolate = nullptr;
thread_local int open_isolate_tasks = 0;

/// Runs `work` as a task of the isolate `id`, on a thread that must have no unfinished task of another.
void as_task_of_isolate(const void* id, const std::function<void()>& work) {
  EXPECT_TRUE(open_isolate_tasks == 0 || open_isolate == id);
  open_isolate = id;
  ++open_isolate_tasks;
  work();
  EXPECT_EQ(open_isolate, id);
  --open_isolate_tasks;
}

SPDAG_SUITE(no_hostages);

SPDAG_TEST(no_hostages, a_thread_in_an_isolate_starts_and_resumes_nothing_from_outside) {
  for (const support::construct& outer : support::constructs) {
    SCOPED_TRACE(outer.name);
    support::for_each_construct([&](const task_runner& inner) {
      outer.run_tasks(6, [&](int id) {
        EXPECT_EQ(open_isolate_tasks, 0);
        const auto task = [&](int) { as_task_of_isolate(&id, [] { fib(6); }); };
        run_isolated([&] { as_task_of_isolate(&id, [&] { inner(8, task); }); });
        fib(5);
        EXPECT_EQ(open_isolate_tasks, 0);
      });
    });
  }
}

SPDAG_TEST(no_hostages, nor_while_the_isolates_tasks_wait) {
  support::for_each_construct([](const task_runner& outer) {
    outer(12, [](int id) {
      EXPECT_EQ(open_isolate_tasks, 0);
      spdag::event gate;
      std::atomic<int> arrived{0};
      const auto wait_for_the_others = [&] {
        if (++arrived == 5) gate.set();
        gate.wait();
      };
      run_isolated([&] { support::through::finish(5, [&](int) { as_task_of_isolate(&id, wait_for_the_others); }); });
    });
  });
}

SPDAG_TEST(no_hostages, an_os_lock_may_be_held_round_an_isolate) {
  support::for_each_construct([](const task_runner& run_tasks) {
    std::mutex lock;
    std::once_flag once;
    long total = 0;
    const auto parallel_work = [&] {
      std::atomic<long> sum{0};
      run_isolated([&] { run_tasks(10, [&](int) { sum += fib(6); }); });
      total += sum;
    };
    run_tasks(20, [&](int) {
      std::call_once(once, parallel_work);
      const std::lock_guard guard(lock);
      parallel_work();
    });
    EXPECT_EQ(total, 21 * 80);
  });
}

SPDAG_TEST(no_hostages, a_thread_in_run_takes_no_submitted_job_while_it_waits) {
  const auto caller = std::this_thread::get_id();
  support::for_each_construct([&](const task_runner& run_tasks) {
    const auto elsewhere = [&](int) { EXPECT_NE(std::this_thread::get_id(), caller); };
    run_tasks(4, [&](int) { support::submit_void([&] { run_tasks(30, elsewhere); }).get(); });
  });
}

TEST_P(no_hostages, many_callers_each_help_only_their_own_job) {
  static thread_local int own_job = -1;
  constexpr int callers = 16;
  spdag::mutex shared;
  support::rendezvous all_inside(callers);
  const auto call = [&](int job) {
    own_job = job;
    const auto task = [&](int) {
      EXPECT_TRUE(own_job == job || own_job == -1);
      const std::lock_guard guard(shared);
      fib(3);
    };
    support::run_in(scheduler(), [&] {
      EXPECT_TRUE(all_inside.meet());
      for (const support::construct& subject : support::constructs) subject.run_tasks(10, task);
    });
    support::through::fork_join(10, task);
  };
  std::vector<std::thread> threads;
  threads.reserve(callers);
  for (int job = 0; job < callers; ++job) threads.emplace_back(call, job);
  for (std::thread& thread : threads) thread.join();
}

TEST_P(no_hostages, a_short_job_ends_beside_endless_ones_that_occupy_every_worker) {
  support::for_each_construct([&](const task_runner& run_tasks) {
    support::rendezvous all_busy(workers());
    std::vector<spdag::future<void>> endless(workers());
    for (spdag::future<void>& job : endless) {
      job = support::submit_to(scheduler(), [&] {
        EXPECT_TRUE(all_busy.meet());
        while (!spdag::cancellation_requested()) run_tasks(50, [](int) {});
      });
    }
    EXPECT_TRUE(all_busy.wait());
    const spdag::future<void> brief = support::submit_to(scheduler(), [] { fib(8); });
    EXPECT_TRUE(brief.wait_for(support::patience));
    support::run_in(scheduler(), [] { EXPECT_EQ(fib(8), 21); });
    for (spdag::future<void>& job : endless) job.cancel();
    for (spdag::future<void>& job : endless) EXPECT_THROW(job.get(), spdag::cancelled);
  });
}

TEST_P(no_hostages, a_short_job_ends_beside_an_endless_one_that_it_submitted) {
  spdag::future<void> endless;
  const spdag::future<void> brief = support::submit_to(scheduler(), [&] {
    spdag::event started;
    endless = support::submit_void([&] {
      started.set();
      support::endless_loop();
    });
    started.wait();
    fib(10);
  });
  ASSERT_TRUE(brief.wait_for(support::patience));
  endless.cancel();
  EXPECT_THROW(endless.get(), spdag::cancelled);
}

TEST(no_hostages_on_one_worker, a_task_woken_from_an_isolate_resumes_only_after_it) {
  spdag::scheduler one(1);
  spdag::event wake;
  bool resumed = false;
  const auto sleeper = [&] {
    wake.wait();
    resumed = true;
  };
  const auto waker = [&] {
    wake.set();
    for (const support::construct& subject : support::constructs) subject.run_tasks(20, [](int) { fib(4); });
    EXPECT_FALSE(resumed);
  };
  support::run_in(one, [&] { support::both(sleeper, [&] { run_isolated(waker); }); });
  EXPECT_TRUE(resumed);
}

}  // namespace
