// Guarantee 1: a task keeps its thread, its exception state and its job's floating-point mode.
#include <unistd.h>

#include <atomic>
#include <cfenv>
#include <exception>
#include <mutex>
#include <vector>

#include "support/constructs.hpp"
#include "support/errors.hpp"
#include "support/futures.hpp"
#include "support/nesting.hpp"
#include "support/workloads.hpp"

namespace {

using support::failure;

SPDAG_CONSTRUCT_SUITE(same_thread, (std::array{1U, 3U}));

SPDAG_TEST(same_thread, a_task_ends_where_it_began) {
  test.run_tasks(50, [&](int) {
    const pid_t before = gettid();  // The compiler may take two calls of pthread_self for one.
    test.run_tasks(20, [](int) { support::fib(8); });
    EXPECT_EQ(gettid(), before);
  });
}

SPDAG_TEST(same_thread, a_handler_keeps_its_exception_across_a_join) {
  test.run_tasks(50, [&](int i) {
    const auto rethrow_after_a_join = [&] {
      try {
        throw failure{i};
      } catch (const failure&) {
        test.run_tasks(20, [](int) { support::fib(8); });
        throw;
      }
    };
    EXPECT_EQ(support::failure_of(rethrow_after_a_join), i);
  });
}

SPDAG_TEST(same_thread, a_destructor_can_fork_during_unwinding) {
  struct forks_when_destroyed {
    ~forks_when_destroyed() {
      const int in_flight = std::uncaught_exceptions();
      same_thread::run_tasks(20, [this](int) { total += support::fib(8); });
      EXPECT_EQ(std::uncaught_exceptions(), in_flight);
    }
    std::atomic<long>& total;
  };
  std::atomic<long> total{0};
  test.run_tasks(50, [&](int i) {
    const auto unwind = [&] {
      const forks_when_destroyed guard{total};
      throw failure{i};
    };
    EXPECT_EQ(support::failure_of(unwind), i);
  });
  EXPECT_EQ(total, 50 * 20 * 21);
}

TEST_P(same_thread, tasks_round_as_the_caller_of_their_job_does) {
  for (const int mode : {FE_UPWARD, FE_TOWARDZERO, FE_TONEAREST}) {
    std::fesetround(mode);
    support::rendezvous everyone(workers());
    scheduler().run([&] {
      run_one_task_per_worker([&](int) {
        EXPECT_TRUE(everyone.meet());
        EXPECT_EQ(std::fegetround(), mode);
      });
    });
    EXPECT_EQ(std::fegetround(), mode);
  }
}

TEST(same_thread_operations, vertex_operations_and_enq_never_run_another_task) {
  spdag::scheduler(1).run([] {
    bool inside = false;
    int ran = 0;
    const auto visit = [&](spdag::task_pool<int>& pool, int width) {
      ran += inside ? 0 : 1;
      inside = true;
      for (int i = 0; i < width; ++i) pool.enq(0);
      inside = false;
    };
    spdag::execute_tasks(visit, 100'000);
    EXPECT_EQ(std::exchange(ran, 0), 100'001);

    const std::function<void(spdag::dag::vertex&, int)> grow = [&](spdag::dag::vertex& self, int left) {
      ran += inside ? 0 : 1;
      inside = true;
      const auto rest = [&grow, left](spdag::dag::vertex& v) { grow(v, left - 1); };
      const auto leaf = [&grow](spdag::dag::vertex& v) { grow(v, 0); };
      if (left == 0) {
        self.signal();
      } else if (left % 3 == 0) {
        self.chain(leaf, rest);
      } else {
        left % 3 == 1 ? self.spawn(leaf, rest) : self.spawn(rest, leaf);
      }
      inside = false;
    };
    spdag::dag::run([&](spdag::dag::vertex& root) { grow(root, 100'000); });
    EXPECT_EQ(ran, 200'001);
  });
}

SPDAG_SUITE(same_thread_with_waits);

SPDAG_TEST(same_thread_with_waits, a_task_resumes_where_it_waited) {
  spdag::mutex lock;
  spdag::semaphore permits(2);
  support::for_each_construct([&](const support::task_runner& run_tasks) {
    run_tasks(20, [&](int) {
      const pid_t thread = gettid();  // The compiler may reuse a pthread_self() from before the wait.
      permits.acquire();
      EXPECT_EQ(gettid(), thread);
      const std::lock_guard guard(lock);
      EXPECT_EQ(gettid(), thread);
      support::submit_void([] {}).get();
      EXPECT_EQ(gettid(), thread);
      permits.release();
    });
  });
}

SPDAG_TEST(same_thread_with_waits, tasks_may_wait_during_unwinding_and_in_a_catch_block) {
  constexpr int count = 20;
  std::array<spdag::event, 2> gates;
  std::array<std::atomic<int>, 2> arrived{};
  const auto barrier = [&](std::size_t which) {
    if (++arrived[which] == count) gates[which].set();
    gates[which].wait();
  };
  support::through::finish(count, [&](int id) {
    EXPECT_EQ(std::uncaught_exceptions(), 0);
    EXPECT_FALSE(std::current_exception());
    try {
      const support::on_destruction unwinding([&] {
        barrier(0);
        EXPECT_EQ(std::uncaught_exceptions(), 1);
      });
      throw failure{id};
    } catch (const failure&) {
      barrier(1);
      EXPECT_EQ(support::failure_of([] { throw; }), id);
    }
  });
}

TEST_P(same_thread_with_waits, jobs_round_as_their_submitter_did_even_while_they_share_threads) {
  spdag::promise<int> start;
  spdag::event gate;
  const auto expect_mode = [&](int mode) {
    support::through::finish(8, [&](int) {
      gate.wait();
      support::run_isolated([&] { EXPECT_EQ(std::fegetround(), mode); });
    });
    return mode;
  };
  spdag::future<int> job;
  spdag::future<int> continuation;
  spdag::future<void> dag;
  support::run_in(scheduler(), [&] {
    std::fesetround(FE_UPWARD);
    job = support::submit_int([&] { return expect_mode(FE_UPWARD); });
    std::fesetround(FE_DOWNWARD);
    continuation = support::then_int(start.get_future(), expect_mode);
    std::fesetround(FE_TOWARDZERO);
    dag = spdag::dag::submit([&](spdag::dag::vertex&) { expect_mode(FE_TOWARDZERO); });
    std::fesetround(FE_TONEAREST);
  });
  start.set_value(FE_DOWNWARD);
  gate.set();
  job.get();
  continuation.get();
  dag.get();
}

TEST(same_thread_on_one_worker, submitting_setting_unlocking_and_cancelling_never_run_another_task) {
  spdag::event flag;
  spdag::semaphore permits(0);
  spdag::mutex lock;
  spdag::promise<int> awaited;
  spdag::promise<int> continued;
  spdag::promise<int> dropped;
  spdag::cancellation source;
  spdag::event all_waiting;
  int waiting = 0;
  int others_ran = 0;
  const std::vector<std::function<void()>> waits{[&] { flag.wait(); }, [&] { permits.acquire(); },
                                                 [&] { const std::lock_guard guard(lock); },
                                                 [&] { awaited.get_future().wait(); }};
  const auto waiter = [&](int i) {
    if (++waiting == 4) all_waiting.set();
    waits[static_cast<std::size_t>(i)]();
    ++others_ran;
  };
  const auto count = [&](int) { return ++others_ran; };
  const auto operate = [&] {
    all_waiting.wait();
    flag.set();
    permits.release();
    lock.unlock();
    awaited.set_value(0);
    support::submit_void([&] { ++others_ran; });
    spdag::dag::submit([&](spdag::dag::vertex&) { ++others_ran; });
    support::then_int(support::ready_future(0), count);
    support::then_int(continued.get_future(), count);
    continued.set_value(0);
    support::then_int(dropped.get_future(), count).cancel();
    source.request();
    EXPECT_EQ(others_ran, 0);
  };
  {
    spdag::scheduler one(1);
    support::submit_to(one, [&] {
      lock.lock();
      support::both(operate, [&] { support::through::finish(4, waiter); });
    });
  }
  EXPECT_EQ(others_ran, 8);
}

}  // namespace
