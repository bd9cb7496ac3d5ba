// The timed and interruptible waits of event, mutex and semaphore, and condition_variable.
#include <atomic>
#include <memory>
#include <thread>

#include "support/errors.hpp"
#include "support/nesting.hpp"
#include "support/scale.hpp"
#include "support/waiting.hpp"

namespace {

using namespace std::chrono_literals;
using std::chrono::steady_clock;

SPDAG_SUITE(timed_waits);
SPDAG_SUITE(condition_variables);

void expect_time_outs() {
  spdag::event never;
  spdag::semaphore one(1);
  spdag::mutex held, lock;
  spdag::condition_variable unchanged;
  EXPECT_TRUE(one.try_acquire());
  EXPECT_FALSE(one.try_acquire());
  EXPECT_TRUE(held.try_lock_for(-1s));
  std::unique_lock guard(lock);
  const auto is_done = [] { return false; };
  for (const std::chrono::milliseconds time : {-1ms, 0ms, 1ms}) {
    const auto began = steady_clock::now();
    EXPECT_FALSE(never.wait_for(time));
    EXPECT_FALSE(one.try_acquire_for(time));
    EXPECT_FALSE(held.try_lock_for(time));
    EXPECT_EQ(unchanged.wait_for(guard, time), std::cv_status::timeout);
    EXPECT_FALSE(unchanged.wait_for(guard, time, is_done));
    EXPECT_FALSE(unchanged.wait_until(guard, std::chrono::system_clock::now() + time, is_done));
    EXPECT_GE(steady_clock::now() - began, 6 * time);
    EXPECT_FALSE(lock.try_lock());
  }
  held.unlock();
  EXPECT_TRUE(held.try_lock());
}

SPDAG_TEST(timed_waits, run_out_in_a_task) { expect_time_outs(); }

TEST(timed_wait, runs_out_on_a_plain_thread) { expect_time_outs(); }

SPDAG_TEST(timed_waits, end_early_when_they_get_what_they_want) {
  spdag::event done;
  spdag::semaphore none(0);
  spdag::mutex lock;
  lock.lock();
  const auto wait = [&] {
    EXPECT_TRUE(done.wait_for(std::chrono::hours::max()));
    EXPECT_TRUE(none.try_acquire_for(1h));
    EXPECT_TRUE(lock.try_lock_for(std::chrono::duration<double>(1e3)));
  };
  support::both(wait, [&] { done.set(), spdag::sleep_for(1ms), none.release(), spdag::sleep_for(1ms), lock.unlock(); });
}

// The patient waiters would hang if a hasty one took a wake with it.
SPDAG_TEST(timed_waits, lose_no_wake_to_a_waiter_that_gives_up) {
  for (int round = 0; round < support::scaled(60); ++round) {
    spdag::mutex lock;
    spdag::semaphore gate(1);
    spdag::cancellation stop;
    int under_lock = 0, under_gate = 0;
    std::atomic<int> locked{0}, admitted{0};
    const auto hold = [](int& count) { spdag::sleep_for(20us), ++count; };
    const auto acquire = [&](int i) {
      if (i % 3 == 0) return gate.try_acquire_for(round * 3us);
      if (i % 3 == 1) return support::run_cancellable(stop, [&] { gate.acquire_interruptibly(); });
      return gate.acquire(), true;
    };
    support::through::finish(12, [&](int i) {
      if (i < 6 && (i % 2 == 0 ? lock.try_lock_for(round * 3us) : (lock.lock(), true)))
        hold(under_lock), lock.unlock(), ++locked;
      if (i >= 6 && acquire(i)) hold(under_gate), gate.release(), stop.request(), ++admitted;
    });
    EXPECT_EQ(under_lock, locked);
    EXPECT_EQ(under_gate, admitted);
    EXPECT_TRUE(gate.try_acquire() && !gate.try_acquire() && lock.try_lock());
  }
}

SPDAG_TEST(timed_waits, are_ended_by_cancelling_only_if_their_names_say_so) {
  spdag::event never;
  spdag::semaphore none(0);
  for (const bool is_event : {false, true}) {
    spdag::cancellation stop;
    const auto wait = [&] {
      EXPECT_THROW(is_event ? never.wait_interruptibly() : none.acquire_interruptibly(), spdag::cancelled);
      EXPECT_FALSE(never.wait_for(100us) || none.try_acquire_for(100us));
    };
    support::both([&] { EXPECT_FALSE(support::run_cancellable(stop, wait)); }, [&] { stop.request(); });
  }
  never.set();
  none.release();
  never.wait_interruptibly();
  none.acquire_interruptibly();
  EXPECT_FALSE(none.try_acquire());
}

SPDAG_TEST(condition_variables, wake_all_of_their_tasks_and_threads) {
  constexpr int count = 40;
  spdag::mutex lock;
  spdag::condition_variable changed;
  int turn = count;
  const auto take_turn = [&](int own) {
    std::unique_lock guard(lock);
    changed.wait(guard, [&] { return turn == own; });
    --turn;
    changed.notify_all();
  };
  std::thread plain(take_turn, count);
  support::through::finish(count, take_turn);
  plain.join();
  EXPECT_EQ(turn, -1);
}

SPDAG_TEST(condition_variables, lose_no_notification_to_a_waiter_that_times_out) {
  constexpr int each = support::scaled(200);
  spdag::mutex lock;
  spdag::condition_variable filled, emptied;
  int items = 0;
  const auto has_item = [&] { return items > 0; };
  support::through::finish(8, [&](int party) {
    for (int n = 0; n < each; ++n) {
      std::unique_lock guard(lock);
      if (party % 2 == 0) emptied.wait(guard, [&] { return items == 0; });
      if (party % 4 == 1) filled.wait(guard, has_item);
      while (party % 4 == 3 && !filled.wait_for(guard, 10us + n * 100ns, has_item)) {
      }
      items += party % 2 == 0 ? 1 : -1;
      guard.unlock();
      (party % 2 == 0 ? filled : emptied).notify_one();
    }
  });
  EXPECT_EQ(items, 0);
}

SPDAG_TEST(condition_variables, may_be_destroyed_as_soon_as_they_have_notified) {
  for (int round = 0; round < support::scaled(500); ++round) {
    spdag::mutex lock;
    auto changed = std::make_unique<spdag::condition_variable>();
    support::through::finish(3, [&](int party) {
      std::unique_lock guard(lock);
      if (party == round % 3) changed->notify_all(), changed.reset();
      while (changed) changed->wait(guard);
      EXPECT_FALSE(lock.try_lock());
    });
  }
}

TEST(condition_variable, reaches_a_waiter_inside_an_isolate_past_one_outside) {
  spdag::scheduler(1).run([] {
    spdag::mutex lock;
    spdag::condition_variable changed;
    int items = 0;
    const auto take = [&] {
      std::unique_lock guard(lock);
      changed.wait(guard, [&] { return items > 0; });
      --items;
    };
    const auto give = [&] {
      const std::lock_guard guard(lock);
      ++items;
      changed.notify_one();
    };
    support::both(take, [&] { support::run_isolated([&] { support::both(take, give); }), give(); });
    EXPECT_EQ(items, 0);
  });
}

TEST(condition_variable, refuses_a_lock_that_owns_nothing) {
  spdag::mutex lock;
  std::unique_lock guard(lock, std::defer_lock);
  EXPECT_TRUE(support::throws_naming<spdag::usage_error>("owns", [&] { spdag::condition_variable().wait(guard); }));
}

}  // namespace
