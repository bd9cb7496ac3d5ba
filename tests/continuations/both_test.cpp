// What holds for work_first and for coro alike.
#include <atomic>
#include <cfenv>
#include <mutex>
#include <numeric>
#include <vector>

#include "continuations/front_ends.hpp"
#include "profile/virtual_time.hpp"
#include "support/futures.hpp"
#include "support/nesting.hpp"
#include "support/scale.hpp"

namespace continuations {
namespace {

using support::measure;
using support::spend;
using support::work_and_span;

SPDAG_FRONT_END_SUITE(alone, one_worker);
SPDAG_FRONT_END_SUITE(stolen, with_thieves);
SPDAG_FRONT_END_SUITE(either, any_workers);

void expect_each_once(const support::task_runner& outer, const support::task_runner& inner) {
  std::vector<int> visits(40);
  outer(5, [&](int i) { inner(8, [&](int j) { ++*(visits.begin() + (8 * i + j)); }); });
  EXPECT_EQ(visits, std::vector<int>(40, 1));
}

SPDAG_TEST(alone, runs_in_serial_order) {
  std::vector<int> order;
  test.run_tasks(100, [&](int i) { order.push_back(i); });
  std::vector<int> expected(100);
  std::iota(expected.begin(), expected.end(), 0);
  EXPECT_EQ(order, expected);
}

SPDAG_TEST(stolen, the_rest_changes_threads_and_the_run_does_not) {
  const pid_t caller = thread_now();
  for (int round = 0; round < 20; ++round) {
    int from_child = 0;
    test.fork_stolen([&] { from_child = thread_now(); }, [&] { EXPECT_NE(thread_now(), caller); },
                     [&] { EXPECT_EQ(from_child, caller); });
    EXPECT_EQ(thread_now(), caller);
  }
}

SPDAG_TEST(stolen, every_construct_works_right_after_a_steal_and_after_the_join) {
  support::for_each_construct([&](const support::task_runner& construct) {
    const auto use = [&] {
      const pid_t before = thread_now();
      expect_each_once(construct, construct);
      EXPECT_EQ(thread_now(), before);
    };
    test.fork_stolen(use, use, use);
  });
}

SPDAG_TEST(stolen, asyncs_belong_to_the_finish_outside_the_run) {
  spdag::event returned;
  std::atomic<int> ended{0};
  const auto start = [&] { spdag::async([&, held = counted()] { returned.wait(), ++ended; }); };
  spdag::finish([&] {
    test.fork_stolen(start, start, start);
    returned.set();
  });
  EXPECT_EQ(ended, 3);
  EXPECT_THROW(test.fork_stolen(nothing, start), spdag::usage_error);
}

SPDAG_TEST(stolen, futures_work_right_after_a_steal) {
  const auto use = [] { EXPECT_EQ(support::submit_int([] { return 4; }).get(), 4); };
  test.fork_stolen(use, use, use);
}

SPDAG_TEST(either, a_child_and_its_continuation_can_wait_for_each_other) {
  spdag::event asked;
  spdag::promise<int> answer;
  int received = 0;
  test.fork([&] { asked.wait(), answer.set_value(5); }, [&] { asked.set(), received = answer.get_future().get(); });
  EXPECT_EQ(received, 5);
}

SPDAG_TEST(either, each_task_can_wait_for_the_next) {
  std::array<spdag::event, 31> turns;
  turns.back().set();
  test.run_tasks(30, [&](int i) {
    turns.at(static_cast<std::size_t>(i) + 1).wait();
    turns.at(static_cast<std::size_t>(i)).set();
  });
}

SPDAG_TEST(either, an_exception_from_any_part_arrives) {
  const auto fail = [] { throw failure{1}; };
  const auto unreached = [] { ADD_FAILURE() << "the join returned"; };
  EXPECT_EQ(failure_of([&] { test.fork(fail, nothing, unreached); }), 1);
  EXPECT_EQ(failure_of([&] { test.fork(nothing, fail, unreached); }), 1);
  EXPECT_EQ(failure_of([&] { test.fork(nothing, nothing, fail); }), 1);
  EXPECT_GE(failure_of([&] { test.run_tasks(500, [](int i) { throw failure{i}; }); }), 0);
}

SPDAG_TEST(stolen, an_exception_from_any_part_arrives) {
  const auto fail = [] { throw failure{1}; };
  const auto unreached = [] { ADD_FAILURE() << "the join returned"; };
  EXPECT_EQ(failure_of([&] { test.fork_stolen(fail, nothing, unreached); }), 1);
  EXPECT_EQ(failure_of([&] { test.fork_stolen(fail, fail, unreached); }), 1);
  EXPECT_EQ(failure_of([&] { test.fork_stolen(nothing, nothing, fail); }), 1);
  bool child_ended = false;
  EXPECT_EQ(failure_of([&] { test.fork_stolen([&] { child_ended = true; }, fail, unreached); }), 1);
  EXPECT_TRUE(child_ended);
}

SPDAG_TEST(stolen, a_run_keeps_the_exception_state_of_its_caller) {
  const auto run_in_handler = [&] {
    try {
      const support::on_destruction unwinding([&] {
        test.fork_stolen(nothing, nothing);
        EXPECT_EQ(std::uncaught_exceptions(), 1);
      });
      throw failure{2};
    } catch (const failure&) {
      EXPECT_EQ(failure_of([&] { test.fork_stolen([] { throw failure{3}; }, nothing); }), 3);
      throw;
    }
  };
  EXPECT_EQ(failure_of(run_in_handler), 2);
  EXPECT_EQ(std::uncaught_exceptions(), 0);
}

SPDAG_TEST(either, cancelling_stops_a_vast_tree_and_keeps_another_from_starting) {
  spdag::cancellation source;
  EXPECT_FALSE(support::run_cancellable(source, [&] { test.run_tasks(1 << 30, [&](int) { source.request(); }); }));
  EXPECT_FALSE(support::run_cancellable(source, [&] { test.run_tasks(2, [](int) { ADD_FAILURE(); }); }));
}

SPDAG_TEST(stolen, the_rest_sees_a_cancellation) {
  spdag::cancellation source;
  const auto rest = [&] {
    source.request();
    EXPECT_TRUE(spdag::cancellation_requested());
    test.run_tasks(2, [](int) { ADD_FAILURE(); });
  };
  EXPECT_FALSE(support::run_cancellable(source, [&] { test.fork_stolen(nothing, rest); }));
}

SPDAG_TEST(either, an_isolate_may_hold_an_os_lock_round_a_run) {
  std::mutex lock;
  std::atomic<int> visits{0};
  test.run_tasks(20, [&](int) {
    const std::lock_guard guard(lock);
    support::run_isolated([&] { test.run_tasks(50, [&](int) { ++visits; }); });
  });
  EXPECT_EQ(visits, 1000);
}

SPDAG_TEST(stolen, a_continuation_is_stolen_inside_an_isolate) {
  bool joined = false;
  support::run_isolated([&] { test.fork_stolen(nothing, nothing, [&] { joined = true; }); });
  EXPECT_TRUE(joined);
}

SPDAG_TEST(either, work_and_span_are_exact) {
  const auto nested = [&] {
    spend(5);
    test.run_tasks(100, [&](int i) {
      spend(i == 61 ? 1000 : 1);
      for (const front_end& inner : front_ends) inner.run_tasks(3, [](int j) { spend(j + 1); });
      support::both([] { spend(1); }, [] { spend(2); });
    });
    spend(7);
  };
  EXPECT_EQ(measure(nested), work_and_span(12 + 1099 + 1500, 12 + 1008));
}

SPDAG_TEST(stolen, work_and_span_are_exact) {
  for (const int child : {10, 30}) {
    const auto program = [&] { test.fork_stolen([&] { spend(child); }, [] { spend(20); }, [] { spend(7); }); };
    EXPECT_EQ(measure(program), work_and_span(child + 27, std::max(child, 20) + 7));
  }
  const auto failing = [&] { test.fork_stolen([] { spend(9); }, [] { spend(2), throw failure{1}; }); };
  EXPECT_EQ(measure([&] { spend(failure_of(failing)); }), work_and_span(12, 10));
}

SPDAG_TEST(either, nests_with_each_front_end_and_each_construct) {
  const auto both_ways = [&](const support::task_runner& other) {
    expect_each_once(either::run_tasks, other);
    expect_each_once(other, either::run_tasks);
  };
  for (const front_end& other : front_ends) both_ways(other.run_tasks);
  support::for_each_construct(both_ways);
}

SPDAG_TEST(stolen, a_run_inside_a_stolen_continuation_is_stolen_from_in_turn) {
  for (const front_end& inner : front_ends) {
    test.fork_stolen(nothing, [&] {
      theft steal;
      const pid_t before = thread_now();
      inner.fork([&] { steal.hold(); }, [&] { steal.release(); }, nothing);
      EXPECT_EQ(thread_now(), before);
    });
  }
}

TEST_P(stolen, every_part_rounds_as_the_caller_of_the_job_does) {
  for (const int mode : {FE_UPWARD, FE_TOWARDZERO, FE_TONEAREST}) {
    std::fesetround(mode);
    const auto check = [mode] { EXPECT_EQ(std::fegetround(), mode); };
    support::run_in(scheduler(), [&] { fork_stolen(check, check, check); });
    check();
  }
}

}  // namespace
}  // namespace continuations
