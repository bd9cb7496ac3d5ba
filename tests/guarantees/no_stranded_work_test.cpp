// Guarantee 2 for woken tasks, submitted jobs and scopes.
#include "support/futures.hpp"
#include "support/nesting.hpp"
#include "support/workloads.hpp"

namespace {

using support::task_runner;

SPDAG_SUITE_AT(no_stranded_work, support::plural_worker_counts);

TEST_P(no_stranded_work, in_a_submitted_job_an_isolate_or_a_cancellable) {
  support::for_each_construct([&](const task_runner& run_tasks) {
    const auto needs_every_worker = [&] {
      support::rendezvous everyone(workers());
      run_tasks(static_cast<int>(workers()), [&](int) { EXPECT_TRUE(everyone.meet()); });
    };
    support::submit_to(scheduler(), [&] {
      needs_every_worker();
      support::run_isolated(needs_every_worker);
      support::run_cancellable(spdag::cancellation(), needs_every_worker);
    }).get();
  });
}

SPDAG_TEST(no_stranded_work, forked_before_its_owner_blocks_in_an_isolate_or_another_scheduler) {
  spdag::scheduler other(1);
  for (const bool isolated : {true, false}) {
    support::rendezvous pair(2);
    const auto meet = [&] { EXPECT_TRUE(pair.meet()); };
    support::both([&] { isolated ? support::run_isolated(meet) : support::run_in(other, meet); }, meet);
  }
}

TEST_P(no_stranded_work, submitted_by_a_job_that_then_blocks) {
  support::submit_to(scheduler(), [] {
    support::rendezvous pair(2);
    spdag::future<void> other = support::submit_void([&] { EXPECT_TRUE(pair.meet()); });
    EXPECT_TRUE(pair.meet());
    other.get();
  }).get();
}

TEST(no_stranded_work_on_one_worker, a_woken_task_resumes_at_the_next_fork) {
  spdag::scheduler one(1);
  support::for_each_construct([&](const task_runner& run_tasks) {
    spdag::event wake;
    bool resumed = false;
    const auto sleeper = [&] {
      wake.wait();
      resumed = true;
    };
    const auto waker = [&] {
      wake.set();
      run_tasks(4, [](int) {});
      EXPECT_TRUE(resumed);
    };
    support::run_in(one, [&] { support::both(sleeper, waker); });
  });
}

}  // namespace
