// dag::submit.
#include <atomic>
#include <chrono>
#include <optional>
#include <stdexcept>
#include <thread>

#include "support/constructs.hpp"
#include "support/futures.hpp"
#include "support/waiting.hpp"

namespace {

using namespace std::chrono_literals;
using spdag::dag::vertex;
using support::counted;
using support::failure;

/// A submitted dag whose root has moved its vertex here.
struct parked_dag {
  parked_dag() {
    done = spdag::dag::submit([this, held = counted()](vertex& root) {
      pending.emplace(std::move(root));
      parked.set();
    });
    parked.wait();
  }

  std::optional<vertex> pending;
  spdag::event parked;
  spdag::future<void> done;
};

SPDAG_SUITE_AT(dag_submit, (std::array{1U, 3U}));

SPDAG_TEST(dag_submit, runs_the_whole_dag_on_the_current_scheduler_with_each_policy) {
  using policy = spdag::dag::incounter_policy;
  for (const policy& each :
       {policy(), policy::dynamic(1), policy::coin_only(0.5), policy::fixed(3), policy::fetch_add()}) {
    std::atomic<int> leaves{0};
    const support::indexed_task leaf = [&](int) { leaves += spdag::worker_count() == test.workers() ? 1 : 0; };
    spdag::dag::submit(support::through::dag_range{0, 500, leaf}, each).get();
    EXPECT_EQ(leaves, 500);
  }
}

SPDAG_TEST(dag_submit, ends_when_another_thread_signals_a_moved_vertex) {
  parked_dag dag;
  EXPECT_FALSE(dag.done.wait_for(2ms));
  std::thread io([&] { dag.pending->signal(); });
  EXPECT_NO_THROW(dag.done.get());
  io.join();
}

TEST_P(dag_submit, goes_on_in_its_own_scheduler_when_a_plain_thread_extends_it) {
  std::optional<parked_dag> dag;
  support::run_in(scheduler(), [&] { dag.emplace(); });
  unsigned seen = 0;
  dag->pending->chain([](vertex&) {}, [&](vertex&) { seen = spdag::worker_count(); });
  dag->done.get();
  EXPECT_EQ(seen, workers());
}

SPDAG_TEST(dag_submit, reports_a_throw_a_failed_vertex_and_a_dropped_one) {
  const support::indexed_task thrower = [](int) { throw failure{1}; };
  EXPECT_EQ(support::failure_of([&] { spdag::dag::submit(support::through::dag_range{0, 50, thrower}).get(); }), 1);

  parked_dag failed;
  failed.pending->fail(std::make_exception_ptr(std::range_error("failed")));
  EXPECT_THROW(failed.done.get(), std::range_error);

  parked_dag dropped;
  dropped.pending.reset();
  EXPECT_THROW(dropped.done.get(), spdag::usage_error);
}

SPDAG_TEST(dag_submit, once_cancelled_waits_for_a_moved_vertex_and_starts_no_more_bodies) {
  parked_dag dag;
  dag.done.cancel();
  EXPECT_FALSE(dag.done.wait_for(2ms));
  const auto skipped = [](vertex&) { ADD_FAILURE() << "a body started after the cancel"; };
  dag.pending->spawn(skipped, skipped);
  EXPECT_THROW(dag.done.get(), spdag::cancelled);
}

SPDAG_TEST(dag_submit, its_bodies_have_no_finish) {
  spdag::finish(
      [] { EXPECT_THROW(spdag::dag::submit([](vertex&) { spdag::async([] {}); }).get(), spdag::usage_error); });
}

TEST_P(dag_submit, is_awaited_by_the_schedulers_destructor) {
  std::optional<spdag::scheduler> brief(workers());
  std::optional<parked_dag> dag;
  support::run_in(*brief, [&] { dag.emplace(); });
  std::atomic<bool> destroyed{false};
  std::thread owner([&] {
    brief.reset();
    destroyed = true;
  });
  EXPECT_TRUE(support::stays_false([&] { return destroyed.load(); }));
  dag->pending->signal();
  owner.join();
  EXPECT_TRUE(dag->done.ready());
}

}  // namespace
