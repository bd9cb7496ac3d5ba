// submit, and the future that it returns.
#include <atomic>
#include <chrono>
#include <memory>
#include <string>
#include <thread>
#include <type_traits>
#include <vector>

#include "support/futures.hpp"
#include "support/nesting.hpp"
#include "support/workloads.hpp"

namespace {

using namespace std::chrono_literals;
using support::counted;
using support::eventually;
using support::failure;
using support::submit_int;
using support::submit_void;

static_assert(!std::is_copy_constructible_v<spdag::future<int>> && !std::is_copy_assignable_v<spdag::future<int>>);
static_assert(std::is_nothrow_move_constructible_v<spdag::future<int>>);

SPDAG_SUITE_AT(submit, (std::array{1U, 3U}));

SPDAG_TEST(submit, takes_move_only_callables_and_gives_decayed_results) {
  EXPECT_EQ(*spdag::submit([owned = std::make_unique<int>(4)]() mutable { return std::move(owned); }).get(), 4);
  std::string text = "kept";
  spdag::future<std::string> copy = spdag::submit([&]() -> std::string& { return text; });
  EXPECT_EQ(copy.get(), "kept");
  EXPECT_EQ(text, "kept");
}

SPDAG_TEST(submit, copies_an_lvalue_callable) {
  auto count = [calls = 0]() mutable { return ++calls; };
  EXPECT_EQ(spdag::submit(count).get(), 1);
  EXPECT_EQ(count(), 1);
}

SPDAG_TEST(submit, returns_at_once_and_runs_with_nobody_waiting) {
  support::rendezvous returned(2);
  spdag::future<void> job = submit_void([&] { EXPECT_TRUE(returned.meet()); });
  EXPECT_FALSE(job.ready());
  EXPECT_TRUE(returned.meet());
  EXPECT_TRUE(eventually([&] { return job.ready(); }));
}

SPDAG_TEST(submit, uses_the_current_scheduler_unless_given_one) {
  spdag::scheduler other(5);
  const auto count = [] { return static_cast<int>(spdag::worker_count()); };
  EXPECT_EQ(submit_int(count).get(), static_cast<int>(test.workers()));
  support::submit_to(other, [&] { EXPECT_EQ(submit_int(count).get(), 5); }).get();
  std::thread([&] {
    EXPECT_EQ(submit_int(count).get(), static_cast<int>(spdag::default_scheduler().workers()));
  }).join();
}

TEST(submit_from_outside, jobs_that_wait_outlive_their_neighbours_and_those_neighbours_scheduler) {
  spdag::scheduler lasting(2);
  spdag::event gate;
  std::vector<spdag::future<int>> waiting, brief;
  {
    spdag::scheduler passing(1);
    for (int i = 0; i < 2000; ++i) {
      brief.push_back(passing.submit([i] { return i; }));
      if (i % 100 == 0) waiting.push_back(lasting.submit([i, &gate] { return gate.wait(), i; }));
    }
  }
  gate.set();
  for (std::size_t i = 0; i < brief.size(); ++i) EXPECT_EQ(brief[i].get(), static_cast<int>(i));
  for (std::size_t i = 0; i < waiting.size(); ++i) EXPECT_EQ(waiting[i].get(), static_cast<int>(100 * i));
}

SPDAG_TEST(submit, is_outside_the_enclosing_finish) {
  spdag::event finished;
  spdag::future<void> job;
  spdag::finish([&] {
    job = submit_void([&] {
      finished.wait();
      spdag::async([] {});
    });
  });
  finished.set();
  EXPECT_THROW(job.get(), spdag::usage_error);
}

int fib_by_futures(int n) {
  if (n < 2) return n;
  spdag::future<int> first = submit_int([n] { return fib_by_futures(n - 1); });
  spdag::future<int> second = submit_int([n] { return fib_by_futures(n - 2); });
  return first.get() + second.get();
}

SPDAG_TEST(submit, nests_in_submitted_jobs) { EXPECT_EQ(fib_by_futures(14), 377); }

TEST_P(submit, has_as_many_threads_as_workers_besides_a_caller) {
  support::rendezvous everyone(workers() + 1);
  std::vector<spdag::future<void>> jobs(workers());
  for (auto& job : jobs) job = support::submit_to(scheduler(), [&] { EXPECT_TRUE(everyone.meet()); });
  support::run_in(scheduler(), [&] { EXPECT_TRUE(everyone.meet()); });
  for (auto& job : jobs) job.get();
}

TEST_P(submit, runs_no_more_jobs_at_once_than_there_are_workers) {
  std::atomic<unsigned> started{0};
  support::rendezvous released(1);
  std::vector<spdag::future<void>> jobs(workers() + 1);
  for (auto& job : jobs) {
    job = support::submit_to(scheduler(), [&] {
      ++started;
      EXPECT_TRUE(released.wait());
    });
  }
  EXPECT_TRUE(eventually([&] { return started >= workers(); }));
  EXPECT_TRUE(support::stays_false([&] { return started > workers(); }));
  released.arrive();
  for (auto& job : jobs) job.get();
}

TEST_P(submit, is_awaited_by_the_schedulers_destructor_with_the_jobs_that_it_submits) {
  std::atomic<int> ended{0};
  spdag::future<void> survivor;
  const std::function<void(int)> relay = [&](int left) {
    support::fib(8);
    if (left > 0) submit_void([&, left] { relay(left - 1); });
    ++ended;
  };
  {
    spdag::scheduler brief(workers());
    survivor = support::submit_to(brief, [&] { relay(99); });
  }
  EXPECT_EQ(ended, 100);
  EXPECT_TRUE(survivor.ready());
}

SPDAG_SUITE_AT(future, (std::array{1U, 3U}));

SPDAG_TEST(future, get_consumes_it_and_wait_does_not) {
  spdag::future<int> answer = submit_int([] { return 42; });
  answer.wait();
  answer.wait();
  EXPECT_TRUE(answer.ready());
  EXPECT_EQ(answer.get(), 42);
  EXPECT_TRUE(support::throws_code(std::future_errc::no_state, [&] { answer.get(); }));

  answer = submit_int([]() -> int { throw failure{3}; });
  answer.wait();
  EXPECT_EQ(support::failure_of([&] { answer.get(); }), 3);
  EXPECT_TRUE(support::throws_code(std::future_errc::no_state, [&] { answer.get(); }));
}

TEST(empty_future, refuses_every_operation) {
  spdag::future<int> empty;
  const auto refused = [](const std::function<void()>& use) {
    return support::throws_code(std::future_errc::no_state, use);
  };
  EXPECT_TRUE(refused([&] { empty.wait(); }));
  EXPECT_TRUE(refused([&] { empty.wait_for(1ms); }));
  EXPECT_TRUE(refused([&] { empty.ready(); }));
  EXPECT_TRUE(refused([&] { empty.cancel(); }));
  EXPECT_TRUE(refused([] { support::then_int({}, [](int n) { return n; }); }));
  EXPECT_TRUE(refused([] { spdag::when_all(std::vector<spdag::future<int>>(1)); }));
}

TEST_P(future, destroying_it_neither_waits_nor_cancels) {
  support::rendezvous dropped(2);
  std::atomic<long> result{0};
  {
    spdag::scheduler brief(workers());
    support::submit_to(brief, [&] {
      EXPECT_TRUE(dropped.meet());
      result = support::fib(12);
    });
    EXPECT_TRUE(dropped.meet());
  }
  EXPECT_EQ(result, 144);
}

SPDAG_TEST(future, is_ready_only_once_the_callable_is_destroyed) {
  for (const bool cancel : {false, true}) {
    support::rendezvous submitted(1);
    support::rendezvous dying(1);
    support::rendezvous observed(1);
    auto capture = std::make_unique<support::on_destruction>([&] {
      dying.arrive();
      EXPECT_TRUE(observed.wait());
    });
    spdag::future<void> job = spdag::submit([&, held = std::move(capture)] { EXPECT_TRUE(submitted.wait()); });
    if (cancel) job.cancel();
    submitted.arrive();
    EXPECT_TRUE(dying.wait());
    EXPECT_FALSE(job.wait_for(2ms));
    observed.arrive();
    job.wait();
  }
}

SPDAG_TEST(future, its_callables_destructor_may_use_constructs) {
  long result = 0;
  auto capture = std::make_shared<support::on_destruction>([&] { result = support::fib(12); });
  spdag::submit([held = std::move(capture)] {}).get();
  EXPECT_EQ(result, 144);
}

void expect_timed_waits() {
  spdag::promise<int> source;
  const spdag::future<int> pending = source.get_future();
  EXPECT_FALSE(pending.wait_for(0s));
  EXPECT_FALSE(pending.wait_for(std::chrono::hours::min()));
  const auto start = std::chrono::steady_clock::now();
  EXPECT_FALSE(pending.wait_for(std::chrono::duration<double>(0.003)));
  EXPECT_GE(std::chrono::steady_clock::now() - start, 3ms);
  source.set_value(1);
  EXPECT_TRUE(pending.wait_for(0s));

  const auto slow = [] { return submit_int([] { return static_cast<int>(support::fib(18)); }); };
  EXPECT_TRUE(slow().wait_for(1h));
  EXPECT_TRUE(slow().wait_for(std::chrono::hours::max()));
  EXPECT_TRUE(slow().wait_for(std::chrono::nanoseconds::max()));
}

SPDAG_TEST(future, wait_for_takes_any_duration_in_a_task_or_a_thread) {
  expect_timed_waits();
  std::thread(expect_timed_waits).join();
}

SPDAG_TEST(future, a_short_time_out_is_not_held_up_by_a_long_one) {
  spdag::promise<void> source;
  const spdag::future<void> pending = source.get_future();
  support::both([&] { EXPECT_TRUE(pending.wait_for(1h)); },
                [&] {
                  EXPECT_FALSE(pending.wait_for(1ms));
                  source.set_value();
                });
}

SPDAG_TEST(future, time_outs_may_race_with_the_result) {
  support::through::finish(100, [](int i) {
    spdag::future<int> job = submit_int([i] {
      support::fib(i % 10);
      return i;
    });
    while (!job.wait_for(std::chrono::microseconds(1 + i))) {
    }
    EXPECT_TRUE(job.ready());
    EXPECT_EQ(job.get(), i);
  });
}

SPDAG_TEST(future, cancel_does_nothing_once_it_is_ready) {
  spdag::future<int> value = submit_int([] { return 1; });
  value.wait();
  value.cancel();
  EXPECT_EQ(value.get(), 1);
  spdag::future<int> error = support::failed_future(2);
  error.cancel();
  EXPECT_EQ(support::failure_of([&] { error.get(); }), 2);
}

SPDAG_TEST(future, cancel_does_not_ready_it_before_its_job_ends) {
  spdag::event started;
  spdag::event released;
  spdag::future<int> job = submit_int([&, held = counted()] {
    started.set();
    released.wait();
    EXPECT_TRUE(spdag::cancellation_requested());
    return 1;
  });
  started.wait();
  job.cancel();
  job.cancel();
  EXPECT_FALSE(job.wait_for(2ms));
  released.set();
  EXPECT_THROW(job.get(), spdag::cancelled);
}

TEST(queued_future, cancel_destroys_the_callable_unrun) {
  spdag::scheduler one(1);
  support::rendezvous occupied(1);
  support::rendezvous released(1);
  spdag::future<void> blocker = support::submit_to(one, [&] {
    occupied.arrive();
    EXPECT_TRUE(released.wait());
  });
  EXPECT_TRUE(occupied.wait());
  const long before = counted::live();
  spdag::future<void> queued = support::submit_to(one, [held = counted()] { ADD_FAILURE() << "it ran"; });
  queued.cancel();
  released.arrive();
  queued.wait();
  EXPECT_EQ(counted::live(), before);
  EXPECT_THROW(queued.get(), spdag::cancelled);
  blocker.get();
}

}  // namespace
