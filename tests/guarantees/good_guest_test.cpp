// Guarantee 11: the process's signals, its start, its end and its forks.
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <memory>
#include <thread>
#include <vector>

#include "support/futures.hpp"
#include "support/nesting.hpp"
#include "support/own_process.hpp"
#include "support/scale.hpp"
#include "support/workloads.hpp"

namespace {

using support::in_own_process;

/// Uses every construct, a job, a continuation and the timer. It needs nothing of GoogleTest unless it fails.
bool everything_works() {
  std::atomic<long> total{0};
  for (const support::construct& subject : support::constructs) {
    subject.run_tasks(20, [&](int) { total += support::fib(5); });
  }
  spdag::future<int> next = support::then_int(support::submit_int([] { return 1; }), [](int n) { return n + 1; });
  spdag::promise<void> never_set;
  bool timed_out = false;
  support::run_isolated([&] { timed_out = !never_set.get_future().wait_for(std::chrono::milliseconds(1)); });
  return total == 100 * static_cast<long>(support::constructs.size()) && next.get() == 2 && timed_out;
}

void require_that_everything_works() {
  if (!everything_works()) _exit(EXIT_FAILURE);
}

/// In a process that has the variable, uses spdag before main() and after it.
const struct static_user {
  static_user() {
    if (std::getenv("SPDAG_TEST_STATICS") != nullptr) worked_before_main = everything_works();
  }
  ~static_user() {
    if (worked_before_main) require_that_everything_works();
  }
  bool worked_before_main = false;
} user_with_static_storage;

TEST(good_guest, works_in_static_constructors_and_destructors) {
  in_own_process([] { EXPECT_TRUE(user_with_static_storage.worked_before_main); }, {"SPDAG_TEST_STATICS=1"});
}

TEST(good_guest, can_be_used_for_the_first_time_during_exit) {
  in_own_process([] { EXPECT_EQ(std::atexit(require_that_everything_works), 0); });
}

TEST(good_guest, works_in_the_destructor_of_a_thread_local) {
  bool worked = false;
  std::thread([&] {
    static thread_local const support::on_destruction last_words([&] { worked = everything_works(); });
    EXPECT_TRUE(everything_works());
  }).join();
  EXPECT_TRUE(worked);
}

TEST(good_guest, leaves_signal_handlers_and_the_callers_mask_alone) {
  const auto signal_state = [] {
    sigset_t mask;
    EXPECT_EQ(pthread_sigmask(SIG_SETMASK, nullptr, &mask), 0);
    std::vector<std::pair<void (*)(int), int>> state;
    for (int number = 1; number < NSIG; ++number) {
      struct sigaction action{};
      if (sigaction(number, nullptr, &action) == 0) state.emplace_back(action.sa_handler, sigismember(&mask, number));
    }
    return state;
  };
  in_own_process([&] {
    const auto before = signal_state();
    spdag::scheduler pool(3);
    support::run_in(pool, [&] {
      EXPECT_TRUE(everything_works());
      EXPECT_EQ(signal_state(), before);
    });
    EXPECT_EQ(signal_state(), before);
  });
}

/// Leaves the default scheduler with a job that waits, one with a timer, one that never ends, and a continuation.
void put_work_in_flight() {
  static spdag::event never;
  static spdag::semaphore started(0);
  support::submit_void([] {
    started.release();
    never.wait();
  });
  support::submit_void([] {
    spdag::promise<int> never_set;
    const spdag::future<int> next = support::then_int(never_set.get_future(), [](int n) { return n; });
    started.release();
    next.wait_for(std::chrono::hours(1));
  });
  support::submit_void([] {
    started.release();
    support::endless_loop();
  });
  for (int job = 0; job < 3; ++job) started.acquire();
}

TEST(good_guest, exit_is_safe_with_work_in_flight) { in_own_process(put_work_in_flight); }

TEST(good_guest, exit_is_safe_from_a_task) {
  in_own_process([] {
    put_work_in_flight();
    support::through::parallel_for(100, [](int i) {
      if (i == 70) std::exit(EXIT_SUCCESS);
    });
    ADD_FAILURE() << "the loop returned";
  });
}

TEST(good_guest, exit_is_safe_from_a_task_of_a_static_scheduler) {
  in_own_process([] {
    static spdag::scheduler pool(2);
    support::submit_to(pool, [] { std::exit(EXIT_SUCCESS); }).wait();
    ADD_FAILURE() << "the job ended";
  });
}

void expect_in_forked_child(const std::function<void()>& body) {
  const pid_t child = fork();
  ASSERT_GE(child, 0);
  if (child == 0) {
    alarm(support::child_seconds);
    body();
    std::exit(testing::Test::HasFailure() ? EXIT_FAILURE : EXIT_SUCCESS);
  }
  EXPECT_EQ(support::outcome_of(child), EXIT_SUCCESS);
}

class good_guest_after_fork : public testing::Test {
  void SetUp() override {
    if (support::sanitized) GTEST_SKIP() << "the sanitizers do not support threads in the child of a threaded process";
  }
};

TEST_F(good_guest_after_fork, the_default_scheduler_starts_afresh_whatever_the_parent_was_doing) {
  const auto child = [] {
    EXPECT_TRUE(everything_works());
    support::on_every_worker([] {});
  };
  const auto parent = [&] {
    spdag::scheduler& from_before = spdag::default_scheduler();
    put_work_in_flight();
    for (int round = 0; round < 5; ++round) {
      expect_in_forked_child([&] {
        support::run_in(from_before, child);
        expect_in_forked_child(child);
      });
    }
    EXPECT_EQ(support::fib(10), 55);
  };
  in_own_process(parent, {"SPDAG_WORKERS=3"});
}

TEST_F(good_guest_after_fork, any_other_scheduler_throws_and_can_be_destroyed_and_replaced) {
  in_own_process([] {
    auto pool = std::make_unique<spdag::scheduler>(3);
    support::run_in(*pool, require_that_everything_works);
    expect_in_forked_child([&] {
      EXPECT_THROW(support::run_in(*pool, [] {}), spdag::usage_error);
      EXPECT_THROW(support::submit_to(*pool, [] {}), spdag::usage_error);
      pool = std::make_unique<spdag::scheduler>(2);
      support::run_in(*pool, require_that_everything_works);
    });
    support::run_in(*pool, require_that_everything_works);
  });
}

}  // namespace
