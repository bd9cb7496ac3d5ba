// Guarantee 8: a construct that skips work throws `cancelled`, and one that returns has done all its work.
#include <atomic>
#include <chrono>
#include <mutex>

#include "support/futures.hpp"
#include "support/nesting.hpp"
#include "support/workloads.hpp"

namespace {

using spdag::cancellation;
using support::run_cancellable;
using support::task_runner;

SPDAG_SUITE(cancelling_is_never_silent);

SPDAG_TEST(cancelling_is_never_silent, the_result_is_false_exactly_if_work_was_skipped) {
  constexpr int count = 24;
  support::for_each_nesting([](const task_runner& run_tasks) {
    for (const int request_at : {1, 2, count / 2, count - 1, count, count + 1}) {
      cancellation source;
      std::atomic<int> ran{0};
      bool returned = false;
      const bool completed = run_cancellable(source, [&] {
        run_tasks(count, [&](int) {
          if (++ran == request_at) source.request();
        });
        returned = true;
      });
      EXPECT_EQ(returned, completed) << "requested by task " << request_at;
      EXPECT_EQ(completed, ran == count) << "requested by task " << request_at << ", and " << ran << " ran";
    }
  });
}

SPDAG_TEST(cancelling_is_never_silent, a_request_stops_a_construct_that_is_under_way) {
  support::for_each_nesting([](const task_runner& run_tasks) {
    constexpr int count = 3000;
    cancellation source;
    std::atomic<int> ran{0};
    const auto task = [&](int) {
      source.request();
      ++ran;
    };
    EXPECT_FALSE(run_cancellable(source, [&] { run_tasks(count, task); }));
    EXPECT_LT(ran, count / 2);
  });
}

// The first branch throws at about the time when a thief gives up asking for the second, and seizes it.
SPDAG_TEST(cancelling_is_never_silent, a_branch_that_is_seized_as_its_owner_throws_is_stopped_too) {
  int escaped = 0;
  for (int round = 0; round < 2000; ++round) {
    cancellation source;
    const auto first = [&] {
      const support::on_destruction slow([] { support::compute_for(std::chrono::microseconds(50)); });
      source.request();
      support::compute_for(std::chrono::nanoseconds(round * 20));
      throw support::failure{1};
    };
    const auto second = [&] {
      if (!spdag::cancellation_requested()) return;
      support::fib(3);
      ++escaped;
    };
    EXPECT_EQ(support::failure_of([&] { run_cancellable(source, [&] { support::both(first, second); }); }), 1);
  }
  EXPECT_EQ(escaped, 0);
}

SPDAG_TEST(cancelling_is_never_silent, a_construct_begun_after_the_request_throws) {
  cancellation source;
  source.request();
  support::for_each_construct([&](const task_runner& run_tasks) {
    EXPECT_FALSE(run_cancellable(source, [&] { EXPECT_THROW(run_tasks(100, [](int) {}), spdag::cancelled); }));
  });
}

SPDAG_TEST(cancelling_is_never_silent, every_worker_sees_the_request) {
  support::for_each_construct([&](const task_runner& run_tasks) {
    cancellation source;
    support::rendezvous everyone(test.workers());
    const auto poll = [&](int i) {
      EXPECT_TRUE(everyone.meet());
      if (i == 0) source.request();
      EXPECT_TRUE(support::eventually(spdag::cancellation_requested));
    };
    EXPECT_FALSE(run_cancellable(source, [&] { run_tasks(static_cast<int>(test.workers()), poll); }));
  });
}

SPDAG_TEST(cancelling_is_never_silent, work_beside_a_cancelled_scope_is_all_done) {
  support::for_each_construct([](const task_runner& run_tasks) {
    std::atomic<int> ran{0};
    run_tasks(20, [&](int i) {
      if (i % 2 == 0) return run_tasks(30, [&](int) { ++ran; });
      cancellation source;
      EXPECT_FALSE(run_cancellable(source, [&] { run_tasks(500, [&](int) { source.request(); }); }));
    });
    EXPECT_EQ(ran, 300);
  });
}

SPDAG_TEST(cancelling_is_never_silent, a_tasks_own_exception_is_not_lost_to_the_request) {
  support::for_each_nesting([](const task_runner& run_tasks) {
    cancellation source;
    std::atomic<int> started{0};
    const auto task = [&](int) {
      if (++started != 3) return;
      source.request();
      throw support::failure{1};
    };
    EXPECT_EQ(support::failure_of([&] { run_cancellable(source, [&] { run_tasks(60, task); }); }), 1);
  });
}

SPDAG_TEST(cancelling_is_never_silent, a_cancelled_future_throws_whatever_its_job_was_running) {
  support::for_each_construct([](const task_runner& run_tasks) {
    spdag::event started;
    spdag::future<void> job = support::submit_void([&] {
      run_tasks(20, [&](int) {
        started.set();
        support::endless_loop();
      });
    });
    started.wait();
    job.cancel();
    EXPECT_THROW(job.get(), spdag::cancelled);
  });
}

SPDAG_TEST(cancelling_is_never_silent, waits_are_not_interrupted) {
  cancellation source;
  spdag::event flag;
  spdag::semaphore permits(0);
  spdag::mutex lock;
  spdag::promise<void> result;
  std::atomic<int> opened{0};
  std::atomic<int> passed{0};
  const auto waiter = [&] {
    flag.wait();
    EXPECT_GE(opened, ++passed);
    permits.acquire();
    EXPECT_GE(opened, ++passed);
    const std::lock_guard guard(lock);
    EXPECT_GE(opened, ++passed);
    result.get_future().get();
    EXPECT_GE(opened, ++passed);
  };
  const auto open = [&](const std::function<void()>& action) {
    EXPECT_TRUE(support::eventually([&] { return passed == opened; }));
    EXPECT_TRUE(support::stays_false([&] { return passed > opened; }));
    ++opened;
    action();
  };
  lock.lock();
  spdag::future<void> job = support::submit_void([&] { EXPECT_TRUE(run_cancellable(source, waiter)); });
  EXPECT_TRUE(support::stays_false([&] { return passed > 0; }));
  source.request();
  open([&] { flag.set(); });
  open([&] { permits.release(); });
  open([&] { lock.unlock(); });
  open([&] { result.set_value(); });
  job.get();
}

SPDAG_TEST(cancelling_is_never_silent, constructs_begun_during_unwinding_ignore_it) {
  support::for_each_nesting([](const task_runner& run_tasks) {
    cancellation source;
    source.request();
    std::atomic<long> total{0};
    EXPECT_FALSE(run_cancellable(source, [&] {
      const support::on_destruction clean_up([&] { run_tasks(12, [&](int) { total += support::fib(5); }); });
      support::endless_loop();
    }));
    EXPECT_EQ(total, 60);
  });
}

SPDAG_TEST(cancelling_is_never_silent, so_do_their_tasks_on_other_workers_but_not_a_catch_block) {
  support::for_each_construct([&](const task_runner& run_tasks) {
    cancellation source;
    source.request();
    support::rendezvous everyone(test.workers());
    const auto task = [&](int) {
      EXPECT_TRUE(everyone.meet());
      EXPECT_TRUE(spdag::cancellation_requested());
      run_tasks(4, [](int) { support::run_isolated([] { EXPECT_EQ(support::fib(6), 8); }); });
    };
    EXPECT_FALSE(run_cancellable(source, [&] {
      try {
        const support::on_destruction clean_up([&] { run_tasks(static_cast<int>(test.workers()), task); });
        throw support::failure{};
      } catch (const support::failure&) {
        EXPECT_THROW(run_tasks(100, [](int) {}), spdag::cancelled);
      }
    }));
  });
}

}  // namespace
