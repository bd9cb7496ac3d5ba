
#include "profile/virtual_time.hpp"
#include "support/constructs.hpp"
#include "support/errors.hpp"
#include "support/platform.hpp"
#include "support/scale.hpp"
#include "support/waiting.hpp"

namespace {

using spdag::dag::vertex;
using support::measure;
using support::spend;
using support::work_and_span;

SPDAG_SUITE(work_and_span_of);
SPDAG_CONSTRUCT_SUITE(recorded, support::worker_counts);
SPDAG_CONSTRUCT_SUITE(recorded_with_thieves, support::plural_worker_counts);

SPDAG_TEST(recorded, tasks_are_all_parallel_however_lazily_they_ran) {
  const auto nested = [&] {
    spend(5);
    test.run_tasks(100, [&](int i) {
      spend(i == 61 ? 1000 : 1);
      test.run_tasks(3, [](int j) { spend(j + 1); });
    });
    spend(7);
  };
  EXPECT_EQ(measure(nested), work_and_span(12 + 1099 + 600, 12 + 1003));
}

SPDAG_TEST(recorded, failures_pass_through_or_are_measured) {
  const auto failing = [&] { test.run_tasks(50, [](int) { throw support::failure{1}; }); };
  EXPECT_EQ(support::failure_of([&] { spdag::record(failing); }), 1);
  EXPECT_EQ(measure([&] { spend(support::failure_of(failing)); }), work_and_span(1, 1));
}

SPDAG_TEST(recorded_with_thieves, work_is_still_seized_from_a_blocked_owner) {
  support::rendezvous both(2);
  const auto meet = [&](int) {
    EXPECT_TRUE(both.meet());
    spend(9);
  };
  EXPECT_EQ(measure([&] { test.run_tasks(2, meet); }), work_and_span(18, 9));
}

void tree(int depth) {
  spend(1);
  if (depth > 0) spdag::fork_join([=] { tree(depth - 1); }, [=] { tree(depth - 1); });
}

SPDAG_TEST(work_and_span_of, a_tree_far_larger_than_its_picture) {
  EXPECT_EQ(measure([] { tree(14); }), work_and_span((1 << 15) - 1, 15));
}

SPDAG_TEST(work_and_span_of, asyncs_that_outlive_a_fork_or_a_pool) {
  const auto program = [] {
    spdag::finish([] {
      spdag::fork_join([] { spend(10), spdag::async([] { spend(100); }); }, [] { spend(20); });
      spdag::execute_tasks([](auto&, int) { spend(1), spdag::async([] { spend(95); }); }, 0);
      spend(30);
    });
    spend(2);
  };
  EXPECT_EQ(measure(program), work_and_span(258, 118));
}

SPDAG_TEST(work_and_span_of, a_long_loop_in_pieces_that_depend_on_its_length) {
  const auto loop = [] { spdag::parallel_for(0, 4 * 16'384, [](int) { spend(1); }); };
  EXPECT_EQ(measure(loop), work_and_span(4 * 16'384, 4));
}

SPDAG_TEST(work_and_span_of, a_chain_of_pool_tasks) {
  const auto step = [](auto& pool, int left) {
    spend(3);
    if (left > 0) pool.enq(left - 1);
    spend(1);
  };
  EXPECT_EQ(measure([&] { spdag::execute_tasks(step, 1999); }), work_and_span(8000, 6001));
}

SPDAG_TEST(work_and_span_of, chained_vertices_and_one_that_a_plain_thread_ends) {
  const auto program = [] {
    std::thread outsider;
    spdag::dag::run([&](vertex& root) {
      spend(1);
      const auto away = [&](vertex& own) {
        spend(40);
        own.spawn(
            [](vertex&) {},
            [&](vertex& last) { outsider = std::thread([moved = std::move(last)]() mutable { moved.signal(); }); });
      };
      root.chain([&, away](vertex& first) { first.spawn([](vertex&) { spend(20); }, away); },
                 [](vertex&) { spend(5); });
    });
    outsider.join();
  };
  EXPECT_EQ(measure(program), work_and_span(66, 46));
}

SPDAG_TEST(work_and_span_of, a_dag_inside_a_body_and_a_record_that_throws) {
  const auto inner = [](vertex&) { spdag::dag::run([](vertex&) { spend(100); }); };
  EXPECT_EQ(measure([&] { spdag::dag::run([&](vertex& root) { root.chain(inner, [](vertex&) { spend(5); }); }); }),
            work_and_span(105, 105));
  EXPECT_EQ(measure([] { support::failure_of([] { measure([] { spend(9), throw support::failure{}; }); }); }),
            work_and_span(9, 9));
}

SPDAG_TEST(work_and_span_of, a_scan_whose_carries_are_serial) {
  std::vector<int> ones(160, 1);
  const auto add = [](int a, int b) { return spend(1), a + b; };
  // Ten blocks of 16: sums of all but the last, eight carries, and then each block from its carry.
  EXPECT_EQ(measure([&] { spdag::parallel_inclusive_scan(ones.begin(), ones.end(), ones.begin(), add); }),
            work_and_span(9 * 15 + 8 + 159, 15 + 8 + 16));
}

SPDAG_TEST(work_and_span_of, a_graph_that_is_not_series_parallel) {
  spdag::graph g;
  const auto costing = [&](int cost) { return g.add([cost] { spend(cost); }); };
  const auto a = costing(10), b = costing(1), c = costing(2), d = costing(20);
  a.precede(c);
  b.precede(c, d);
  EXPECT_EQ(measure([&] { g.run(), g.run(); }), work_and_span(66, 42));
}

SPDAG_TEST(work_and_span_of, futures_whose_waits_take_no_time) {
  const auto program = [] {
    spdag::promise<void> later;
    std::vector<spdag::future<void>> parts;
    parts.push_back(later.get_future());
    parts.push_back(spdag::submit([] { spend(100); }).then([] { spend(10); }));
    parts.push_back(
        spdag::dag::submit([](vertex& v) { v.spawn([](vertex&) { spend(30); }, [](vertex&) { spend(40); }); }));
    spend(50);
    later.set_value();
    spdag::when_all(std::move(parts)).get();
    spend(1);
  };
  EXPECT_EQ(measure(program), work_and_span(231, 111));
}

SPDAG_TEST(work_and_span_of, what_runs_in_an_isolate_another_scheduler_or_another_record) {
  spdag::scheduler other(2);
  const auto program = [&] {
    spdag::isolate([] { tree(1); });
    other.run([] { tree(2); });
    EXPECT_EQ(measure([] { tree(3); }), work_and_span(15, 4));
  };
  EXPECT_EQ(measure(program), work_and_span(25, 9));
}

SPDAG_TEST(work_and_span_of, recordings_side_by_side_or_outlived_by_their_jobs) {
  spdag::event ended;
  spdag::future<void> late;
  spdag::parallel_for(0, 8, [](int depth) { EXPECT_EQ(measure([=] { tree(depth); }).second, depth + 1); });
  EXPECT_EQ(measure([&] { late = spdag::submit([&] { ended.wait(), tree(5); }); }), work_and_span(0, 0));
  ended.set();
  late.get();
}

TEST(recordings, need_no_memory_for_a_flat_loop_of_asyncs) {
  SPDAG_NEEDS(support::heap_in_use() > 0);
  const std::size_t before = support::heap_in_use();
  spdag::scheduler(1).run([&] {
    spdag::record([&] {
      spdag::finish([&] {
        for (int i = 0; i < 500'000; ++i) spdag::async([] {});
        EXPECT_LT(support::heap_in_use(), before + (4 << 20));
      });
    });
  });
}

}  // namespace
