// Guarantee 7 across jobs, scopes and waits.
#include <atomic>
#include <chrono>

#include "support/futures.hpp"
#include "support/nesting.hpp"

namespace {

using support::failure;
using support::failure_of;
using support::task_runner;

SPDAG_SUITE(exceptions_arrive);

TEST_P(exceptions_arrive, through_nested_constructs_and_scopes_at_the_future) {
  const spdag::cancellation unused;
  support::for_each_nesting([&](const task_runner& run_tasks) {
    const auto task = [](int i) {
      if (i % 5 == 2) throw failure{i};
    };
    const auto scoped = [&] { support::run_cancellable(unused, [&] { run_tasks(20, task); }); };
    spdag::future<void> job = support::submit_to(scheduler(), [&] { support::run_isolated(scoped); });
    EXPECT_EQ(failure_of([&] { job.get(); }) % 5, 2);
    EXPECT_EQ(support::counted::live(), 0);
  });
}

SPDAG_TEST(exceptions_arrive, only_after_a_suspended_task_has_ended) {
  for (const auto run_tasks : {support::through::fork_join, support::through::finish, support::through::dag}) {
    std::atomic<int> started{0};
    spdag::event throwing;
    spdag::promise<void> never_set;
    bool ended = false;
    const auto task = [&](int) {
      if (++started == 2) {
        throwing.set();
        throw failure{1};
      }
      throwing.wait();
      ended = !never_set.get_future().wait_for(std::chrono::milliseconds(2));
    };
    EXPECT_EQ(failure_of([&] { run_tasks(2, task); }), 1);
    EXPECT_TRUE(ended);
  }
}

TEST_P(exceptions_arrive, or_are_freed_if_the_future_was_dropped) {
  {
    spdag::scheduler brief(workers());
    for (int job = 0; job < 20; ++job) support::submit_to(brief, [] { throw failure{}; });
  }
  EXPECT_EQ(support::counted::live(), 0);
}

SPDAG_TEST(exceptions_arrive, from_copying_a_callable_or_moving_a_result) {
  struct throws_when_copied {
    throws_when_copied() = default;
    throws_when_copied(const throws_when_copied& /*other*/) { throw failure{1}; }
    throws_when_copied operator()(int /*value*/ = 0) const { return {}; }
  };
  const throws_when_copied callable;
  EXPECT_EQ(failure_of([&] { spdag::submit(callable); }), 1);
  EXPECT_EQ(failure_of([&] { support::ready_future(0).then(callable); }), 1);
  EXPECT_EQ(failure_of([] { spdag::submit([] { return throws_when_copied(); }).get(); }), 1);
}

}  // namespace
