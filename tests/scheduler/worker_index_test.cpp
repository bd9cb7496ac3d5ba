#include <atomic>
#include <set>
#include <thread>
#include <vector>

#include "support/errors.hpp"
#include "support/nesting.hpp"
#include "support/waiting.hpp"

namespace {

/// A job that indexes an array of its own, and notices two threads at one element.
void use_indices(const support::task_runner& run_tasks) {
  std::vector<std::atomic<bool>> is_taken(spdag::worker_count());
  run_tasks(100, [&](int) {
    const unsigned index = spdag::worker_index();
    EXPECT_FALSE(is_taken.at(index).exchange(true));
    std::this_thread::sleep_for(std::chrono::microseconds(20));
    is_taken[index] = false;
    EXPECT_EQ(spdag::isolate(spdag::worker_index), index);
  });
}

void use_indices_in_a_loop() { use_indices(support::through::parallel_for); }

SPDAG_SUITE(worker_index);

SPDAG_TEST(worker_index, is_unique_in_each_job_with_other_jobs_about) {
  spdag::event done;
  auto pending = spdag::submit([&] { done.wait(); });  // It keeps one more thread on duty.
  support::for_each_construct([&](const support::task_runner& run_tasks) {
    auto submitted = spdag::submit([&] { use_indices(run_tasks); });
    std::thread caller([&] { test.scheduler().run([&] { use_indices(run_tasks); }); });
    use_indices(run_tasks);
    caller.join();
    submitted.get();
  });
  done.set();
  pending.get();
}

SPDAG_TEST(worker_index, counts_all_the_threads_of_a_job) {
  const auto meet = [&] {
    support::rendezvous all(test.workers());
    std::mutex lock;
    std::set<unsigned> seen;
    support::through::finish(static_cast<int>(test.workers()), [&](int) {
      EXPECT_TRUE(all.meet());
      const std::lock_guard guard(lock);
      seen.insert(spdag::worker_index());
    });
    EXPECT_EQ(seen.size(), test.workers());
    EXPECT_EQ(*seen.rbegin(), test.workers() - 1);
  };
  meet();
  spdag::submit(meet).get();
}

/// Runs `job` many times, each as a submitted job that a nested run waits for, so that stand-ins come and go.
void serve_with_stand_ins(spdag::scheduler& pool, void (*job)()) {
  std::vector<spdag::future<void>> jobs(24);
  for (spdag::future<void>& each : jobs) each = spdag::submit([&] { pool.run([&] { spdag::submit(job).get(); }); });
  for (spdag::future<void>& each : jobs) each.wait();
  for (spdag::future<void>& each : jobs) each.get();
}

SPDAG_TEST(worker_index, is_unique_in_jobs_that_stand_ins_serve) {
  serve_with_stand_ins(test.scheduler(), [] {
    spdag::worker_index();  // The job's threads are counted from here on.
    use_indices_in_a_loop();
  });
}

SPDAG_TEST(worker_index, is_kept_for_a_task_that_asks_late_while_stand_ins_look_for_work) {
  serve_with_stand_ins(test.scheduler(), [] {
    std::vector<std::atomic<bool>> is_taken(spdag::worker_count());
    const unsigned first = spdag::worker_index();
    support::through::parallel_for(24, [&](int) {
      std::this_thread::sleep_for(std::chrono::microseconds(200));
      const unsigned index = spdag::worker_index();
      EXPECT_FALSE(is_taken.at(index).exchange(true));
      std::this_thread::sleep_for(std::chrono::microseconds(20));
      is_taken[index] = false;
    });
    EXPECT_EQ(spdag::worker_index(), first);
  });
}

SPDAG_TEST(worker_index, leaves_no_task_to_a_spare_thread_that_may_not_take_it) {
  spdag::event done;
  auto pending = spdag::submit([&] { done.wait(); });
  for (int round = 0; round < 50; ++round) {
    spdag::event inner;
    support::both([&] { inner.wait(); }, [&] { inner.set(); });
  }
  done.set();
  pending.get();
}

SPDAG_TEST(worker_index, gives_the_place_of_a_thread_that_a_submitted_job_blocks_to_an_idle_one) {
  // Several rounds, so that different threads are the blocked one.
  for (int round = 0; round < 20; ++round) {
    support::rendezvous has_begun(2), is_over(2), all(test.workers());
    auto blocked = spdag::submit([&] { EXPECT_TRUE(has_begun.meet() && is_over.meet()); });
    EXPECT_TRUE(has_begun.meet());
    std::vector<std::atomic<bool>> is_taken(test.workers());
    support::through::finish(static_cast<int>(test.workers()), [&](int) {
      EXPECT_FALSE(is_taken.at(spdag::worker_index()).exchange(true));
      EXPECT_TRUE(all.meet());
    });
    is_over.arrive();
    blocked.get();
  }
}

TEST(worker_index_with_stand_ins, never_bars_the_task_that_a_nested_run_waits_for) {
  spdag::options settings;
  settings.workers = 1;
  spdag::scheduler pool(settings);
  const auto job = [&] {
    spdag::event has_run;
    EXPECT_EQ(spdag::worker_index(), 0U);
    spdag::finish([&] {
      spdag::async([&] { has_run.set(); });
      pool.run([&] {
        EXPECT_EQ(spdag::submit(spdag::worker_index).get(), 0U);
        has_run.wait();
      });
    });
  };
  for (int round = 0; round < 3; ++round) pool.submit(job).get();
}

TEST(worker_index_with_callers, keeps_a_thread_at_work_whose_waiting_task_has_the_only_ticket) {
  spdag::scheduler pool(2);
  for (int round = 0; round < 10; ++round) {
    support::rendezvous has_begun(2), is_stolen(3), both_run(2);
    spdag::event is_over;
    auto blocked = pool.submit([&] { EXPECT_TRUE(has_begun.meet() && is_stolen.meet()); });
    EXPECT_TRUE(has_begun.meet());
    std::thread waiting([&] {
      pool.run(
          [&] { support::both([&] { EXPECT_TRUE(is_stolen.meet()); }, [&] { is_stolen.arrive(), is_over.wait(); }); });
    });
    blocked.get();
    std::this_thread::sleep_for(std::chrono::milliseconds(2));  // The last thread may go off duty meanwhile.
    pool.run([&] { support::both([&] { EXPECT_TRUE(both_run.meet()); }, [&] { both_run.arrive(); }); });
    is_over.set();
    waiting.join();
  }
}

TEST(worker_index_with_callers, is_unique_when_the_last_thread_began_before_any_caller) {
  spdag::options settings;
  settings.workers = 3;
  spdag::scheduler pool(settings);
  spdag::event done;
  auto pending = pool.submit([&] { done.wait(); });
  const auto call = [&] {
    for (int round = 0; round < 20; ++round) pool.run(use_indices_in_a_loop);
  };
  std::thread other(call);
  call();
  other.join();
  done.set();
  pending.get();
}

TEST(worker_index_outside_a_task, is_a_usage_error) {
  EXPECT_TRUE(support::throws_naming<spdag::usage_error>("worker_index", spdag::worker_index));
}

}  // namespace
