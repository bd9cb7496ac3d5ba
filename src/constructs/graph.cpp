// A graph as its user built it: nodes, names and edges.
#include <ostream>
#include <spdag/detail/scope_guard.hpp>

#include "constructs/graph_plan.hpp"
#include "text/quote.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

class graph_state {
 public:
  /// Before a change, which makes the plan stale.
  void prepare_to_add(std::size_t count, const char* what) {
    // This leaves indices for the relays.
    constexpr std::size_t most = std::size_t{1} << 30;
    if (is_running) throw usage_error(std::string("spdag: cannot add ") + what + " to a graph while it is running");
    if (bodies.size() + edges.size() + count > most)
      throw std::length_error("spdag: a graph has at most 2^30 nodes and edges");
    plan.reset();
  }

  std::string name_of(node_index index) const {
    return names[index].empty() ? "node " + std::to_string(index) : names[index];
  }

  void make_plan() {
    auto fresh = std::make_unique<graph_plan>(bodies, edges);
    if (const std::vector<node_index> cycle = fresh->find_cycle(); !cycle.empty()) throw cycle_error(describe(cycle));
    plan = std::move(fresh);
  }

  std::vector<std::unique_ptr<node_body>> bodies;
  std::vector<std::string> names;
  std::vector<graph_edge> edges;
  std::unique_ptr<graph_plan> plan;
  std::atomic<bool> is_running{false};

 private:
  std::string describe(const std::vector<node_index>& cycle) const {
    constexpr std::size_t most_named = 100;
    std::string text = "spdag: the graph has a cycle: ";
    for (std::size_t i = 0; i < std::min(cycle.size(), most_named); ++i)
      text += '\'' + printable(name_of(cycle[i])) + "' -> ";
    if (cycle.size() > most_named) text += '(' + std::to_string(cycle.size() - most_named) + " more) -> ";
    return text + '\'' + printable(name_of(cycle[0])) + '\'';
  }
};

}  // namespace detail

graph::graph() = default;
graph::graph(graph&& other) noexcept = default;
graph& graph::operator=(graph&& other) noexcept = default;
graph::~graph() = default;

graph::node graph::add_body(std::string name, std::unique_ptr<detail::node_body> body) {
  if (!state_) state_ = std::make_unique<detail::graph_state>();
  state_->prepare_to_add(1, "a node");
  const std::size_t index = state_->bodies.size();
  state_->names.resize(index + 1);
  state_->bodies.push_back(std::move(body));
  state_->names[index] = std::move(name);
  return {state_.get(), static_cast<detail::node_index>(index)};
}

void graph::node::link(std::initializer_list<node> others, bool comes_first) const {
  for (const node& other : others) {
    if (owner_ == nullptr || other.owner_ == nullptr)
      throw usage_error("spdag: an edge needs nodes that came from graph::add");
    if (other.owner_ == owner_) continue;
    throw usage_error("spdag: an edge cannot join two graphs, as between '" +
                      detail::printable(owner_->name_of(index_)) + "' and '" +
                      detail::printable(other.owner_->name_of(other.index_)) + '\'');
  }
  owner_->prepare_to_add(others.size(), "an edge");
  std::size_t at = owner_->edges.size();
  owner_->edges.resize(at + others.size());
  for (const node& other : others) {
    owner_->edges[at++] =
        comes_first ? detail::graph_edge{index_, other.index_} : detail::graph_edge{other.index_, index_};
  }
}

void graph::run() {
  if (!state_) return;
  detail::graph_state& state = *state_;
  if (state.is_running.exchange(true)) throw usage_error("spdag: this graph is already running");
  const detail::scope_guard done([&] { state.is_running = false; });
  if (!state.plan) state.make_plan();
  state.plan->run(state.names);
}

// Numbers go through to_string, since the stream may have a locale or a base of its own.
void graph::write_dot(std::ostream& out) const {
  detail::write(out, "digraph {\n  node [shape=box];\n");
  for (detail::node_index index = 0; state_ && index < state_->bodies.size(); ++index) {
    detail::write(out,
                  "  n" + std::to_string(index) + " [label=" + detail::dot_string(state_->name_of(index)) + "];\n");
  }
  for (std::size_t e = 0; state_ && e < state_->edges.size(); ++e) {
    const detail::graph_edge edge = state_->edges[e];
    detail::write(out, "  n" + std::to_string(edge.from) + " -> n" + std::to_string(edge.to) + ";\n");
  }
  detail::write(out, "}\n");
}

}  // namespace v1
}  // namespace spdag
