// Workers do not pile up waiters, and yet start whatever the waiters may need. See docs/reference/scheduling.md.
#include <atomic>
#include <chrono>
#include <fstream>
#include <mutex>
#include <thread>
#include <vector>

#include "platform/memory.hpp"
#include "support/futures.hpp"
#include "support/nesting.hpp"
#include "support/scale.hpp"
#include "support/workloads.hpp"

namespace {

using namespace std::chrono_literals;

/// Counts the tasks that are in line for a semaphore, or have its permit.
class throttle {
 public:
  void pass(const std::function<void()>& section) {
    if (const int now = ++inside_; now > most_inside_) most_inside_ = now;
    permit_.acquire();
    section();
    permit_.release();
    --inside_;
  }

  int most_inside() const { return most_inside_; }

 private:
  spdag::semaphore permit_{1};
  std::atomic<int> inside_{0}, most_inside_{0};
};

void wait_briefly() {
  spdag::promise<void> never;
  EXPECT_FALSE(never.get_future().wait_for(20us));
}

const std::array<std::function<void()>, 4> sections{
    [] { support::compute_for(20us); },
    [] {
      wait_briefly();
      wait_briefly();
    },
    [] { support::submit_void([] {}).get(); },
    [] {
      spdag::event turn;
      support::both([&] { turn.wait(); }, [&] { turn.set(); });
    },
};

constexpr int contenders = 3000;

SPDAG_SUITE_AT(holding_back, (std::array{1U, 3U}));

SPDAG_TEST(holding_back, a_semaphore_throttles_asyncs_whatever_its_holder_does) {
  for (const std::function<void()>& section : sections) {
    throttle one;
    support::through::finish(contenders, [&](int) { one.pass(section); });
    EXPECT_LT(one.most_inside(), contenders / 3) << "section " << &section - sections.data();
  }
}

TEST_P(holding_back, and_submitted_jobs) {
  for (const std::function<void()>& section : sections) {
    throttle one;
    std::vector<spdag::future<void>> jobs(contenders);
    for (spdag::future<void>& job : jobs) job = support::submit_to(scheduler(), [&] { one.pass(section); });
    spdag::when_all(std::move(jobs)).get();
    EXPECT_LT(one.most_inside(), contenders / 3) << "section " << &section - sections.data();
  }
}

TEST_P(holding_back, a_long_hold_of_a_mutex_adds_waiters_slowly_and_lets_another_job_in) {
  spdag::mutex lock;
  std::atomic<int> arrived{0};
  lock.lock();
  const auto began = std::chrono::steady_clock::now();
  spdag::future<void> crowd = support::submit_to(scheduler(), [&] {
    support::through::parallel_for(100'000, [&](int) {
      ++arrived;
      const std::lock_guard guard(lock);
    });
  });
  ASSERT_TRUE(support::eventually([&] { return arrived > 200; }));
  EXPECT_TRUE(support::submit_to(scheduler(), [] { support::fib(10); }).wait_for(support::patience));
  const int waiters = arrived;
  const auto held_for = std::chrono::steady_clock::now() - began;
  lock.unlock();
  EXPECT_LT(waiters, 100 + 4 * (held_for / 1ms));
  crowd.get();
}

// If the other lock's traffic counted as progress, only one task would start at each time-out, and this would take
// minutes.
SPDAG_TEST(holding_back, times_out_for_waiters_that_need_the_last_task_while_another_lock_is_busy) {
  constexpr int count = 1000;
  std::array<spdag::semaphore, 2> pair{spdag::semaphore(1), spdag::semaphore(1)};
  spdag::semaphore &permits = pair[0], &other = pair[1];
  std::atomic<int> arrived{0}, served{0};
  std::vector<spdag::future<void>> traffic(3);
  for (spdag::future<void>& job : traffic) {
    job = support::submit_void([&] {
      for (; served == 0; wait_briefly()) {
        other.acquire();
        wait_briefly();
        other.release();
      }
    });
  }
  permits.acquire();
  support::through::finish(count, [&](int) {
    if (++arrived == count) permits.release();
    permits.acquire();
    ++served;
    permits.release();
  });
  EXPECT_EQ(served, count);
  spdag::when_all(std::move(traffic)).get();
}

TEST_P(holding_back, jobs_that_wait_for_a_child_inside_a_run_all_end_and_need_few_threads) {
  constexpr int count = support::scaled(1000);
  std::atomic<int> threads{0};
  spdag::options options;
  options.workers = workers();
  options.on_thread_start = [&](unsigned) { ++threads; };
  spdag::scheduler pool(options);
  support::rendezvous all_queued(1);
  std::vector<spdag::future<void>> jobs(count);
  for (spdag::future<void>& job : jobs) {
    job = support::submit_to(pool, [&] {
      EXPECT_TRUE(all_queued.wait());
      support::run_in(pool, [] { support::submit_void([] {}).get(); });
    });
  }
  all_queued.arrive();
  spdag::when_all(std::move(jobs)).get();
  EXPECT_LT(threads, 100);
}

TEST_P(holding_back, jobs_that_wait_inside_a_run_for_the_last_job_all_end) {
  for (const bool in_a_dag : {false, true}) {
    std::vector<spdag::promise<void>> inputs(100);
    std::vector<spdag::future<void>> jobs = support::futures_of(inputs);
    for (spdag::future<void>& job : jobs) {
      job = scheduler().submit([this, in_a_dag, input = std::move(job)]() mutable {
        const auto body = [&](spdag::dag::vertex& root) {
          std::move(input).then([moved = std::move(root)]() mutable { moved.signal(); });
        };
        support::run_in(scheduler(), [&] { in_a_dag ? spdag::dag::run(body) : input.get(); });
      });
    }
    support::submit_to(scheduler(), [&] {
      for (spdag::promise<void>& input : inputs) input.set_value();
    }).get();
    spdag::when_all(std::move(jobs)).get();
  }
}

long mappings() {
  std::ifstream maps("/proc/self/maps");
  return std::count(std::istreambuf_iterator<char>(maps), {}, '\n');
}

// Every other task ends first, which would leave a mapping for each of the rest if their stacks were unmapped at once.
TEST(guard_regions, let_200000_tasks_wait_at_once_and_end_in_any_order) {
  constexpr int count = 200'000;
  if (spdag::detail::max_stacks() < count) GTEST_SKIP() << "this kernel or build has no guard regions";
  std::array<spdag::event, 2> gates;
  std::atomic<int> arrived{0}, ended{0};
  spdag::scheduler(2).run([&] {
    support::through::finish(count, [&](int) {
      const int number = ++arrived;
      if (number == count) gates[0].set();
      gates.at(static_cast<std::size_t>(number % 2)).wait();
      if (++ended != count / 2) return;
      EXPECT_LT(mappings(), 30'000);
      gates[1].set();
    });
  });
  EXPECT_EQ(ended, count);
  EXPECT_LT(mappings(), 1000);
}

}  // namespace
