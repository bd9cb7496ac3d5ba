// after, cancel_after and deadline.

#include <atomic>
#include <optional>
#include <vector>

#include "support/futures.hpp"
#include "support/nesting.hpp"
#include "support/own_process.hpp"
#include "support/platform.hpp"
#include "support/scale.hpp"
#include "support/waiting.hpp"

namespace {

using namespace std::chrono_literals;
using std::chrono::steady_clock;

SPDAG_SUITE(timers);

bool has_been_requested(const spdag::cancellation& source) {
  return !support::run_cancellable(source, [] { static_cast<void>(spdag::cancellation_requested()); });
}

SPDAG_TEST(timers, after_is_ready_no_sooner_than_asked) {
  const auto began = steady_clock::now();
  spdag::after(2ms).get();
  EXPECT_GE(steady_clock::now() - began, 2ms);
  EXPECT_TRUE(spdag::after(0s).ready());
  EXPECT_TRUE(spdag::after(-1h).ready());
  support::run_isolated([] { spdag::after(100us).get(); });
}

SPDAG_TEST(timers, cancelling_after_makes_it_ready_at_once) {
  for (const std::chrono::hours time : {1h, std::chrono::hours::max()}) {
    spdag::future<void> late = spdag::after(time);
    EXPECT_FALSE(late.wait_for(100us));
    late.cancel();
    EXPECT_TRUE(late.ready());
    EXPECT_THROW(late.get(), spdag::cancelled);
  }
}

SPDAG_TEST(timers, cancel_after_stops_a_job_that_never_frees_its_worker) {
  spdag::future<void> job =
      support::submit_void([] { EXPECT_TRUE(support::eventually(spdag::cancellation_requested)); });
  job.cancel_after(1ms);
  EXPECT_THROW(job.get(), spdag::cancelled);
}

SPDAG_TEST(timers, the_earliest_time_counts) {
  spdag::promise<int> unkept;
  spdag::future<int> reply = unkept.get_future();
  reply.cancel_after(1h);
  reply.cancel_after(1ms);
  reply.cancel_after(2h);
  EXPECT_THROW(support::then_int(std::move(reply), [](int n) { return n; }).get(), spdag::cancelled);

  spdag::future<void> soon = spdag::after(1ms), late = spdag::after(1h), now = spdag::after(1h);
  soon.cancel_after(1h);
  late.cancel_after(1ms);
  now.cancel_after(0s);
  EXPECT_TRUE(now.ready());
  EXPECT_NO_THROW(soon.get());
  EXPECT_THROW(late.get(), spdag::cancelled);

  spdag::future<int> done = support::ready_future(3);
  done.cancel_after(0s);
  EXPECT_EQ(done.get(), 3);
  EXPECT_THROW(spdag::future<int>().cancel_after(1s), std::future_error);
}

SPDAG_TEST(timers, may_expire_just_as_the_future_is_set_cancelled_or_dropped) {
  for (int round = 0; round < support::scaled(400); ++round) {
    spdag::promise<support::counted> source;
    spdag::future<support::counted> reply = source.get_future();
    spdag::future<void> alarm = spdag::after(20us);
    reply.cancel_after(20us);
    support::compute_for(round % 100 * 1us);
    reply.cancel_after(1ns * (round % 2 + round % 5 * 1000));
    source.set_value(support::counted());
    round % 2 == 0 ? alarm.cancel() : void(alarm = spdag::after(0s));
    ASSERT_TRUE(reply.wait_for(support::patience) && alarm.wait_for(support::patience));
  }
}

SPDAG_TEST(timers, a_deadline_ends_a_wait) {
  spdag::cancellation stop, at_once, never;
  const auto began = steady_clock::now();
  const spdag::deadline limit(stop, 2ms), passed(at_once, 0s), endless(never, std::chrono::hours::max());
  EXPECT_TRUE(has_been_requested(at_once));
  spdag::future<void> late = spdag::after(1h);
  EXPECT_FALSE(support::run_cancellable(stop, [&] { late.wait_interruptibly(); }));
  EXPECT_GE(steady_clock::now() - began, 2ms);
  EXPECT_FALSE(late.ready());
  EXPECT_FALSE(has_been_requested(never));
}

TEST(deadlines, make_no_request_once_destroyed) {
  std::vector<spdag::cancellation> sources(300);
  std::vector<bool> were_requested;
  for (spdag::cancellation& each : sources) {
    {
      const spdag::deadline limit(each, 20us);
      support::compute_for(were_requested.size() % 150 * 1us);
    }
    were_requested.push_back(has_been_requested(each));
  }
  // Deadlines expire in order, so all the others would have by the time that this one has.
  spdag::cancellation last;
  const spdag::deadline limit(last, 1ms);
  ASSERT_TRUE(support::eventually([&] { return has_been_requested(last); }));
  for (std::size_t i = 0; i < sources.size(); ++i) EXPECT_EQ(has_been_requested(sources[i]), were_requested[i]);
}

TEST(timer_threads, slow_code_on_one_delays_no_sleep_or_deadline_and_keeps_the_order) {
  // The cancelled when_all drops this value, on the thread that expires its timer.
  support::rendezvous entered(2), may_leave(2);
  spdag::promise<std::unique_ptr<support::on_destruction>> source;
  source.set_value(std::make_unique<support::on_destruction>([&] {
    spdag::after(1h).cancel();
    entered.arrive();
    EXPECT_TRUE(may_leave.meet());
  }));
  auto held = source.get_future();
  source = {};
  spdag::promise<void> start;
  auto both = spdag::when_all(std::move(held), start.get_future());
  both.cancel_after(100us);
  ASSERT_TRUE(entered.meet());

  std::vector<spdag::future<void>> overdue;
  overdue.push_back(spdag::after(10s));
  overdue.push_back(spdag::after(1us));
  overdue.push_back(spdag::after(2us));
  spdag::future<std::size_t> first = spdag::when_any(std::move(overdue));
  spdag::scheduler(1).run([] {
    spdag::sleep_for(100us);
    spdag::cancellation stop;
    const spdag::deadline limit(stop, 100us);
    EXPECT_FALSE(support::run_cancellable(stop, [] { spdag::sleep_for(1h); }));
  });
  may_leave.arrive();
  EXPECT_EQ(first.get(), 1U);
  EXPECT_THROW(both.get(), spdag::cancelled);
}

TEST(timer_memory, is_freed_once_the_future_is_ready_cancelled_or_dropped) {
  SPDAG_NEEDS(support::heap_in_use() > 0);
  constexpr std::size_t count = 10'000;
  std::vector<spdag::promise<int>> sources(2 * count);
  std::vector<spdag::future<int>> replies = support::futures_of(sources);
  const spdag::future<void> keeps_the_thread = spdag::after(1h);
  const std::size_t before = support::heap_in_use();
  for (std::size_t i = 0; i < replies.size(); ++i) {
    replies[i].cancel_after(1h);
    i % 2 == 0 ? sources[i].set_value(1) : replies[i].cancel();
    spdag::after(1h);
  }
  EXPECT_LT(support::heap_in_use(), before + count);
}

TEST(timer_memory, holds_no_stack) {
  spdag::scheduler pool(64);
  pool.run([] {
    std::vector<spdag::future<void>> all(static_cast<std::size_t>(support::scaled(5000)));
    std::atomic<std::size_t> rung{0};
    for (spdag::future<void>& each : all) each = spdag::after(10ms).then([&] { ++rung; });
    const std::size_t count = all.size();
    spdag::when_all(std::move(all)).get();
    EXPECT_EQ(rung, count);
  });
  EXPECT_LT(pool.stats().fibers_created, 200U);
}

TEST(pending_timers, do_not_hold_up_exit) {
  support::in_own_process([] {
    static spdag::cancellation stop;
    static const spdag::deadline limit(stop, 1h);
    for (int i = 0; i < 2000; ++i) spdag::after(i * 10us).then([] {}).cancel_after(i * 15us);
    spdag::after(1h).then([] {});
  });
}

TEST(pending_timers, can_be_cleared_and_set_in_the_child_of_a_fork) {
  if (support::sanitized) GTEST_SKIP() << "the child of a fork() may not start threads";
  spdag::cancellation stop;
  std::optional<spdag::deadline> limit(std::in_place, stop, 1h);
  spdag::future<void> first = spdag::after(1h), second = spdag::after(1h), third = spdag::after(1h);
  const pid_t child = fork();
  if (child == 0) {
    alarm(support::child_seconds);
    spdag::after(100us).get();
    limit.emplace(stop, 100us);
    first.cancel();
    second.cancel_after(100us);
    third = {};
    second.wait();
    _exit(first.ready() && support::eventually([&] { return has_been_requested(stop); }) ? 0 : 1);
  }
  EXPECT_EQ(support::outcome_of(child), 0);
  EXPECT_FALSE(first.ready() || has_been_requested(stop));
}

}  // namespace
