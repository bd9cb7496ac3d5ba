// Guarantee 10: with no work every thread sleeps with no timer, and no wake-up is lost.
#include <pthread.h>
#include <sys/resource.h>

#include <chrono>
#include <ctime>
#include <mutex>
#include <thread>
#include <vector>

#include "support/constructs.hpp"
#include "support/futures.hpp"
#include "support/nesting.hpp"
#include "support/scale.hpp"
#include "support/workloads.hpp"

namespace {

using namespace std::chrono_literals;
using spdag::dag::vertex;
using support::rendezvous;

/// Watches the processor time of the threads of the current scheduler, the caller of `run` among them.
class worker_clocks {
 public:
  worker_clocks() {
    std::mutex mutex;
    support::on_every_worker([&] {
      const std::lock_guard lock(mutex);
      clocks_.push_back(own_clock());
    });
  }

  /// Whether there comes a whole `window` in which none of them, apart from the caller, runs at all.
  bool fall_silent(std::chrono::milliseconds window = 15ms) const {
    return support::eventually([&] {
      const auto before = time_of_the_others();
      std::this_thread::sleep_for(window);
      return time_of_the_others() == before;
    });
  }

 private:
  static clockid_t own_clock() {
    clockid_t clock{};
    EXPECT_EQ(pthread_getcpuclockid(pthread_self(), &clock), 0);
    return clock;
  }

  std::chrono::nanoseconds time_of_the_others() const {
    std::chrono::nanoseconds total{0};
    for (const clockid_t clock : clocks_) {
      timespec time{};
      EXPECT_EQ(clock_gettime(clock, &time), 0);
      if (clock != own_clock()) total += std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
    }
    return total;
  }

  std::vector<clockid_t> clocks_;
};

SPDAG_CONSTRUCT_SUITE(idle_costs_nothing, (std::array{2U, 8U}));

SPDAG_TEST(idle_costs_nothing, after_the_construct_and_it_wakes_every_sleeper) {
  const worker_clocks clocks;
  test.run_tasks(1000, [](int) { support::fib(6); });
  ASSERT_TRUE(clocks.fall_silent());
  rendezvous everyone(test.workers());
  test.run_one_task_per_worker([&](int) { EXPECT_TRUE(everyone.meet()); });
}

SPDAG_TEST(idle_costs_nothing, while_the_last_task_blocks) {
  const worker_clocks clocks;
  for (const int last : {0, 1}) {
    rendezvous both(2);
    test.run_tasks(2, [&](int i) {
      EXPECT_TRUE(both.meet());
      EXPECT_TRUE(i != last || clocks.fall_silent());
    });
  }
}

TEST_P(idle_costs_nothing, no_wake_up_is_lost_by_workers_on_their_way_to_sleep) {
  for (const auto spin : {0us, 20us}) {
    spdag::options options;
    options.workers = workers();
    options.spin = spin;
    spdag::scheduler drowsy(options);
    for (int round = 0; round < support::scaled(100) && !HasFailure(); ++round) {
      rendezvous everyone(workers());
      drowsy.run([&] {
        support::fib(round % 16);  // Varies how far the other workers have got.
        run_one_task_per_worker([&](int) { EXPECT_TRUE(everyone.meet()); });
      });
    }
  }
}

SPDAG_SUITE(idle_costs_nothing_in_a_dag);

SPDAG_TEST(idle_costs_nothing_in_a_dag, that_waits_for_a_moved_vertex) {
  const worker_clocks clocks;
  rendezvous everyone(test.workers());
  const support::indexed_task meet = [&](int) { EXPECT_TRUE(everyone.meet()); };
  std::thread io;
  spdag::dag::run([&](vertex& root) {
    io = std::thread([&, pending = std::move(root)]() mutable {
      EXPECT_TRUE(clocks.fall_silent());
      pending.chain([](vertex&) {}, support::through::dag_range{0, static_cast<int>(test.workers()), meet});
    });
  });
  io.join();
}

TEST(idle_costs_nothing_between_jobs, not_even_a_slow_timer) {
  spdag::scheduler scheduler(3);
  const worker_clocks clocks = scheduler.run([] { return worker_clocks(); });
  EXPECT_TRUE(clocks.fall_silent(1100ms));
}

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

SPDAG_SUITE_AT(idle_costs_nothing_with_waits, (std::array{1U, 3U}));

TEST_P(idle_costs_nothing_with_waits, while_tasks_and_threads_wait_in_every_way) {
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

TEST_P(idle_costs_nothing_with_waits, after_a_time_out_and_after_jobs_have_shared_threads) {
  spdag::future<void> endless = support::submit_to(scheduler(), support::endless_loop);
  support::submit_to(scheduler(), [&] { EXPECT_FALSE(endless.wait_for(5ms)); }).get();
  endless.cancel();
  endless.wait();
  EXPECT_TRUE(process_falls_silent());
}

TEST_P(idle_costs_nothing_with_waits, no_wake_up_is_lost_between_jobs_tasks_and_threads) {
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
