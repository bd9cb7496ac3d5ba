// event, mutex and semaphore, among tasks and plain threads.
#include <atomic>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <thread>
#include <vector>

#include "support/futures.hpp"
#include "support/nesting.hpp"
#include "support/scale.hpp"
#include "support/workloads.hpp"

namespace {

using support::both;
using support::stays_false;

constexpr int parties = 12;

/// Calls `party` from `parties` places at once: plain threads, submitted jobs and asyncs.
void from_tasks_and_threads(const std::function<void()>& party) {
  std::vector<std::thread> threads(2);
  for (std::thread& each : threads) each = std::thread(party);
  std::vector<spdag::future<void>> jobs(2);
  for (spdag::future<void>& each : jobs) each = support::submit_void(party);
  support::through::finish(parties - 4, [&](int) { party(); });
  for (spdag::future<void>& each : jobs) each.get();
  for (std::thread& each : threads) each.join();
}

SPDAG_SUITE(event);

SPDAG_TEST(event, stays_set) {
  spdag::event flag;
  EXPECT_FALSE(flag.is_set());
  flag.set();
  flag.wait();
  flag.set();
  flag.wait();
  EXPECT_TRUE(flag.is_set());
}

SPDAG_TEST(event, wakes_every_waiter_and_shows_it_what_was_written_before) {
  spdag::event flag;
  std::atomic<int> arrived{0};
  int message = 0;
  from_tasks_and_threads([&] {
    if (++arrived == parties) {
      EXPECT_FALSE(flag.is_set());
      message = 7;
      flag.set();
    }
    flag.wait();
    EXPECT_EQ(message, 7);
  });
}

SPDAG_TEST(event, wakes_only_its_own_waiters) {
  constexpr int count = 300;
  std::vector<spdag::event> turns(count + 1);
  std::atomic<int> arrived{0};
  int next = 0;
  support::through::finish(count, [&](int i) {
    if (++arrived == count) turns[0].set();
    turns[static_cast<std::size_t>(i)].wait();
    EXPECT_EQ(next++, i);
    turns[static_cast<std::size_t>(i) + 1].set();
  });
}

SPDAG_TEST(event, may_be_destroyed_as_soon_as_a_wait_returns) {
  for (int round = 0; round < support::scaled(300); ++round) {
    auto flag = std::make_unique<spdag::event>();
    spdag::future<void> setter = support::submit_void([target = flag.get()] { target->set(); });
    flag->wait();
    EXPECT_TRUE(flag->is_set());
    flag.reset();
    setter.get();
  }
}

SPDAG_SUITE(mutex);

SPDAG_TEST(mutex, try_lock_succeeds_only_while_it_is_free) {
  spdag::mutex lock;
  ASSERT_TRUE(lock.try_lock());
  EXPECT_FALSE(lock.try_lock());
  std::thread([&] { EXPECT_FALSE(lock.try_lock()); }).join();
  lock.unlock();
  EXPECT_THROW(lock.unlock(), spdag::usage_error);
  ASSERT_TRUE(lock.try_lock());
  lock.unlock();
}

SPDAG_TEST(mutex, excludes_tasks_and_threads_even_across_forks_and_waits) {
  constexpr int rounds = support::scaled(100);
  spdag::mutex lock;
  int total = 0;
  from_tasks_and_threads([&] {
    for (int round = 0; round < rounds; ++round) {
      const std::lock_guard guard(lock);
      const int before = total;
      total = round % 10 == 0 ? support::submit_int([before] { return before + 1; }).get()
                              : before + static_cast<int>(support::fib(5)) / 5;
    }
  });
  EXPECT_EQ(total, parties * rounds);
}

SPDAG_TEST(mutex, works_with_scoped_lock_in_either_order) {
  spdag::mutex first;
  spdag::mutex second;
  long total = 0;
  support::through::finish(300, [&](int i) {
    const std::scoped_lock guard(i % 2 == 0 ? first : second, i % 2 == 0 ? second : first);
    total += support::fib(5);
  });
  EXPECT_EQ(total, 1500);
}

SPDAG_TEST(mutex, is_not_handed_to_a_waiter_whose_thread_is_blocked) {
  spdag::mutex lock;
  spdag::scheduler one(1);
  support::rendezvous waiter_is_stuck(1);
  support::rendezvous taken_by_another(1);
  lock.lock();
  spdag::future<void> stuck = support::submit_to(one, [&] {
    both([&] { const std::lock_guard guard(lock); },
         [&] {
           waiter_is_stuck.arrive();
           EXPECT_TRUE(taken_by_another.wait());
         });
  });
  spdag::event stuck_seen;
  std::thread rival([&] {
    EXPECT_TRUE(waiter_is_stuck.wait());
    stuck_seen.set();
    const std::lock_guard guard(lock);
    taken_by_another.arrive();
  });
  stuck_seen.wait();
  lock.unlock();
  rival.join();
  stuck.get();
}

SPDAG_SUITE(semaphore);

SPDAG_TEST(semaphore, gives_its_count_and_then_waits_for_a_release) {
  spdag::semaphore permits(2);
  permits.acquire();
  permits.acquire();
  spdag::future<void> third = support::submit_void([&] { permits.acquire(); });
  EXPECT_TRUE(stays_false([&] { return third.ready(); }));
  permits.release();
  third.get();
}

SPDAG_TEST(semaphore, never_admits_more_than_its_count) {
  spdag::semaphore permits(3);
  std::atomic<int> inside{0};
  from_tasks_and_threads([&] {
    for (int round = 0; round < support::scaled(30); ++round) {
      permits.acquire();
      EXPECT_LE(++inside, 3);
      support::submit_void([] {}).get();
      --inside;
      permits.release();
    }
  });
}

SPDAG_TEST(semaphore, a_burst_of_releases_wakes_as_many_waiters) {
  for (int round = 0; round < support::scaled(20); ++round) {
    spdag::semaphore permits(0);
    std::atomic<int> arrived{0};
    from_tasks_and_threads([&] {
      if (++arrived == parties) {
        for (int i = 0; i < parties; ++i) permits.release();
      }
      permits.acquire();
      EXPECT_EQ(arrived, parties);
    });
  }
}

TEST(semaphore_count, cannot_be_negative) {
  EXPECT_TRUE(support::throws_naming<std::invalid_argument>("semaphore", [] { const spdag::semaphore bad(-1); }));
}

}  // namespace
