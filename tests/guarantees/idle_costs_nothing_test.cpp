// Guarantee 10 for waits, timers and submitted jobs.
#include <sys/resource.h>

#include <chrono>
#include <ctime>
#include <mutex>
#include <thread>
#include <vector>

#include "support/futures.hpp"
#include "support/nesting.hpp"
#include "support/scale.hpp"
#include "support/workloads.hpp"

namespace {

using namespace std::chrono_literals;

long sleeps_of_other_threads() {
  rusage process{};
  rusage own{};
  EXPECT_EQ(getrusage(RUSAGE_SELF, &process), 0);
  EXPECT_EQ(getrusage(RUSAGE_THREAD, &own), 0);
  return process.ru_nvcsw - own.ru_nvcsw;
}

/// Whether there comes a window, longer than any of the runtime's timers, in which no other thread wakes or spins.
bool process_falls_silent() {
  return support::eventually([] {
    const long sleeps = sleeps_of_other_threads();
    const std::clock_t time = std::clock();
    std::this_thread::sleep_for(50ms);
    return sleeps_of_other_threads() == sleeps && std::clock() - time < CLOCKS_PER_SEC / 1000;
  });
}

SPDAG_SUITE_AT(idle_costs_nothing, (std::array{1U, 3U}));

TEST_P(idle_costs_nothing, while_tasks_and_threads_wait_in_every_way) {
  spdag::event flag;
  spdag::semaphore permits(0);
  spdag::mutex lock;
  spdag::promise<void> source;
  const spdag::future<void> result = source.get_future();
  const std::vector<std::function<void()>> waits{[&] { flag.wait(); }, [&] { permits.acquire(); },
                                                 [&] { EXPECT_TRUE(result.wait_for(1h)); },
                                                 [&] { const std::lock_guard guard(lock); }};
  lock.lock();
  std::vector<spdag::future<void>> jobs;
  std::vector<std::thread> threads;
  for (const std::function<void()>& wait : waits) {
    jobs.push_back(support::submit_to(scheduler(), wait));
    threads.emplace_back(wait);
    threads.emplace_back([this, wait] { support::run_in(scheduler(), wait); });
  }
  EXPECT_TRUE(process_falls_silent());
  flag.set();
  for (int i = 0; i < 3; ++i) permits.release();
  lock.unlock();
  source.set_value();
  for (std::thread& each : threads) each.join();
  spdag::when_all(std::move(jobs)).get();
}

TEST_P(idle_costs_nothing, after_a_time_out_and_after_jobs_have_shared_threads) {
  spdag::future<void> endless = support::submit_to(scheduler(), support::endless_loop);
  support::submit_to(scheduler(), [&] { EXPECT_FALSE(endless.wait_for(5ms)); }).get();
  endless.cancel();
  endless.wait();
  EXPECT_TRUE(process_falls_silent());
}

TEST_P(idle_costs_nothing, no_wake_up_is_lost_between_jobs_tasks_and_threads) {
  constexpr int rounds = support::scaled(500);
  for (const auto spin : {0us, 20us}) {
    spdag::options options;
    options.workers = workers();
    options.spin = spin;
    spdag::scheduler drowsy(options);
    for (int round = 0; round < rounds; ++round) {
      ASSERT_TRUE(support::submit_to(drowsy, [round] { support::fib(round % 8); }).wait_for(support::patience));
    }

    spdag::semaphore there(0);
    spdag::semaphore back(0);
    int ball = 0;
    spdag::future<void> partner = support::submit_to(drowsy, [&] {
      for (int round = 0; round < 2 * rounds; ++round) {
        there.acquire();
        ++ball;
        back.release();
      }
    });
    const auto rally = [&] {
      for (int round = 0; round < rounds; ++round) {
        there.release();
        back.acquire();
      }
    };
    rally();
    support::run_in(drowsy, rally);
    EXPECT_EQ(ball, 2 * rounds);
    partner.get();
  }
}

}  // namespace
