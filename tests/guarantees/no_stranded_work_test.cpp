// Guarantee 2: an idle worker gets forked, submitted and woken work, whatever the owner of that work is doing.
#include <atomic>
#include <functional>

#include "support/constructs.hpp"
#include "support/futures.hpp"
#include "support/nesting.hpp"
#include "support/scale.hpp"
#include "support/workloads.hpp"

namespace {

using spdag::dag::vertex;
using support::rendezvous;
using support::task_runner;

/// Runs `owner` while every other worker is busy. They turn thief only when it calls the function that it is given, so
/// what it has forked by then was forked with nobody asking.
void with_late_thieves(const std::function<void(const std::function<void()>&)>& owner) {
  std::atomic<bool> chosen{false};
  rendezvous released(1);
  support::on_every_worker([&] {
    if (chosen.exchange(true)) {
      EXPECT_TRUE(released.wait());
    } else {
      owner([&] { released.arrive(); });
    }
  });
}

SPDAG_CONSTRUCT_SUITE(no_stranded_work, support::plural_worker_counts);

SPDAG_TEST(no_stranded_work, every_worker_gets_a_task) {
  for (int round = 0; round < 10 && !test.HasFailure(); ++round) {
    rendezvous everyone(test.workers());
    test.run_one_task_per_worker([&](int) { EXPECT_TRUE(everyone.meet()); });
  }
}

SPDAG_TEST(no_stranded_work, while_the_owner_blocks) {
  for (const int count : {2, 3, 1000}) {
    with_late_thieves([&](const std::function<void()>& release_thieves) {
      std::atomic<bool> started{false};
      rendezvous another(1);
      test.run_tasks(count, [&](int) {
        if (started.exchange(true)) return another.arrive();
        release_thieves();
        EXPECT_TRUE(another.wait()) << count << " tasks";
      });
    });
  }
}

SPDAG_TEST(no_stranded_work, while_the_owner_computes) {
  with_late_thieves([&](const std::function<void()>& release_thieves) {
    std::atomic<int> started{0};
    test.run_tasks(100, [&](int) {
      if (started++ > 0) return;
      release_thieves();
      EXPECT_TRUE(support::eventually([&] { return started > 1; }));
    });
  });
}

SPDAG_TEST(no_stranded_work, when_a_thief_becomes_the_owner) {
  rendezvous both(2);
  rendezvous everyone(test.workers());
  const auto branch = [&](bool second) {
    EXPECT_TRUE(both.meet());
    if (second) test.run_one_task_per_worker([&](int) { EXPECT_TRUE(everyone.meet()); });
  };
  spdag::fork_join([&] { branch(false); }, [&] { branch(true); });
}

SPDAG_SUITE_AT(no_stranded_work_behind, support::plural_worker_counts);

/// Calls `fork` with `count` tasks' worth of work to fork and a function that blocks until others have done it all.
void expect_taken_from_a_blocked_owner(
    unsigned count, const std::function<void(const std::function<void()>&, const std::function<void()>&)>& fork) {
  with_late_thieves([&](const std::function<void()>& release_thieves) {
    rendezvous done(count);
    const auto block = [&] {
      release_thieves();
      EXPECT_TRUE(done.wait());
    };
    fork([&] { done.arrive(); }, block);
  });
}

SPDAG_TEST(no_stranded_work_behind, the_first_of_many_branches) {
  expect_taken_from_a_blocked_owner(4,
                                    [](auto& task, auto& block) { spdag::fork_join(block, task, task, task, task); });
}

SPDAG_TEST(no_stranded_work_behind, a_recursion_that_spans_several_stacks) {
  constexpr unsigned depth = support::scaled(50'000);
  expect_taken_from_a_blocked_owner(depth, [](auto& task, auto& block) {
    const std::function<void(unsigned)> descend = [&](unsigned left) {
      if (left == 0) return block();
      spdag::fork_join([&] { descend(left - 1); }, task);
    };
    descend(depth);
  });
}

SPDAG_TEST(no_stranded_work_behind, the_body_of_a_finish) {
  expect_taken_from_a_blocked_owner(5000, [](auto& task, auto& block) {
    spdag::finish([&] {
      for (int i = 0; i < 5000; ++i) spdag::async(task);
      block();
    });
  });
}

SPDAG_TEST(no_stranded_work_behind, a_body_that_has_spawned) {
  expect_taken_from_a_blocked_owner(2, [](auto& task, auto& block) {
    spdag::dag::run([&](vertex& root) {
      root.spawn([&](vertex&) { task(); }, [&](vertex&) { task(); });
      block();
    });
  });
}

SPDAG_TEST(no_stranded_work_behind, a_body_that_has_chained) {
  expect_taken_from_a_blocked_owner(2, [](auto& task, auto& block) {
    spdag::dag::run([&](vertex& root) {
      root.chain([&](vertex&) { task(); }, [&](vertex&) { task(); });
      block();
    });
  });
}

SPDAG_TEST(no_stranded_work_behind, a_pool_task_that_has_enqueued) {
  for (const auto order : {spdag::task_order::newest_first, spdag::task_order::oldest_first}) {
    expect_taken_from_a_blocked_owner(5000, [order](auto& task, auto& block) {
      const auto visit = [&](spdag::task_pool<bool>& pool, bool first) {
        if (!first) return task();
        for (int i = 0; i < 5000; ++i) pool.enq(false);
        block();
      };
      spdag::execute_tasks(visit, true, order);
    });
  }
}

SPDAG_TEST(no_stranded_work_behind, a_pool_task_in_the_middle_of_a_breadth_first_queue) {
  constexpr int count = 20'000, blocker = 100;
  expect_taken_from_a_blocked_owner(count - 1, [](auto& task, auto& block) {
    const auto visit = [&](spdag::task_pool<int>& pool, int own) {
      if (own != 0) return own == blocker ? block() : task();
      for (int i = 1; i <= count; ++i) pool.enq(i);
    };
    spdag::execute_tasks(visit, 0, spdag::task_order::oldest_first);
  });
}

SPDAG_TEST(no_stranded_work_behind, a_pool_task_that_enqueues_again_after_the_others_have_left) {
  const auto visit = [](spdag::task_pool<rendezvous*>& pool, rendezvous* own) {
    if (own != nullptr) return own->arrive();
    for (int round = 0; round < 20; ++round) {
      rendezvous done(1);
      pool.enq(&done);
      ASSERT_TRUE(done.wait());
      support::fib(10);
    }
  };
  spdag::execute_tasks(visit, static_cast<rendezvous*>(nullptr));
}

SPDAG_TEST(no_stranded_work_behind, a_task_that_runs_another_scheduler) {
  spdag::scheduler other(1);
  expect_taken_from_a_blocked_owner(
      1, [&](auto& task, auto& block) { spdag::fork_join([&] { other.run(block); }, task); });
}

SPDAG_SUITE_AT(no_stranded_work_with_jobs, support::plural_worker_counts);

TEST_P(no_stranded_work_with_jobs, in_a_submitted_job_an_isolate_or_a_cancellable) {
  support::for_each_construct([&](const task_runner& run_tasks) {
    const auto needs_every_worker = [&] {
      support::rendezvous everyone(workers());
      run_tasks(static_cast<int>(workers()), [&](int) { EXPECT_TRUE(everyone.meet()); });
    };
    support::submit_to(scheduler(), [&] {
      needs_every_worker();
      support::run_isolated(needs_every_worker);
      support::run_cancellable(spdag::cancellation(), needs_every_worker);
    }).get();
  });
}

SPDAG_TEST(no_stranded_work_with_jobs, forked_before_its_owner_blocks_in_an_isolate_or_another_scheduler) {
  spdag::scheduler other(1);
  for (const bool isolated : {true, false}) {
    support::rendezvous pair(2);
    const auto meet = [&] { EXPECT_TRUE(pair.meet()); };
    support::both([&] { isolated ? support::run_isolated(meet) : support::run_in(other, meet); }, meet);
  }
}

TEST_P(no_stranded_work_with_jobs, submitted_by_a_job_that_then_blocks) {
  support::submit_to(scheduler(), [] {
    support::rendezvous pair(2);
    spdag::future<void> other = support::submit_void([&] { EXPECT_TRUE(pair.meet()); });
    EXPECT_TRUE(pair.meet());
    other.get();
  }).get();
}

TEST(no_stranded_work_on_one_worker, a_woken_task_resumes_at_the_next_fork) {
  spdag::scheduler one(1);
  support::for_each_construct([&](const task_runner& run_tasks) {
    spdag::event wake;
    bool resumed = false;
    const auto sleeper = [&] {
      wake.wait();
      resumed = true;
    };
    const auto waker = [&] {
      wake.set();
      run_tasks(4, [](int) {});
      EXPECT_TRUE(resumed);
    };
    support::run_in(one, [&] { support::both(sleeper, waker); });
  });
}

TEST(no_stranded_work_among_callers, a_thread_that_never_sleeps_tries_every_caller) {
  spdag::options settings;
  settings.workers = 2;
  settings.spin = std::chrono::microseconds::max();
  spdag::scheduler pool(settings);
  support::rendezvous other_has_entered(2), branch_has_run(3);
  pool.run([&] {
    std::thread other([&] { pool.run([&] { EXPECT_TRUE(other_has_entered.meet() && branch_has_run.meet()); }); });
    EXPECT_TRUE(other_has_entered.meet());
    spdag::fork_join([&] { EXPECT_TRUE(branch_has_run.meet()); }, [&] { branch_has_run.arrive(); });
    other.join();
  });
}

}  // namespace
