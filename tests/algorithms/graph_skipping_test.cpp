// Which nodes run, and in what order a tool sees them, against a plain reference on seeded random graphs.
#include <algorithm>
#include <deque>
#include <numeric>
#include <random>

#include "profile/virtual_time.hpp"
#include "support/errors.hpp"
#include "support/fixture.hpp"
#include "support/scale.hpp"

namespace {

SPDAG_SUITE(graph_skipping);

/// A random graph, and the rules of the manual applied to it one node at a time.
class random_graph {
 public:
  random_graph(unsigned seed, bool may_fail) : random_(seed), specs_(1 + random_() % (seed % 4 == 0 ? 150 : 12)) {
    // Nodes follow only lower numbers, but are added in another order.
    std::vector<std::size_t> order(specs_.size());
    std::iota(order.begin(), order.end(), 0);
    std::shuffle(order.begin(), order.end(), random_);
    for (const std::size_t i : order) add(i, may_fail);
    added_order_ = order;
    for (std::size_t i = 1; i < specs_.size(); ++i) {
      // Some nodes have enough edges to need relays.
      for (std::size_t edges = random_() % 20 == 0 ? 70 : random_() % 3; edges > 0; --edges) link(random_() % i, i);
      if (i > 2 && random_() % 2 == 0) link(2, i);
    }
    if (random_() % 2 == 0) {
      for (const spec& each : specs_) each.node.set_cost(static_cast<double>(random_() % 5));
    }
  }

  void check_run() {
    predict(std::vector<bool>(specs_.size(), true));
    compare([&] { subject_.run(); });
  }

  void check_run_only() {
    const std::vector<spdag::graph::node> targets = predict_for_random_targets();
    compare([&] { subject_.run_only(targets); });
  }

  void check_keeping_going() {
    predict(std::vector<bool>(specs_.size(), true));
    spdag::graph::report found;
    compare([&] { found = subject_.run_keeping_going(); });
    check_report(found);
    const std::vector<spdag::graph::node> targets = predict_for_random_targets();
    compare([&] { found = subject_.run_keeping_going(targets); });
    check_report(found);
  }

 private:
  std::vector<spdag::graph::node> predict_for_random_targets() {
    std::vector<bool> wanted(specs_.size());
    std::vector<spdag::graph::node> targets(random_() % 4);
    for (spdag::graph::node& target : targets) {
      const std::size_t i = random_() % specs_.size();
      wanted[i] = true;
      target = specs_[i].node;
    }
    for (std::size_t i = specs_.size(); i-- > 0;) {
      for (const std::size_t input : specs_[i].inputs) wanted[input] = wanted[input] || wanted[i];
    }
    predict(wanted);
    return targets;
  }

  void check_report(const spdag::graph::report& found) const {
    std::vector<spdag::graph::node> skipped;
    std::size_t failures = 0;
    for (const std::size_t i : added_order_) {
      if (specs_[i].expected == fate::blocked) skipped.push_back(specs_[i].node);
      if (specs_[i].expected != fate::failed) continue;
      const auto& entry = found.failed.at(failures++);
      EXPECT_TRUE(entry.first == specs_[i].node);
      EXPECT_EQ(support::failure_of([&] { std::rethrow_exception(entry.second); }), static_cast<int>(i));
    }
    EXPECT_EQ(found.failed.size(), failures);
    EXPECT_TRUE(found.skipped == skipped);
  }

  enum class fate : unsigned char { left_out, ran, said_no, failed, skipped, blocked };

  struct spec {
    spdag::graph::node node;
    fate if_it_runs = fate::ran;
    int calls_if_it_runs = 1;
    std::int64_t time = 0;
    std::vector<std::size_t> inputs;
    fate expected = fate::left_out;
    int calls = 0;
  };

  static bool does_run(fate its) { return its == fate::ran || its == fate::said_no || its == fate::failed; }

  void add(std::size_t i, bool may_fail) {
    spec& own = specs_[i];
    own.time = 1 + static_cast<std::int64_t>(random_() % 100);
    if (may_fail && random_() % 10 == 0) own.if_it_runs = fate::failed;
    const auto work = [this, i] { visit(i); };
    const auto kind = random_() % 6;
    if (kind < 2) {
      if (own.if_it_runs == fate::ran && random_() % 3 == 0) own.if_it_runs = fate::said_no;
      own.node = subject_.add_condition("condition", [work, &own] { return work(), own.if_it_runs == fate::ran; });
    } else if (kind == 2) {
      inners_.emplace_back().add(work);
      own.node = subject_.add_graph("inner", inners_.back());
    } else if (kind == 3) {
      inners_.emplace_back().add(work);
      own.node = subject_.add_while("loop", [&own] { return own.calls < 3; }, inners_.back());
      if (own.if_it_runs == fate::ran) own.calls_if_it_runs = 3;
    } else {
      own.node = subject_.add(work);
    }
  }

  void link(std::size_t from, std::size_t to) {
    specs_[to].inputs.push_back(from);
    specs_[to].node.succeed(specs_[from].node);
  }

  static int expected_calls(const spec& own) { return does_run(own.expected) ? own.calls_if_it_runs : 0; }

  void visit(std::size_t i) {
    spec& own = specs_[i];
    for (const std::size_t input : own.inputs) EXPECT_EQ(specs_[input].calls, expected_calls(specs_[input]));
    ++own.calls;
    support::spend(own.time);
    if (own.if_it_runs == fate::failed) throw support::failure{static_cast<int>(i)};
  }

  fate fate_of(const spec& own) const {
    const auto inputs = [&](fate its) {
      return static_cast<std::size_t>(std::count_if(own.inputs.begin(), own.inputs.end(),
                                                    [&](std::size_t i) { return specs_[i].expected == its; }));
    };
    if (inputs(fate::failed) + inputs(fate::blocked) > 0) return fate::blocked;
    if (inputs(fate::said_no) > 0 || (!own.inputs.empty() && inputs(fate::skipped) == own.inputs.size()))
      return fate::skipped;
    return own.if_it_runs;
  }

  // The span counts paths through skipped nodes too, since the graph keeps those in order.
  void predict(const std::vector<bool>& wanted) {
    std::vector<std::int64_t> ends(specs_.size());
    predicted_ = {0, 0};
    for (std::size_t i = 0; i < specs_.size(); ++i) {
      spec& own = specs_[i];
      own.expected = wanted[i] ? fate_of(own) : fate::left_out;
      for (const std::size_t input : own.inputs) ends[i] = std::max(ends[i], ends[input]);
      ends[i] += own.time * expected_calls(own);
      predicted_ = {predicted_.first + own.time * expected_calls(own), std::max(predicted_.second, ends[i])};
    }
  }

  void compare(const std::function<void()>& run) {
    for (const bool is_recorded : {true, false}) {
      for (spec& each : specs_) each.calls = 0;
      if (is_recorded) {
        EXPECT_EQ(support::measure(run), predicted_);
      } else {
        run();
      }
      for (const spec& each : specs_) EXPECT_EQ(each.calls, expected_calls(each));
    }
  }

  std::mt19937 random_;
  std::vector<spec> specs_;
  std::vector<std::size_t> added_order_;
  std::deque<spdag::graph> inners_;
  spdag::graph subject_;
  support::work_and_span predicted_;
};

SPDAG_TEST(graph_skipping, matches_the_reference_on_seeded_graphs) {
  for (unsigned round = 0; round < support::scaled(100) && !testing::Test::HasFailure(); ++round) {
    const unsigned seed = 1000 * test.workers() + round;
    SCOPED_TRACE(seed);
    random_graph sound(seed, false);
    sound.check_run_only();
    sound.check_run();
    sound.check_run_only();
    sound.check_keeping_going();
    random_graph(seed, true).check_keeping_going();
  }
}

}  // namespace
