// These count units of work and the order of starts, and not time, so a slow machine cannot fail them.
#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "scheduler/precedence.hpp"
#include "support/errors.hpp"
#include "support/nesting.hpp"
#include "support/waiting.hpp"

namespace {

using namespace std::chrono_literals;
using spdag::priority;

/// Holds a scheduler's only thread until it is destroyed, so that jobs queue up.
class held_thread {
 public:
  explicit held_thread(spdag::scheduler& pool)
      : job_(pool.submit([this] { EXPECT_TRUE(held_.meet() && freed_.meet()); })) {
    EXPECT_TRUE(held_.meet());
  }
  ~held_thread() {
    freed_.arrive();
    job_.wait();
  }

 private:
  support::rendezvous held_{2}, freed_{2};
  spdag::future<void> job_;
};

TEST(priorities, start_queued_jobs_highest_first_and_each_in_order) {
  std::string order;
  {
    spdag::scheduler pool(1);
    const held_thread held(pool);
    const auto note = [&](char name) { order += name; };
    for (const char name : {'e', 'f'}) pool.submit(priority::low, note, name);
    for (const char name : {'c', 'd'}) pool.submit(note, name);
    for (const char name : {'a', 'b'}) pool.submit(priority::high, note, name);
  }
  EXPECT_EQ(order, "abcdef");
}

TEST(priorities, pass_to_then_and_submit_unless_another_is_given) {
  std::string order;
  spdag::scheduler pool(1);
  const auto note = [&](char name) { order += name; };
  const auto parent = [&] {
    std::vector<spdag::future<void>> jobs;
    spdag::promise<char> ready;
    jobs.push_back(spdag::submit(priority::normal, note, 'n'));
    jobs.push_back(spdag::isolate([&] { return spdag::submit(note, 'h'); }));
    jobs.push_back(ready.get_future().then(note));
    ready.set_value('h');
    jobs.push_back(spdag::submit(priority::low, note, 'l'));
    return spdag::when_all(std::move(jobs));
  };
  pool.submit(priority::high, parent).get().get();
  EXPECT_EQ(order, "hhnl");
}

spdag::future<void> count_for_ever(spdag::scheduler& pool, priority level, std::atomic<long>& done) {
  return pool.submit(level,
                     [&done] { spdag::parallel_for(0L, 1L << 40, [&](long) { support::compute_for(10us), ++done; }); });
}

SPDAG_SUITE(priorities_on);

TEST_P(priorities_on, no_level_is_stopped_by_endless_higher_ones) {
  std::array<std::atomic<long>, 3> done{};
  std::vector<spdag::future<void>> jobs;
  for (const priority level : {priority::high, priority::normal, priority::low})
    jobs.push_back(count_for_ever(scheduler(), level, done.at(static_cast<std::size_t>(level))));
  for (std::atomic<long>& each : done) EXPECT_TRUE(support::eventually([&, goal = each + 500] { return each > goal; }));
  spdag::future<void> all = spdag::when_all(std::move(jobs));
  all.cancel();
  all.wait();
}

TEST_P(priorities_on, a_high_job_draws_in_the_threads_of_a_lower_one) {
  std::atomic<long> done{0};
  auto batch = count_for_ever(scheduler(), priority::normal, done);
  EXPECT_TRUE(support::eventually([&] { return done > 1000; }));
  support::rendezvous all(workers());
  const auto meet = [&] {
    support::through::fork_join(static_cast<int>(workers()), [&](int) { EXPECT_TRUE(all.meet()); });
  };
  scheduler().submit(priority::high, meet).get();
  batch.cancel();
  batch.wait();
}

TEST_P(priorities_on, tasks_of_all_levels_wake_one_another) {
  spdag::mutex lock;
  long total = 0;
  std::vector<spdag::future<void>> jobs;
  for (int job = 0; job < 30; ++job) {
    jobs.push_back(scheduler().submit(static_cast<priority>(job % 3), [&] {
      support::through::finish(20, [&](int i) {
        const std::lock_guard guard(lock);
        total += spdag::submit(static_cast<priority>(i % 3), [] { return spdag::yield(), 1; }).get();
      });
    }));
  }
  spdag::when_all(std::move(jobs)).get();
  EXPECT_EQ(total, 600);
}

TEST(priorities, find_a_low_task_under_many_normal_ones) {
  std::atomic<bool> has_run{false};
  const std::function<void()> chain = [&] {
    if (!has_run) spdag::submit(chain);
  };
  spdag::scheduler pool(1);
  pool.submit(priority::low, [&] {
    auto child = spdag::submit([&] { has_run = true; });
    spdag::submit(priority::normal, [&] {
      for (int started = 0; started < 100; ++started) spdag::submit(chain);
    });
    child.get();
  });
  EXPECT_TRUE(support::eventually([&] { return has_run.load(); }));
  has_run = true;
}

TEST(priorities, give_each_lower_level_one_turn_in_sixteen) {
  spdag::detail::precedence levels;
  std::array<int, 3> turns{};
  for (int turn = 0; turn < 1600; ++turn) {
    const priority winner = levels.order().front();
    levels.note_offer(winner);
    levels.end_turn(winner);
    ++turns.at(static_cast<std::size_t>(winner));
  }
  EXPECT_NEAR(turns[0], 100, 10);
  EXPECT_NEAR(turns[1], 100, 10);
}

TEST(priorities, are_checked) {
  // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange)
  const auto submit_bad = [] { spdag::submit(static_cast<priority>(3), [] {}); };
  EXPECT_TRUE(support::throws_naming<std::invalid_argument>("priority", submit_bad));
}

TEST(submit_with_arguments, moves_copies_of_them_into_the_call) {
  std::string text = "ab";
  const auto append = [](std::string& to, std::unique_ptr<char> more) { to += *more; };
  spdag::submit(append, std::ref(text), std::make_unique<char>('c')).get();
  EXPECT_EQ(spdag::submit(priority::low, &std::string::size, text).get(), 3U);
  EXPECT_EQ(spdag::submit([](std::string&& own) { return std::move(own); }, text).get(), text);
}

}  // namespace
