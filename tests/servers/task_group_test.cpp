// Each sentence of task_group's contract.
#include <array>
#include <atomic>
#include <cfenv>
#include <memory>
#include <thread>

#include "support/errors.hpp"
#include "support/fixture.hpp"
#include "support/waiting.hpp"

namespace {

using namespace std::chrono_literals;
using spdag::task_group;

SPDAG_SUITE(task_groups);

long group_fib(int n) {
  if (n < 2) return n;
  long left = 0;
  task_group group;
  group.run([&left, n] {
    left = n % 3 == 0 ? std::get<0>(spdag::fork_join([n] { return group_fib(n - 1); }, [] {})) : group_fib(n - 1);
  });
  const long right = group_fib(n - 2);
  group.wait();
  return left + right;
}

/// Calls `check` in each kind of place from which a group can be used.
template <class Check>
void from_everywhere(spdag::scheduler& scheduler, Check check) {
  check();
  scheduler.run(check);
  scheduler.submit(check).get();
  scheduler.submit([&] { spdag::isolate(check); }).get();
}

TEST_P(task_groups, recurse) {
  from_everywhere(scheduler(), [] { EXPECT_EQ(group_fib(18), 2584); });
}

TEST(task_group, recurses_with_64_workers) {
  EXPECT_EQ(spdag::scheduler(64).run([] { return group_fib(18); }), 2584);
}

int group_depth(int levels) {
  int below = 0;
  task_group group;
  if (levels > 0) group.run([&] { below = 1 + group_depth(levels - 1); });
  group.wait();
  return below;
}

SPDAG_TEST(task_groups, nest_deeper_than_a_stack) { EXPECT_EQ(group_depth(10'000), 10'000); }

TEST_P(task_groups, take_move_only_and_large_callables_from_their_own_tasks) {
  from_everywhere(scheduler(), [] {
    task_group group;
    std::atomic<int> total{0};
    for (int i = 0; i < 3000; ++i) {
      group.run([&, one = std::make_unique<int>(1), held = support::counted()] {
        group.run([&total, load = std::array<int, 200>{*one}] { total += load[0]; });
      });
    }
    group.wait();
    EXPECT_EQ(total, 3000);
  });
}

TEST_P(task_groups, start_with_no_waiter_after_their_caller_has_returned) {
  task_group group;
  spdag::event go, done;
  const auto add = [&] {
    group.run([&] {
      go.wait();
      EXPECT_EQ(spdag::worker_count(), workers());
      done.set();
    });
  };
  scheduler().run([&] { spdag::isolate([&] { spdag::finish(add); }); });
  scheduler().run([&] { spdag::finish(add); });
  scheduler().submit(add).get();
  go.set();
  done.wait();
  group.wait();
}

TEST_P(task_groups, may_wait_for_one_another_in_any_order) {
  from_everywhere(scheduler(), [] {
    task_group group;
    std::array<spdag::event, 3> steps;
    group.run([&] { steps[0].set(); });
    group.run([&] { steps[2].wait(); });
    group.run([&] {
      steps[0].wait();
      group.run([&] { steps[1].set(); });
      steps[1].wait();
      steps[2].set();
    });
    group.wait();
    EXPECT_TRUE(steps[2].is_set());
  });
}

TEST_P(task_groups, take_turns_with_one_that_never_ends) {
  task_group group;
  scheduler()
      .submit([&] {
        group.run([] {
          for (;;) spdag::fork_join([] {}, [] {});
        });
        group.run([&] { group.cancel(); });
      })
      .get();
  EXPECT_THROW(group.wait(), spdag::cancelled);
}

TEST_P(task_groups, are_shared_by_threads_that_all_run_and_wait) {
  scheduler().run([&] {
    task_group group;
    const auto use = [&] {
      for (int round = 0; round < 200; ++round) {
        std::atomic<int> ran{0};
        for (int i = 0; i < 10; ++i) group.run([&] { ++ran; });
        group.wait();
        ASSERT_EQ(ran, 10);
      }
    };
    std::thread plain(use), guest([&] { scheduler().run(use); });
    use();
    plain.join();
    guest.join();
  });
}

SPDAG_TEST(task_groups, are_waited_for_in_an_isolate_whichever_thread_added_them) {
  spdag::isolate([] {
    task_group group;
    std::atomic<int> ran{0};
    spdag::parallel_for(0, 2000, [&](int) { group.run([&] { ++ran; }); });
    spdag::fork_join([&] { group.wait(); }, [&] { group.wait(); });
    EXPECT_EQ(ran, 2000);
  });
}

TEST_P(task_groups, rethrow_one_failure_and_are_reusable) {
  from_everywhere(scheduler(), [] {
    task_group group;
    for (int i = 0; i < 100; ++i) group.run([held = support::counted()] { throw support::failure{7}; });
    EXPECT_EQ(support::failure_of([&] { group.wait(); }), 7);
    bool ran = false;
    group.run([&] { ran = true; });
    group.wait();
    EXPECT_TRUE(ran);
  });
}

TEST_P(task_groups, throw_cancelled_only_if_work_was_skipped) {
  from_everywhere(scheduler(), [] {
    task_group group;
    group.run([&] { group.cancel(); });
    EXPECT_NO_THROW(group.wait());
    group.cancel();
    group.run([held = support::counted()] { ADD_FAILURE() << "a cancelled task ran"; });
    EXPECT_THROW(group.wait(), spdag::cancelled);
    group.run([&] { spdag::parallel_for(0L, 1L << 50, [&](long i) { i == 1000 ? group.cancel() : void(); }); });
    EXPECT_THROW(group.wait(), spdag::cancelled);
    group.run([&] {
      group.cancel();
      EXPECT_TRUE(spdag::cancellation_requested());
    });
    EXPECT_THROW(group.wait(), spdag::cancelled);
    group.run([] { EXPECT_EQ(group_fib(8), 21); });
    EXPECT_NO_THROW(group.wait());
  });
}

SPDAG_TEST(task_groups, are_outside_the_cancellation_and_the_finish_of_their_caller) {
  spdag::cancellation stop;
  std::atomic<int> ran{0};
  EXPECT_FALSE(spdag::cancellable(stop, [&] {
    spdag::finish([&] {
      task_group group;
      group.run([&] {
        stop.request();
        EXPECT_THROW(spdag::async([] {}), spdag::usage_error);
        spdag::parallel_for(0, 10'000, [&](int) { ++ran; });
      });
      group.wait();
      EXPECT_THROW(spdag::fork_join([] {}, [] {}), spdag::cancelled);
    });
  }));
  EXPECT_EQ(ran, 10'000);
}

SPDAG_TEST(task_groups, are_cancelled_and_awaited_by_the_destructor_also_during_unwinding) {
  std::atomic<bool> has_ended{false};
  spdag::event has_begun;
  const auto leave = [&] {
    task_group group;
    group.run([&] {
      has_begun.set();
      EXPECT_THROW(spdag::sleep_for(1h), spdag::cancelled);
      has_ended = true;
    });
    has_begun.wait();
    for (int i = 0; i < 100; ++i) group.run([held = support::counted()] { spdag::sleep_for(1h); });
    throw support::failure{1};
  };
  EXPECT_EQ(support::failure_of(leave), 1);
  EXPECT_TRUE(has_ended);
}

SPDAG_TEST(task_groups, refuse_a_wait_from_their_own_task) {
  task_group group;
  group.run([&] { spdag::fork_join([] {}, [&] { group.wait(); }); });
  EXPECT_TRUE(support::throws_naming<spdag::usage_error>("task_group", [&] { group.wait(); }));
}

TEST_P(task_groups, have_the_floating_point_mode_of_their_caller) {
  task_group group;
  for (const int mode : {FE_UPWARD, FE_DOWNWARD, FE_TONEAREST}) {
    std::fesetround(mode);
    scheduler().run([&] { group.run([mode] { EXPECT_EQ(std::fegetround(), mode); }); });
  }
  group.wait();
}

TEST(task_group, has_the_priority_of_its_caller) {
  spdag::scheduler one(1);
  task_group group;
  support::rendezvous has_begun(2), is_queued(2);
  std::string order;
  one.submit(spdag::priority::high, [&] {
    group.run([&] { order += 'h'; });
    EXPECT_TRUE(has_begun.meet() && is_queued.meet());
  });
  EXPECT_TRUE(has_begun.meet());
  auto normal = one.submit([&] { order += 'n'; });
  is_queued.arrive();
  normal.get();
  group.wait();
  EXPECT_EQ(order, "hn");
}

TEST_P(task_groups, do_not_pile_up_in_a_flat_loop) {
  const auto check = [] {
    task_group group;
    std::atomic<long> ran{0};
    long most = 0;
    for (long added = 1; added <= 150'000; ++added) {
      group.run([&] { ++ran; });
      most = std::max(most, added - ran);
    }
    group.wait();
    EXPECT_LT(most, 70'000);
  };
  scheduler().run(check);
  scheduler().submit(check).get();
}

SPDAG_TEST(task_groups, show_in_a_record) {
  const spdag::profile found = spdag::record([] {
    task_group group;
    for (int i = 0; i < 20; ++i) group.run([] { support::compute_for(100us); });
    group.wait();
  });
  EXPECT_GE(found.work(), 1900us);
  EXPECT_GE(found.span(), 90us);
  EXPECT_LT(found.span() + 1500us, found.work());
}

}  // namespace
