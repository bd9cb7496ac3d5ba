// Inner graphs, loops, conditions, costs and handles. graph_skipping_test.cpp checks the rules for skipping at large.
#include <algorithm>
#include <cmath>
#include <limits>
#include <random>
#include <set>
#include <sstream>

#include "support/errors.hpp"
#include "support/fixture.hpp"
#include "support/graphviz.hpp"
#include "support/scale.hpp"

namespace {

SPDAG_SUITE(graph_nodes);

using spdag::graph;
using support::throws_naming;

std::string dot_of_graph(const graph& drawn) {
  std::ostringstream dot;
  drawn.write_dot(dot);
  return dot.str();
}

int occurrences_in(const std::string& text, const std::string& word) {
  int count = 0;
  for (std::size_t at = text.find(word); at != std::string::npos; at = text.find(word, at + 1)) ++count;
  return count;
}

TEST(graph_handles, have_names_and_compare) {
  graph g, other;
  const graph::node a = g.add("a", [] {}), b = g.add([] {}), foreign = other.add("a", [] {});
  const graph moved = std::move(g);
  EXPECT_EQ(a.name(), "a");
  EXPECT_EQ(b.name(), "");
  EXPECT_TRUE(a == graph::node(a) && a != b && a != foreign && a != graph::node() && graph::node() == graph::node());
}

TEST(graph_handles, that_are_empty_or_foreign_and_bad_costs_are_refused) {
  graph g, other;
  const graph::node a = g.add("a", [] { ADD_FAILURE(); }), foreign = other.add("far", [] {});
  EXPECT_TRUE(throws_naming<spdag::usage_error>("name needs", [] { graph::node().name(); }));
  EXPECT_TRUE(throws_naming<spdag::usage_error>("set_cost needs", [] { graph::node().set_cost(1); }));
  EXPECT_TRUE(throws_naming<spdag::usage_error>("run_only needs", [&] { g.run_only({a, graph::node()}); }));
  EXPECT_TRUE(throws_naming<spdag::usage_error>("'far', a node of another", [&] { g.run_only({a, foreign}); }));
  EXPECT_TRUE(throws_naming<spdag::usage_error>("another graph", [&] { graph().run_only({a}); }));
  EXPECT_TRUE(throws_naming<std::invalid_argument>("'a' must be", [&] { a.set_cost(-1); }));
  EXPECT_TRUE(throws_naming<std::invalid_argument>("is NaN", [&] { a.set_cost(std::nan("")); }));
  EXPECT_TRUE(throws_naming<std::invalid_argument>("is infinite",
                                                   [&] { a.set_cost(std::numeric_limits<double>::infinity()); }));
  g.run_only({});
  EXPECT_TRUE(graph().run_keeping_going().failed.empty());
  other.add([&] { foreign.set_cost(1); });
  EXPECT_TRUE(throws_naming<spdag::usage_error>("running", [&] { other.run(); }));
}

TEST(graph_costs, put_the_costliest_path_first_on_seeded_graphs) {
  for (const std::size_t size : {5U, 70U, 4200U}) {
    std::mt19937 random(static_cast<unsigned>(size));
    graph g;
    std::vector<graph::node> nodes;
    std::vector<std::vector<std::size_t>> outputs(size);
    std::vector<std::size_t> order, waiting(size);
    std::vector<double> ahead(size);
    nodes.reserve(size);
    for (std::size_t i = 0; i < size; ++i) nodes.push_back(g.add([&order, i] { order.push_back(i); }));
    for (std::size_t i = size; i-- > 0;) {
      for (std::size_t edges = i + 1 == size ? 0 : i % 50 == 0 ? 40 : random() % 2; edges > 0; --edges) {
        const std::size_t to = i + 1 + random() % (size - i - 1);
        nodes[i].precede(nodes[to]);
        outputs[i].push_back(to);
        ++waiting[to];
        ahead[i] = std::max(ahead[i], ahead[to]);
      }
      const auto cost = static_cast<double>(random() % 20);
      if (cost > 0) nodes[i].set_cost(cost);
      ahead[i] += cost;
    }
    spdag::scheduler(1).run([&] { g.run(); });
    ASSERT_EQ(order.size(), size);
    std::set<std::pair<double, std::size_t>> ready;
    for (std::size_t i = 0; i < size; ++i) {
      if (waiting[i] == 0) ready.emplace(-ahead[i], i);
    }
    for (const std::size_t ran : order) {
      ASSERT_EQ(ran, ready.begin()->second);
      ready.erase(ready.begin());
      for (const std::size_t next : outputs[ran]) {
        if (--waiting[next] == 0) ready.emplace(-ahead[next], next);
      }
    }
  }
}

TEST(graph_costs, may_change_between_runs_and_outlast_a_failure) {
  graph g;
  std::string order;
  bool fails = true;
  const graph::node a = g.add([&] { order += 'a'; }), b = g.add([&] { order += 'b'; });
  g.add([&] { fails ? throw support::failure{1} : void(); }).set_cost(9);
  spdag::scheduler(1).run([&] {
    b.set_cost(1);
    EXPECT_EQ(support::failure_of([&] { g.run(); }), 1);
    fails = false;
    g.run();
    a.set_cost(2);
    g.run();
  });
  EXPECT_EQ(order, "baab");
}

TEST(graph_costs, run_each_of_many_ready_nodes_once_on_many_workers) {
  std::vector<int> calls(support::scaled(50'000));
  graph g;
  for (std::size_t i = 0; i < calls.size(); ++i)
    g.add([&calls, i] { ++calls[i]; }).set_cost(static_cast<double>(i % 7));
  spdag::scheduler(64).run([&] { g.run(), g.run(); });
  EXPECT_EQ(calls, std::vector<int>(calls.size(), 2));
}

SPDAG_TEST(graph_nodes, with_costs_may_wait_for_one_another) {
  spdag::event first, second;
  graph g;
  g.add([&] { first.set(), second.wait(); }).set_cost(2);
  g.add([&] { second.set(), first.wait(); }).set_cost(1);
  EXPECT_TRUE(g.run_keeping_going().failed.empty());
}

SPDAG_TEST(graph_nodes, take_move_only_predicates_and_loop_over_the_graph_as_it_then_is) {
  graph step, whole;
  std::atomic<int> calls{0};
  const graph::node loop = whole.add_while(
      "grow",
      [&, left = std::make_unique<int>(3), held = support::counted()] {
        step.add([&] { ++calls; });
        return (*left)-- > 0;
      },
      step);
  whole.add_while("never", [] { return false; }, step).succeed(loop);
  whole.add_condition("pointer", [] { return std::unique_ptr<int>(); }).precede(whole.add([] { ADD_FAILURE(); }));
  whole.run();
  EXPECT_EQ(calls, 1 + 2 + 3);
}

SPDAG_TEST(graph_nodes, keep_going_inside_inner_graphs_and_lose_no_exception) {
  graph inner, outer;
  std::atomic<int> ran{0};
  inner.add([] { throw support::failure{1}; }).precede(inner.add([] { ADD_FAILURE(); }));
  inner.add([] { throw support::failure{2}; });
  inner.add([&] { ++ran; });
  const graph::node loop = outer.add_while(
                        "loop", [] { return true; }, inner),
                    after = outer.add([] { ADD_FAILURE(); });
  loop.precede(after);
  const graph::node stray = outer.add([] { throw spdag::cancelled(); });
  const graph::report found = outer.run_keeping_going();
  EXPECT_EQ(ran, 1);
  ASSERT_EQ(found.failed.size(), 3U);
  EXPECT_TRUE(found.failed[0].first == loop && found.failed[1].first == loop && found.failed[2].first == stray);
  EXPECT_EQ(support::failure_of([&] { std::rethrow_exception(found.failed[0].second); }), 1);
  EXPECT_EQ(support::failure_of([&] { std::rethrow_exception(found.failed[1].second); }), 2);
  EXPECT_TRUE(found.skipped == std::vector<graph::node>{after});
}

SPDAG_TEST(graph_nodes, stop_an_endless_loop_when_another_node_throws) {
  spdag::event has_begun;
  graph step, middle, whole;
  step.add([&] { has_begun.set(), spdag::yield(); });
  middle.add_while("endless", [] { return true; }, step).precede(middle.add([] { ADD_FAILURE(); }));
  const graph::node holder = whole.add_graph("middle", middle);
  holder.precede(whole.add([] { ADD_FAILURE(); }));
  // With one worker, this has to be waiting before the loop begins.
  whole
      .add([&] {
        has_begun.wait();
        throw support::failure{3};
      })
      .set_cost(1);
  EXPECT_EQ(support::failure_of([&] { whole.run(); }), 3);
}

SPDAG_TEST(graph_nodes, are_cancelled_even_when_keeping_going_or_looping_over_nothing) {
  for (const bool keeps_going : {false, true}) {
    spdag::cancellation stop;
    graph nothing, whole;
    int rounds = 0;
    const auto predicate = [&] {
      if (++rounds == 5) stop.request();
      return true;
    };
    whole.add_while("endless", predicate, nothing).precede(whole.add([] { ADD_FAILURE(); }));
    EXPECT_FALSE(spdag::cancellable(stop, [&] {
      keeps_going ? void(whole.run_keeping_going()) : whole.run();
      ADD_FAILURE();
    }));
    EXPECT_EQ(rounds, 5);
  }
}

SPDAG_TEST(graph_nodes, refuse_one_inner_graph_twice_at_once) {
  spdag::event has_begun, may_end;
  graph inner, outer;
  inner.add([&] { has_begun.set(), may_end.wait(); });
  outer.add_graph("first", inner);
  graph second;
  second.add_graph("second", inner);
  outer.add([&] {
    has_begun.wait();
    EXPECT_TRUE(throws_naming<spdag::usage_error>("'second' is already running", [&] { second.run(); }));
    EXPECT_TRUE(throws_naming<spdag::usage_error>("already running", [&] { inner.run(); }));
    may_end.set();
  });
  outer.run();
  second.run();
}

TEST(inner_graphs, that_contain_themselves_or_have_cycles_run_nothing) {
  graph top, a, b, knot;
  const graph::node first = top.add([] { ADD_FAILURE(); });
  top.add_graph("to a", a).succeed(first);
  a.add_graph("to b", b);
  b.add_while("back", [] { return false; }, a);
  const char* const message = "contains itself: 'to b' -> 'back' -> 'to b'";
  EXPECT_TRUE(throws_naming<spdag::cycle_error>(message, [&] { top.run(); }));
  EXPECT_TRUE(throws_naming<spdag::cycle_error>(message, [&] { top.run_keeping_going(); }));
  EXPECT_TRUE(throws_naming<spdag::cycle_error>(message, [&] { top.run_only({first}); }));
  EXPECT_EQ(occurrences_in(dot_of_graph(top), "(the same as to a)"), 1);
  b = graph();
  const graph::node tied = b.add("tied", [] {});
  tied.precede(tied);
  EXPECT_TRUE(throws_naming<spdag::cycle_error>("'tied' -> 'tied'", [&] { top.run(); }));
  knot.add_graph("me", knot);
  EXPECT_TRUE(throws_naming<spdag::cycle_error>("'me' -> 'me'", [&] { knot.run(); }));
}

TEST(inner_graphs, may_be_moved_assigned_to_or_destroyed) {
  std::string log;
  const auto logging = [&log](char letter) {
    graph made;
    made.add([&log, letter] { log += letter; });
    return made;
  };
  graph outer;
  std::vector<graph> parts(1);
  outer.add_graph("part", parts[0]);
  outer.run();
  parts[0] = logging('a');
  outer.run();
  parts.resize(100);
  outer.run();
  std::swap(parts[0], parts[1]);
  outer.run();
  parts[1] = graph();
  outer.run();
  parts[1].add([&] { log += 'b'; });
  outer.run();
  EXPECT_EQ(log, "aaab");
  parts.clear();
  EXPECT_TRUE(throws_naming<spdag::usage_error>("'part' has been destroyed", [&] { outer.run(); }));
  EXPECT_EQ(occurrences_in(dot_of_graph(outer), "(destroyed)"), 1);
}

TEST(inner_graphs, nest_more_deeply_than_one_stack_allows) {
  std::vector<graph> levels(support::scaled(20'000));
  for (std::size_t i = 1; i < levels.size(); ++i) levels[i - 1].add_graph("deeper", levels[i]);
  levels.back().add([] { throw support::failure{7}; });
  EXPECT_EQ(support::failure_of([&] { levels[0].run(); }), 7);
  EXPECT_EQ(levels[0].run_keeping_going().failed.size(), 1U);
  EXPECT_LT(dot_of_graph(levels[0]).size(), 500 * levels.size());
}

TEST(inner_graphs, that_are_shared_at_every_level_are_checked_and_drawn_once) {
  std::vector<graph> levels(100);
  for (std::size_t i = 1; i < levels.size(); ++i) {
    for (int use = 0; use < 2; ++use) levels[i - 1].add_while("unused", [] { return false; }, levels[i]);
  }
  levels[0].run();
  EXPECT_EQ(occurrences_in(dot_of_graph(levels[0]), "subgraph"), 2 * 99);
}

TEST(inner_graphs, are_drawn_as_clusters_with_names_as_text) {
  const std::string name = "\"]; } x->y \\G <b>";
  graph step, empty, whole;
  step.add("leaf", [] {});
  const graph::node once = whole.add_graph(name, step), loop = whole.add_while(name, [] { return false; }, step);
  const graph::node test = whole.add_condition(name, [] { return true; });
  once.precede(loop, test);
  test.precede(whole.add_graph("", empty));
  const std::string dot = dot_of_graph(whole);
  EXPECT_EQ(occurrences_in(dot, "shape=diamond"), 1);
  const std::optional<std::string> drawn = support::graphviz(dot, "-Tsvg");
  if (!drawn) GTEST_SKIP() << "Graphviz is not installed";
  EXPECT_EQ(occurrences_in(*drawn, "class=\"cluster\""), 3);
  EXPECT_EQ(occurrences_in(*drawn, ">leaf<"), 2);
  EXPECT_EQ(occurrences_in(*drawn, ">&quot;]; } x&#45;&gt;y \\G &lt;b&gt;<"), 3) << *drawn;
}

SPDAG_TEST(graph_nodes, show_by_name_in_a_recording_unless_they_are_skipped) {
  graph step, whole;
  step.add("leaf", [] {});
  const graph::node asked = whole.add_condition("asked", [] { return false; });
  whole.add_graph("holder", step).precede(asked);
  asked.precede(whole.add("unwanted", [] {}));
  std::ostringstream dot;
  spdag::record([&] { whole.run(); }).write_dot(dot);
  for (const char* name : {"leaf", "holder", "asked"}) EXPECT_GT(occurrences_in(dot.str(), name), 0) << name;
  EXPECT_EQ(occurrences_in(dot.str(), "unwanted"), 0);
}

}  // namespace
