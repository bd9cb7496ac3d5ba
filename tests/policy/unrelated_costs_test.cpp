// What an operation costs must not depend on things that it has nothing to do with. These tests count steps where they
// can. Where they cannot, a cost that did grow would take them far past their time limit.
#include <atomic>
#include <thread>
#include <vector>

#include "scheduler/scheduler_state.hpp"
#include "support/futures.hpp"
#include "support/nesting.hpp"
#include "support/scale.hpp"
#include "support/workloads.hpp"

namespace {

namespace detail = spdag::detail;

/// As much of a task and a scope as a public list needs. It counts the scopes that a search looks at.
struct listed_scope;
struct listed_task {
  static constexpr detail::task_type branch{detail::task_kind::branch, nullptr};

  const detail::task_type* type = &branch;
  listed_task *older = nullptr, *newer = nullptr;
  listed_scope* home = nullptr;
};

struct listed_scope : detail::listed_tasks<listed_task> {
  using job_type = int;
  using taken = listed_task*;

  bool has_caller() const { return is_called; }
  bool is_within(const int* bound) const { return ++looks, bound == job; }
  static listed_task* hand_out(listed_task& entry) { return &entry; }

  static inline int looks = 0;
  const int* job = nullptr;
  bool is_called = false;
};

TEST(unrelated_costs, a_caller_passes_over_submitted_jobs_and_over_another_callers_tasks_in_one_step) {
  const int own_job = 0, other_job = 0;
  std::vector<listed_scope> scopes(1002);
  std::vector<listed_task> tasks(2001);
  listed_scope &other = scopes[1000], &own = scopes[1001];
  other.job = &other_job;
  own.job = &own_job;
  other.is_called = own.is_called = true;
  detail::public_list<listed_scope> list;
  for (std::size_t i = 0; i < 2000; ++i) list.add(tasks[i], i < 1000 ? scopes[i] : other);
  list.add(tasks.back(), own);
  EXPECT_EQ(list.take(detail::list_end::oldest, &own_job, [](const listed_scope&) { return detail::selection::take; }),
            &tasks.back());
  EXPECT_EQ(listed_scope::looks, 2);
}

TEST(unrelated_costs, polling_and_forking_do_not_slow_down_with_the_depth_of_cancellation_scopes) {
  constexpr int depth = support::scaled(100'000), polls = support::scaled(2'000'000);
  for (const bool is_requested : {false, true}) {
    spdag::cancellation outermost;
    const spdag::cancellation unused;
    int seen = 0;
    const std::function<void(int)> nest = [&](int left) {
      if (left > 0) return void(support::run_cancellable(unused, [&] { nest(left - 1); }));
      for (int i = 0; i < polls / 100; ++i) support::run_cancellable(unused, [] { support::fib(2); });
      if (is_requested) outermost.request();
      for (int i = 0; i < polls; ++i) seen += spdag::cancellation_requested() ? 1 : 0;
    };
    EXPECT_EQ(support::run_cancellable(outermost, [&] { nest(depth); }), !is_requested);
    EXPECT_EQ(seen, is_requested ? polls : 0);
  }
}

std::size_t workers_that_a_search_visits() {
  std::size_t count = 0;
  detail::running_scheduler()->workers.for_each([&](const detail::worker&) { ++count; });
  return count;
}

TEST(unrelated_costs, callers_that_have_left_and_stand_ins_that_rest_are_not_visited) {
  constexpr int burst = 150;
  spdag::scheduler pool(2);
  spdag::event go;
  std::atomic<int> inside{0};
  const auto wait_in_a_run = [&] {
    support::run_in(pool, [&] {
      if (++inside == 2 * burst) {
        EXPECT_GE(workers_that_a_search_visits(), 2U * burst);
        go.set();
      }
      go.wait();
    });
  };
  std::vector<std::thread> callers;
  std::vector<spdag::future<void>> jobs;
  for (int i = 0; i < burst; ++i) {
    callers.emplace_back(wait_in_a_run);
    jobs.push_back(support::submit_to(pool, wait_in_a_run));
  }
  for (std::thread& each : callers) each.join();
  spdag::when_all(std::move(jobs)).get();
  // A stand-in that is asleep goes to rest when it is next woken, so there has to be some work.
  EXPECT_TRUE(support::eventually(
      [&] { return pool.run([] { return support::fib(10), workers_that_a_search_visits(); }) <= 3; }));
}

}  // namespace
