// Guarantee 1: a task keeps its thread, its exception state and its job's floating-point mode.
#include <unistd.h>

#include <atomic>
#include <cfenv>
#include <exception>

#include "support/constructs.hpp"
#include "support/errors.hpp"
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

}  // namespace
