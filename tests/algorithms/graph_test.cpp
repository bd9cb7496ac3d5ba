#include <array>
#include <random>
#include <sstream>

#include "constructs/graph_plan.hpp"
#include "support/errors.hpp"
#include "support/fixture.hpp"
#include "support/graphviz.hpp"
#include "support/scale.hpp"
#include "support/workloads.hpp"

namespace {

SPDAG_SUITE(graphs);

using spdag::graph;

/// Each node checks that its inputs have run once more than it has.
struct checked_graph {
  explicit checked_graph(std::size_t size) : inputs(size), runs(size) {
    for (std::size_t i = 0; i < size; ++i) {
      nodes.push_back(subject.add([this, i] {
        for (const std::size_t input : inputs[i]) early += runs[input] != runs[i] + 1;
        ++runs[i];
      }));
    }
  }

  void link(std::size_t from, std::size_t to) {
    inputs[to].push_back(from);
    nodes[to].succeed(nodes[from]);
  }

  void run_twice() {
    subject.run();
    subject.run();
    EXPECT_EQ(early, 0);
    EXPECT_EQ(std::count(runs.begin(), runs.end(), 2), runs.end() - runs.begin());
  }

  graph subject;
  std::vector<graph::node> nodes;
  std::vector<std::vector<std::size_t>> inputs;
  std::vector<int> runs;
  std::atomic<int> early{0};
};

SPDAG_TEST(graphs, respect_every_edge_of_seeded_shapes_with_hubs_and_repeated_edges) {
  std::mt19937 random(test.workers());
  for (const std::size_t size : {1U, 2U, 40U, 3000U}) {
    checked_graph checked(size);
    for (std::size_t edge = 0; edge < 6 * size; ++edge) {
      const std::size_t a = random() % 3 == 0 ? random() % 3 * (size - 1) / 2 : random() % size, b = random() % size;
      if (a != b) checked.link(std::max(a, b), std::min(a, b));
    }
    checked.run_twice();
  }
}

TEST(large_graphs, run_a_million_nodes_as_a_chain_a_star_and_a_grid) {
  constexpr std::size_t side = support::scaled(1000), size = side * side;
  for (int shape = 0; shape < 3; ++shape) {
    checked_graph checked(size);
    for (std::size_t i = 1; i < size; ++i) {
      if (shape == 0 || (shape == 2 && i % side != 0)) checked.link(i - 1, i);
      if (shape == 2 && i >= side) checked.link(i - side, i);
      if (shape == 1) checked.link(0, i);
      if (shape == 1 && i + 1 < size) checked.link(i, size - 1);
    }
    spdag::scheduler(3).run([&] { checked.run_twice(); });
  }
}

TEST(large_graphs, share_no_counter_between_many_inputs) {
  constexpr std::uint32_t size = 40'000;
  spdag::detail::arena memory;
  spdag::detail::graph_parts parts;
  parts.bodies.make_room(size, memory);
  parts.edges.make_room(size, memory);
  for (std::uint32_t i = 0; i < size; ++i) parts.bodies.push_back(nullptr);
  for (std::uint32_t i = 1; i < size; ++i) parts.edges.push_back({i, 0});
  EXPECT_EQ(spdag::detail::graph_plan(parts).greatest_width(), spdag::detail::graph_plan::widest);
}

SPDAG_TEST(graphs, respect_hubs_at_each_width_where_the_relays_change) {
  for (const std::size_t width : {31U, 32U, 33U, 64U, 65U, 1024U, 1025U}) {
    // Edges go both up and down the order of the nodes, so the plan has to look for a cycle.
    checked_graph checked(2 * width + 1);
    for (std::size_t i = 1; i <= 2 * width; ++i) i % 2 == 0 ? checked.link(i, 0) : checked.link(0, i);
    checked.run_twice();
  }
}

TEST(graph_memory, keeps_callables_of_any_size_and_alignment_and_destroys_each_once) {
  struct alignas(256) aligned {
    void operator()() const {
      const volatile auto address = reinterpret_cast<std::uintptr_t>(this);
      *sum += address % 256 == 0 ? 1 : 0;
    }
    std::atomic<int>* sum;
    support::counted held{};
  };
  const long before = support::counted::live();
  std::atomic<int> sum{0};
  {
    graph g;
    for (int i = 0; i < 100; ++i) {
      g.add(std::string(static_cast<std::size_t>(i), 'n'), aligned{&sum});
      g.add([&sum, ballast = std::array<char, 5000>{1}] { sum += ballast[0]; });
    }
    g.run();
    EXPECT_EQ(support::counted::live() - before, 100);
  }
  EXPECT_EQ(sum, 200);
  EXPECT_EQ(support::counted::live(), before);
}

TEST(graph_memory, a_callable_that_throws_when_copied_adds_no_node_and_no_name) {
  struct brittle {
    brittle() = default;
    brittle(const brittle& /*other*/) { throw support::failure{1}; }
    void operator()() const { ADD_FAILURE(); }
  };
  graph g;
  int runs = 0;
  EXPECT_EQ(support::failure_of([&] { g.add("lost", brittle()); }), 1);
  g.add([&] { ++runs; });
  g.run();
  EXPECT_EQ(runs, 1);
  std::ostringstream dot;
  g.write_dot(dot);
  EXPECT_EQ(dot.str(), "digraph {\n  node [shape=box];\n  n0 [label=\"node 0\"];\n}\n");
}

TEST(graph_memory, a_name_may_lie_in_the_callable_that_is_moved) {
  struct step {
    void operator()() const {}
    std::string name;
  };
  step first{"compile"};
  const std::string& name = first.name;
  graph g;
  g.add(name, std::move(first));
  std::ostringstream dot;
  g.write_dot(dot);
  EXPECT_NE(dot.str().find("compile"), std::string::npos);
}

SPDAG_TEST(graphs, have_nodes_that_fork_wait_and_leave_asyncs) {
  spdag::event first, second;
  std::atomic<long> total{0};
  graph g;
  g.add([&] {
    first.set();
    second.wait();
    spdag::async([&] { ++total; });
  });
  g.add([&, own = std::make_unique<support::counted>()] {
    second.set();
    first.wait();
    total += support::fib(12);
  });
  spdag::finish([&] { g.run(); });
  EXPECT_EQ(total, 145);
}

SPDAG_TEST(graphs, run_again_after_a_failure_a_cancellation_or_a_change) {
  std::function<void()> trouble;
  std::atomic<int> middle{0};
  int last = 0;
  graph g;
  const graph::node sink = g.add([&] { ++last; });
  for (int i = 0; i < 100; ++i) {
    g.add([&] {
       if (++middle == 50) trouble();
     }).precede(sink);
  }
  trouble = [] { throw support::failure{4}; };
  EXPECT_EQ(support::failure_of([&] { g.run(); }), 4);
  middle = 0;
  spdag::cancellation stop;
  trouble = [&] { stop.request(); };
  EXPECT_FALSE(spdag::cancellable(stop, [&] { g.run(); }));
  EXPECT_EQ(last, 0);

  graph moved = std::move(g);
  sink.precede(moved.add([&] { last *= middle; }));
  middle = 100;
  moved.run();
  EXPECT_EQ(last, 200);
}

TEST(graph_misuse, a_cycle_is_named_and_nothing_runs) {
  graph g;
  const auto never = [] { ADD_FAILURE(); };
  const graph::node before = g.add("before", never), a = g.add("a", never), b = g.add(never),
                    after = g.add("after", never);
  before.precede(a);
  b.succeed(a);
  // These put relays on the cycle.
  for (int i = 0; i < 100; ++i) b.precede(a, after);
  EXPECT_TRUE(support::throws_naming<spdag::cycle_error>(": 'a' -> 'node 2' -> 'a'", [&] { g.run(); }));
  graph loop;
  const graph::node self = loop.add("self", never);
  self.precede(self);
  EXPECT_TRUE(support::throws_naming<spdag::cycle_error>("'self' -> 'self'", [&] { loop.run(); }));
}

TEST(graph_misuse, bad_edges_and_changes_during_a_run_are_refused) {
  graph g, other;
  std::string order;
  const graph::node a = g.add("a", [&] { order += 'a'; }), b = g.add([&] { order += 'b'; });
  a.precede(b);
  EXPECT_TRUE(support::throws_naming<spdag::usage_error>("two graphs", [&] { b.precede(a, other.add([] {})); }));
  EXPECT_TRUE(support::throws_naming<spdag::usage_error>("graph::add", [&] { graph::node().precede(a); }));
  g.add([&] {
    EXPECT_TRUE(support::throws_naming<spdag::usage_error>("already running", [&] { g.run(); }));
    EXPECT_TRUE(support::throws_naming<spdag::usage_error>("running", [&] { g.add([] {}); }));
    EXPECT_TRUE(support::throws_naming<spdag::usage_error>("running", [&] { a.precede(b); }));
  });
  g.run();
  EXPECT_EQ(order, "ab");
}

TEST(graph_drawings, keep_names_as_text) {
  graph g;
  g.add("a\"];x->y[\"\\N &lt; \xff\nline\\", [] {}).precede(g.add(std::string(40'000, 'x'), [] {}));
  for (int i = 0; i < 10; ++i) g.add([] {});
  std::ostringstream dot;
  g.write_dot(dot << std::hex);
  EXPECT_NE(dot.str().find("n11 [label=\"node 11\"]"), std::string::npos);
  const std::optional<std::string> drawn = support::graphviz(dot.str(), "-Kneato -Tsvg");
  if (!drawn) GTEST_SKIP() << "Graphviz is not installed";
  EXPECT_NE(drawn->find(">a&quot;];x&#45;&gt;y[&quot;\\N &amp;lt; \xef\xbf\xbd<"), std::string::npos)
      << drawn->substr(0, 2000);
  EXPECT_NE(drawn->find(">line\\<"), std::string::npos);
}

}  // namespace
