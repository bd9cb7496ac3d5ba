// Nothing starves: whatever keeps the workers busy, other work still gets its turn. See docs/reference/scheduling.md.
#include <atomic>
#include <chrono>
#include <mutex>
#include <thread>
#include <vector>

#include "support/futures.hpp"
#include "support/nesting.hpp"
#include "support/scale.hpp"
#include "support/workloads.hpp"

namespace {

using flag = std::atomic<bool>;

/// A way to keep a worker busy until `stop` is set. It calls `busy` once it is under way.
struct hog {
  const char* name;
  void (*run)(const flag& stop, const std::function<void()>& busy);

  friend std::ostream& operator<<(std::ostream& out, const hog& self) { return out << self.name; }
};

void fork_until(const flag& stop, const std::function<void()>& busy) {
  for (busy(); !stop;) support::fib(10);
}

void resubmit_until(const flag& stop, const std::function<void()>& busy) {
  busy();
  if (!stop) support::submit_void([&stop] { resubmit_until(stop, [] {}); });
}

void submit_and_wait_until(const flag& stop, const std::function<void()>& busy) {
  for (busy(); !stop;) support::submit_void([] {}).get();
}

void wake_each_other_until(const flag& stop, const std::function<void()>& busy) {
  spdag::semaphore ping(0), pong(0);
  const auto play = [&](spdag::semaphore& own, spdag::semaphore& other) {
    for (other.release(); !stop; other.release()) own.acquire();
  };
  spdag::fork_join([&] { play(ping, pong); },
                   [&] {
                     busy();
                     play(pong, ping);
                   });
}

constexpr std::array<hog, 4> hogs{{{"forks", fork_until},
                                   {"resubmits", resubmit_until},
                                   {"submits_and_waits", submit_and_wait_until},
                                   {"wakes_itself", wake_each_other_until}}};

class fairness : public testing::TestWithParam<std::tuple<hog, unsigned>> {
 protected:
  /// Starts `count` hogs, and waits until each has got under way.
  void start_hogs(unsigned count) {
    for (unsigned i = 0; i < count; ++i) support::submit_to(pool, [this] { run_hog(); });
    ASSERT_TRUE(support::eventually([&] { return started == count; }));
  }

  void run_hog() {
    std::get<0>(GetParam()).run(stop, [this] { ++started; });
  }

  void TearDown() override { stop = true; }

  const unsigned workers = std::get<1>(GetParam());
  flag stop{false};
  std::atomic<unsigned> started{0};
  std::atomic<int> done{0};
  spdag::scheduler pool{workers};
};

INSTANTIATE_TEST_SUITE_P(beside, fairness, testing::Combine(testing::ValuesIn(hogs), testing::Values(1U, 2U)),
                         [](const auto& test) {
                           return std::string(std::get<0>(test.param).name) + '_' +
                                  std::to_string(std::get<1>(test.param));
                         });

// At one job for each turn, these would take minutes.
constexpr int many_jobs = support::scaled(50'000);

TEST_P(fairness, many_short_jobs_all_get_in) {
  start_hogs(6 * workers);
  for (int i = 0; i < many_jobs; ++i) support::submit_to(pool, [this] { ++done; });
  EXPECT_TRUE(support::eventually([&] { return done == many_jobs; })) << done;
}

TEST_P(fairness, so_do_those_that_the_hog_submitted_before_it_began) {
  for (unsigned i = 0; i < workers; ++i) {
    support::submit_to(pool, [this] {
      for (int job = 0; job < many_jobs; ++job) support::submit_void([this] { ++done; });
      run_hog();
    });
  }
  EXPECT_TRUE(support::eventually([&] { return done == many_jobs * static_cast<int>(workers); })) << done;
}

TEST_P(fairness, a_job_of_many_turns_ends) {
  start_hogs(2 * workers);
  const auto many_turns = [] {
    support::through::parallel_for(200, [](int) { support::compute_for(std::chrono::microseconds(100)); });
  };
  EXPECT_TRUE(support::submit_to(pool, many_turns).wait_for(support::patience));
}

TEST_P(fairness, a_job_whose_tasks_wait_for_one_another_ends) {
  start_hogs(2 * workers);
  const auto barrier = [] {
    spdag::event gate;
    std::atomic<int> arrived{0};
    support::through::finish(50, [&](int) {
      if (++arrived == 50) gate.set();
      gate.wait();
    });
  };
  EXPECT_TRUE(support::submit_to(pool, barrier).wait_for(support::patience));
}

TEST_P(fairness, a_vertex_that_a_plain_thread_makes_ready_runs) {
  spdag::dag::vertex moved;
  spdag::event has_moved;
  const spdag::future<void> job = support::submit_to(pool, [&] {
    spdag::dag::run([&](spdag::dag::vertex& root) {
      moved = std::move(root);
      has_moved.set();
    });
  });
  has_moved.wait();
  start_hogs(2 * workers);
  moved.spawn([](spdag::dag::vertex&) {}, [](spdag::dag::vertex&) {});
  EXPECT_TRUE(job.wait_for(support::patience));
}

TEST_P(fairness, jobs_that_wait_for_the_last_one_all_get_in) {
  start_hogs(workers);
  for (const bool on_a_lock : {false, true}) {
    constexpr int count = 200;
    spdag::semaphore gate(on_a_lock ? 1 : 0);
    if (on_a_lock) gate.acquire();
    std::vector<spdag::future<void>> jobs(count);
    for (spdag::future<void>& job : jobs) {
      job = support::submit_to(pool, [&] {
        gate.acquire();
        gate.release();
      });
    }
    EXPECT_TRUE(support::submit_to(pool, [&] { gate.release(); }).wait_for(support::patience));
    spdag::when_all(std::move(jobs)).get();
  }
}

TEST(fairness_within_a_job, a_woken_task_that_forks_for_ever_lets_the_one_that_it_interrupted_go_on) {
  spdag::scheduler one(1);
  spdag::event wake;
  flag stop{false};
  const auto woken = [&] {
    wake.wait();
    EXPECT_TRUE(support::eventually([&] { return support::fib(5) == 5 && stop; }));
  };
  one.run([&] {
    support::both(woken, [&] {
      wake.set();
      support::fib(5);
      stop = true;
    });
  });
}

TEST(fairness_within_a_job, tasks_that_wake_each_other_let_an_older_one_start) {
  spdag::scheduler one(1);
  flag stop{false};
  const auto deadline = std::chrono::steady_clock::now() + support::patience;
  std::thread watchdog([&] {
    static_cast<void>(support::eventually([&] { return stop.load(); }));
    stop = true;
  });
  one.run([&] { support::both([&] { wake_each_other_until(stop, [] {}); }, [&] { stop = true; }); });
  EXPECT_LT(std::chrono::steady_clock::now(), deadline);
  watchdog.join();
}

TEST(fairness_costs, a_batch_of_jobs_that_fork_is_not_all_begun_at_once) {
  spdag::scheduler one(1);
  int open = 0, most_open = 0;
  std::vector<spdag::future<void>> jobs(300);
  for (spdag::future<void>& job : jobs) {
    job = support::submit_to(one, [&] {
      most_open = std::max(most_open, ++open);
      for (int i = 0; i < 60; ++i) support::both([] { support::compute_for(std::chrono::microseconds(100)); }, [] {});
      --open;
    });
  }
  spdag::when_all(std::move(jobs)).get();
  EXPECT_LT(most_open, 40);
}

long fib_by_jobs(int n) {
  if (n < 2) return n;
  spdag::future<int> other = support::submit_int([n] { return static_cast<int>(fib_by_jobs(n - 1)); });
  return fib_by_jobs(n - 2) + other.get();
}

TEST(fairness_costs, a_recursion_through_futures_stays_mostly_depth_first) {
  spdag::scheduler one(1);
  const int n = support::sanitized ? 20 : 25;
  support::submit_to(one, [&] { EXPECT_EQ(fib_by_jobs(n), support::fib(n)); }).get();
  EXPECT_LT(one.stats().fibers_created, 2000U);
}

/// Which threads two pieces of work ran on.
struct threads_used {
  void wait() {
    waiter = std::this_thread::get_id();
    has_begun = true;
    EXPECT_TRUE(other_began.get_future().wait_for(support::patience));
  }
  void run_other() {
    other = std::this_thread::get_id();
    other_began.set_value();
  }

  std::thread::id waiter, other;
  flag has_begun{false};
  spdag::promise<void> other_began;
};

// A thread is spare a moment after its last task has ended, and nothing public says when. So a few rounds may miss.
void expect_other_threads(const std::function<void(spdag::scheduler&, threads_used&)>& round) {
  spdag::scheduler pool(2);
  int shared = 0;
  for (int i = 0; i < 40; ++i) {
    threads_used used;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    round(pool, used);
    shared += used.waiter == used.other ? 1 : 0;
  }
  EXPECT_LT(shared, 10);
}

TEST(a_thread_with_a_waiting_task, leaves_a_new_job_to_a_spare_one) {
  expect_other_threads([](spdag::scheduler& pool, threads_used& used) {
    spdag::future<void> waiter = support::submit_to(pool, [&] { used.wait(); });
    ASSERT_TRUE(support::eventually([&] { return used.has_begun.load(); }));
    support::submit_to(pool, [&] { used.run_other(); }).get();
    waiter.get();
  });
}

TEST(a_thread_with_a_waiting_task, leaves_its_own_branch_to_a_spare_one) {
  expect_other_threads([](spdag::scheduler& pool, threads_used& used) {
    support::run_in(pool, [&] { support::both([&] { used.wait(); }, [&] { used.run_other(); }); });
  });
}

}  // namespace
