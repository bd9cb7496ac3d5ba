// Sleeps and yield, and how cancelling ends a wait.
#include <pthread.h>

#include <atomic>
#include <csignal>
#include <vector>

#include "support/nesting.hpp"
#include "support/scale.hpp"
#include "support/waiting.hpp"

namespace {

using namespace std::chrono_literals;
using std::chrono::steady_clock;

SPDAG_SUITE(sleeping);

SPDAG_TEST(sleeping, lasts_as_long_as_asked_on_any_clock) {
  const auto began = steady_clock::now();
  spdag::sleep_for(2ms);
  EXPECT_GE(steady_clock::now() - began, 2ms);
  const auto end = std::chrono::system_clock::now() + 2ms;
  spdag::sleep_until(end);
  EXPECT_GE(std::chrono::system_clock::now(), end);
  spdag::sleep_for(-1h);
  spdag::sleep_until(steady_clock::time_point::min());
}

SPDAG_TEST(sleeping, frees_the_worker_and_ends_when_cancelled) {
  constexpr int count = 200;
  spdag::cancellation stop;
  std::atomic<int> arrived{0}, interrupted{0};
  EXPECT_FALSE(spdag::cancellable(stop, [&] {
    support::through::finish(count, [&](int) {
      if (++arrived == count) stop.request();
      EXPECT_THROW(spdag::sleep_for(std::chrono::hours::max()), spdag::cancelled);
      ++interrupted;
    });
  }));
  EXPECT_EQ(interrupted, count);
}

void sleep_under(std::vector<spdag::cancellation>& scopes, std::size_t depth) {
  if (depth == scopes.size()) return spdag::sleep_until(steady_clock::time_point::max());
  spdag::cancellable(scopes[depth], [&] { sleep_under(scopes, depth + 1); });
}

SPDAG_TEST(sleeping, is_ended_by_any_scope_round_it_at_any_moment) {
  for (std::size_t round = 0; round < 300; ++round) {
    std::vector<spdag::cancellation> scopes(1 + round % 5);
    auto sleeper = spdag::submit([&] { sleep_under(scopes, 0); });
    support::compute_for(round * 100ns);
    scopes[round / 5 % scopes.size()].request();
    EXPECT_NO_THROW(sleeper.get());
  }
}

SPDAG_TEST(sleeping, is_not_ended_by_another_job_being_cancelled_or_during_unwinding) {
  struct sleeps_on_the_way_out {
    ~sleeps_on_the_way_out() { spdag::sleep_for(1ms), has_slept = true; }
    bool& has_slept;
  };
  bool has_slept = false;
  spdag::event has_begun;
  auto other = spdag::submit([] { spdag::sleep_for(20ms); });
  auto doomed = spdag::submit([&] {
    const sleeps_on_the_way_out guard{has_slept};
    has_begun.set();
    spdag::sleep_for(1h);
  });
  has_begun.wait();
  doomed.cancel();
  EXPECT_THROW(doomed.get(), spdag::cancelled);
  EXPECT_TRUE(has_slept);
  EXPECT_NO_THROW(other.get());
}

std::atomic<spdag::cancellation*> requested_by_handler{nullptr};

// The handler often interrupts the one worker while that holds a lock for the very same flag.
TEST(sleeping_on_one_thread, is_ended_from_a_signal_handler) {
  const auto before = std::signal(SIGUSR1, [](int) { requested_by_handler.load()->request(); });
  spdag::scheduler pool(1);
  for (int round = 0; round < 200; ++round) {
    spdag::cancellation stop;
    requested_by_handler = &stop;
    std::atomic<bool> has_begun{false};
    std::thread sender([&, target = pthread_self()] {
      EXPECT_TRUE(support::eventually([&] { return has_begun.load(); }));
      pthread_kill(target, SIGUSR1);
    });
    const auto nap = [&](int) {
      for (has_begun = true;;) spdag::sleep_for(20us);
    };
    EXPECT_FALSE(pool.run([&] { return spdag::cancellable(stop, [&] { support::through::finish(20, nap); }); }));
    sender.join();
  }
  static_cast<void>(std::signal(SIGUSR1, before));
}

SPDAG_SUITE(yielding);

SPDAG_TEST(yielding, lets_unstarted_and_other_yielding_tasks_run) {
  std::atomic<int> turn{0};
  const auto take_turns = [&](int own) {
    for (int round = 0; round < 20; ++round) {
      while (turn % 5 != own) spdag::yield();
      ++turn;
    }
  };
  support::through::finish(5, take_turns);
  support::through::fork_join(5, take_turns);
  std::vector<spdag::future<void>> jobs;
  for (int own = 0; own < 5; ++own) jobs.push_back(spdag::submit(take_turns, own));
  spdag::when_all(std::move(jobs)).get();
  EXPECT_EQ(turn, 300);
}

TEST(yielding_on_one_thread, does_not_begin_all_the_tasks_at_once) {
  spdag::scheduler pool(1);
  pool.run([] { spdag::parallel_for(0, 5000, [](int) { spdag::yield(); }); });
  EXPECT_LT(pool.stats().fibers_created, 500U);
}

TEST(sleeping_outside_a_task, blocks_the_thread) {
  const auto began = steady_clock::now();
  spdag::yield();
  spdag::sleep_for(2ms);
  EXPECT_GE(steady_clock::now() - began, 2ms);
}

}  // namespace
