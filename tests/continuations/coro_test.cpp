#include <atomic>
#include <cstdint>
#include <memory>
#include <new>
#include <optional>
#include <set>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "continuations/front_ends.hpp"
#include "support/futures.hpp"
#include "support/scale.hpp"

namespace continuations {

/// Too long for a string's own buffer.
inline std::string long_text(char letter) { return std::string(100, letter); }

// GCC objects to an anonymous namespace's types in a coroutine of an included file, which unity builds make this.
struct refuses_results {
  refuses_results() = default;
  refuses_results(refuses_results&&) = default;
  refuses_results& operator=(refuses_results&& /*other*/) noexcept(false) { throw failure{1}; }
};

struct watched_text {
  watched_text& operator=(std::string&& late) {
    ADD_FAILURE() << "a result was assigned to a dead variable";
    text = std::move(late);
    return *this;
  }

  std::string text = long_text('a');
};

struct third_one_throws {
  third_one_throws() {
    if (++made % 3 == 0) throw failure{3};
  }

  static inline int made = 0;
  counted held;
};

namespace {

SPDAG_SUITE_AT(coroutines, any_workers);
SPDAG_SUITE_AT(lone_coroutines, one_worker);
SPDAG_SUITE_AT(stolen_coroutines, with_thieves);

coro::task<int> chain(int depth, bool forks) {
  if (depth == 0) co_return 0;
  int below = 0;
  if (forks) {
    co_await coro::fork(below, chain, depth - 1, forks);
    co_await coro::join();
  } else {
    co_await coro::call(below, chain, depth - 1, forks);
  }
  co_return below + 1;
}

coro::task<int> sum_in_one_expression(int depth) {
  if (depth == 0) co_return 1;
  int left = 0, right = 0;
  co_return (co_await coro::call(left, sum_in_one_expression, depth - 1), left) +
      (co_await coro::call(right, sum_in_one_expression, depth - 1), right);
}

SPDAG_TEST(lone_coroutines, may_call_twice_in_one_expression) { EXPECT_EQ(coro::run(sum_in_one_expression, 8), 256); }

SPDAG_TEST(coroutines, go_a_million_deep) {
  constexpr int depth = support::scaled(1'000'000);
  EXPECT_EQ(coro::run(chain, depth, false), depth);
  EXPECT_EQ(coro::run(chain, depth, true), depth);
}

coro::task<> unjoined_chain(int depth) {
  if (depth == 0) throw failure{1};
  co_await coro::fork(unjoined_chain, depth - 1);
}

SPDAG_TEST(coroutines, an_exception_climbs_a_long_chain_of_tasks_that_never_join) {
  EXPECT_EQ(failure_of([] { coro::run(unjoined_chain, support::scaled(100'000)); }), 1);
}

/// If there is a `steal`, the result is sure to be late.
template <class T>
coro::task<T> give(T value, theft* steal) {
  if (steal != nullptr) steal->hold();
  co_return value;
}

template <class Slot, class T>
coro::task<Slot> fork_into(T value, bool is_stolen) {
  theft steal;
  Slot result{};
  theft* held = is_stolen ? &steal : nullptr;
  co_await coro::fork(result, give<T>, std::move(value), held);
  steal.release();
  co_await coro::join();
  co_return result;
}

SPDAG_TEST(coroutines, results_may_be_move_only_unassignable_or_converted) {
  using owner = std::unique_ptr<int>;
  for (const bool is_stolen : {false, test.workers() > 1}) {
    EXPECT_EQ(*coro::run(fork_into<owner, owner>, std::make_unique<int>(3), is_stolen), 3);
    EXPECT_EQ(coro::run(fork_into<long, int>, 4, is_stolen), 4);
    EXPECT_EQ(coro::run(fork_into<std::optional<int>, std::optional<int>>, 5, is_stolen), 5);
    EXPECT_TRUE(coro::run(fork_into<std::optional<counted>, counted>, counted(), is_stolen).has_value());
  }
}

SPDAG_TEST(coroutines, a_throwing_assignment_of_a_result_arrives_at_the_join) {
  for (const bool is_stolen : {false, test.workers() > 1}) {
    const auto run = [&] { coro::run(fork_into<refuses_results, refuses_results>, refuses_results(), is_stolen); };
    EXPECT_EQ(failure_of(run), 1);
  }
}

coro::task<> fail_with(int id, theft* steal) {
  if (steal != nullptr) steal->hold();
  throw failure{id};
  co_return;
}

coro::task<> recover(bool is_stolen) {
  for (int round = 0; round < 6; ++round) {
    theft steal;
    theft* held = is_stolen ? &steal : nullptr;
    int caught = -1;
    try {
      co_await coro::fork(fail_with, round, held);
      steal.release();
      if (round % 2 == 0) {
        co_await coro::join();
      } else {
        co_await coro::call(fail_with, round, nullptr);
      }
    } catch (const failure& thrown) {
      caught = thrown.id;
    }
    EXPECT_EQ(caught, round);
    int depth = 0;
    co_await coro::fork(depth, chain, 20, true);
    co_await coro::join();
    EXPECT_EQ(depth, 20);
  }
}

SPDAG_TEST(coroutines, a_task_goes_on_after_a_failed_join_or_call) {
  for (const bool is_stolen : {false, test.workers() > 1}) coro::run(recover, is_stolen);
}

coro::task<std::string> late_text(theft& steal, bool& ended) {
  steal.hold();
  ended = true;
  co_return long_text('b');
}

template <class Slot>
coro::task<> abandon_child(theft& steal, bool& ended, bool throws) {
  const support::on_destruction last_local([&] { steal.release(); });
  Slot result{long_text('a')};
  co_await coro::fork(result, late_text, steal, ended);
  if (throws) throw failure{1};
}

SPDAG_TEST(stolen_coroutines, a_task_that_ends_without_a_join_waits_and_drops_the_late_result) {
  for (const auto parent : {abandon_child<std::string>, abandon_child<watched_text>}) {
    for (const bool throws : {false, true}) {
      theft steal;
      bool ended = false;
      EXPECT_EQ(failure_of([&] { coro::run(parent, steal, ended, throws); }), throws ? 1 : -1);
      EXPECT_TRUE(ended);
    }
  }
}

SPDAG_TEST(coroutines, a_task_that_is_called_directly_is_refused) {
  const action direct = [] { static_cast<void>(chain(1, false)); };
  EXPECT_THROW(direct(), spdag::usage_error);
  EXPECT_THROW(coro::run(perform, direct), spdag::usage_error);
  EXPECT_THROW(coro_fork(nothing, direct, nothing), spdag::usage_error);
}

struct alignas(256) aligned_cell {
  int value;
  counted held;
};

coro::task<> use_scratch(bool is_stolen) {
  std::array<theft, 3> steals;
  std::vector<std::span<aligned_cell>> arrays;
  for (theft& steal : steals) {
    const std::span<aligned_cell> cells = co_await coro::scratch<aligned_cell>(1 + 20 * arrays.size());
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(cells.data()) % alignof(aligned_cell), 0U);
    for (aligned_cell& each : cells) EXPECT_EQ(std::exchange(each.value, -1), 0);
    arrays.push_back(cells);
    if (is_stolen) co_await coro::fork(held_by, steal);
    steal.release();
    co_await coro::fork(cells.front().value, chain, 50, true);
    if (arrays.size() > 1) co_await coro::join();
  }
  for (const std::span<aligned_cell> cells : arrays) {
    EXPECT_EQ(cells.front().value, 50);
    for (const aligned_cell& each : cells.subspan(1)) EXPECT_EQ(each.value, -1);
  }
  const std::span<int> none = co_await coro::scratch<int>(0);
  EXPECT_TRUE(none.empty());
}

SPDAG_TEST(coroutines, scratch_is_aligned_and_zeroed_and_lasts_across_steals_and_joins) {
  for (const bool is_stolen : {false, test.workers() > 1}) coro::run(use_scratch, is_stolen);
}

template <class T>
coro::task<> ask_for_scratch(std::size_t count, bool is_stolen) {
  theft steal;
  if (is_stolen) co_await coro::fork(held_by, steal);
  steal.release();
  co_await coro::scratch<T>(count);
  ADD_FAILURE() << "the scratch was made";
}

SPDAG_TEST(coroutines, scratch_that_cannot_be_made_throws) {
  for (const bool is_stolen : {false, test.workers() > 1}) {
    EXPECT_EQ(failure_of([&] { coro::run(ask_for_scratch<third_one_throws>, 5U, is_stolen); }), 3);
    EXPECT_THROW(coro::run(ask_for_scratch<int>, SIZE_MAX, is_stolen), std::bad_alloc);
  }
}

coro::task<pid_t> visit_worker(unsigned index) {
  co_await coro::resume_on(index);
  EXPECT_EQ(coro::worker_index(), index);
  co_return thread_now();
}

/// Returns the thread of worker 0.
coro::task<pid_t> tour(unsigned workers) {
  std::vector<pid_t> called(workers);
  std::vector<pid_t> forked(workers);
  for (unsigned i = workers; i-- > 0;) co_await coro::call(called[i], visit_worker, i);
  for (unsigned i = workers; i-- > 0;) co_await coro::fork(forked[i], visit_worker, i);
  co_await coro::join();
  EXPECT_EQ(called, forked);
  EXPECT_EQ(std::set<pid_t>(called.begin(), called.end()).size(), workers);
  co_return called.front();
}

SPDAG_TEST(coroutines, resume_on_reaches_each_worker_of_a_run) {
  const pid_t caller = thread_now();
  EXPECT_EQ(coro::run(tour, test.workers()), caller);
  EXPECT_THROW(coro::run(visit_worker, test.workers()), std::invalid_argument);
}

TEST_P(coroutines, resume_on_reaches_each_worker_of_a_submitted_job) {
  EXPECT_THROW(coro::worker_index(), spdag::usage_error);
  const auto job = [&] {
    coro::run(tour, workers());
    EXPECT_THROW(coro::run(visit_worker, workers()), std::invalid_argument);
  };
  support::submit_to(scheduler(), job).get();
}

TEST_P(coroutines, resume_on_finds_the_caller_through_another_scheduler_and_is_refused_in_an_isolate) {
  spdag::scheduler other(1);
  const action last = [&] { coro::run(tour, workers()); };
  scheduler().run([&] { other.run([&] { scheduler().run(last); }); });
  if (workers() == 1) return;
  EXPECT_THROW(scheduler().run([&] { spdag::isolate(last); }), spdag::usage_error);
}

coro::task<> holding(counted /*held*/) { co_return; }

coro::task<> abandoning() {
  [[maybe_unused]] const coro::task<> made = holding(counted());
  throw failure{6};
}

coro::task<> fork_abandoning() {
  co_await coro::fork(abandoning);
  co_await coro::join();
}

SPDAG_TEST(coroutines, destroy_a_task_whose_maker_throws) {
  EXPECT_EQ(failure_of([] { coro::run(abandoning); }), 6);
  EXPECT_EQ(failure_of([] { coro::run(fork_abandoning); }), 6);
}

coro::task<int> await_value(spdag::future<int> source) { co_return co_await source; }

/// With one worker, the child is sure to be waiting when `settle` is called.
coro::task<int> await_then(spdag::future<int> source, const action& settle) {
  int result = 0;
  co_await coro::fork(result, await_value, std::move(source));
  settle();
  co_await coro::join();
  co_return result;
}

TEST_P(lone_coroutines, await_a_job_from_a_run_that_has_borrowed_the_only_thread) {
  const auto nested = [&] {
    return scheduler().run([] { return coro::run(await_value, support::submit_int([] { return 4; })); });
  };
  EXPECT_EQ(scheduler().submit(nested).get(), 4);
}

SPDAG_TEST(coroutines, await_futures_that_are_ready_failed_or_cancelled) {
  EXPECT_THROW(coro::run(await_value, spdag::future<int>()), std::future_error);
  EXPECT_EQ(coro::run(await_value, support::ready_future(1)), 1);
  EXPECT_EQ(failure_of([] { coro::run(await_value, support::failed_future(2)); }), 2);
  spdag::promise<int> never;
  spdag::future<int> withdrawn = never.get_future();
  withdrawn.cancel();
  EXPECT_THROW(coro::run(await_value, std::move(withdrawn)), spdag::cancelled);
}

SPDAG_TEST(coroutines, await_futures_that_are_settled_later) {
  EXPECT_EQ(coro::run(await_value, support::submit_int([] { return 1; })), 1);
  spdag::promise<int> kept;
  const action keep = [&] { kept.set_value(2); };
  EXPECT_EQ(coro::run(await_then, kept.get_future(), keep), 2);
  spdag::promise<int> failed;
  const action fail = [&] { failed.set_exception(std::make_exception_ptr(failure{3})); };
  EXPECT_EQ(failure_of([&] { coro::run(await_then, failed.get_future(), fail); }), 3);
}

coro::task<int> wake_then_await(spdag::promise<int>& earlier, spdag::promise<int>& own, bool suspends) {
  earlier.set_value(1);
  spdag::future<int> awaited = own.get_future();
  if (!suspends) co_return awaited.get();
  co_return co_await awaited;
}

coro::task<> relay(bool suspends) {
  std::array<spdag::promise<int>, 6> turns;
  std::array<int, 5> results{};
  for (std::size_t i = 0; i < results.size(); ++i) {
    co_await coro::fork(results.at(i), wake_then_await, turns.at(i), turns.at(i + 1), suspends);
  }
  turns.back().set_value(1);
  co_await coro::join();
  for (const int each : results) EXPECT_EQ(each, 1);
}

SPDAG_TEST(coroutines, a_child_that_waited_can_end_during_a_later_fork) {
  for (const bool suspends : {false, true}) coro::run(relay, suspends);
}

coro::task<> wait_all_at_once(std::size_t count) {
  std::vector<spdag::promise<int>> sources(count);
  std::vector<int> results(count);
  for (std::size_t i = 0; i < count; ++i) {
    spdag::future<int> awaited = sources[i].get_future();
    co_await coro::fork(results[i], await_value, std::move(awaited));
  }
  for (spdag::promise<int>& each : sources) each.set_value(7);
  co_await coro::join();
  EXPECT_EQ(results, std::vector<int>(count, 7));
}

SPDAG_TEST(lone_coroutines, fifty_thousand_wait_at_once_without_a_stack_each) {
  coro::run(wait_all_at_once, std::size_t{support::scaled(50'000)});
  EXPECT_LT(test.scheduler().stats().fibers_created, 10U);
}

}  // namespace
}  // namespace continuations
