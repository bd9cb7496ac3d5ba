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
  graph_state() = default;
  graph_state(const graph_state&) = delete;
  graph_state& operator=(const graph_state&) = delete;
  ~graph_state() {
    if (needs_destroying_) parts.bodies.for_each([](node_body* body) { body->~node_body(); });
  }

  /// If this throws, the graph is as it was, except that it keeps the memory that it has taken.
  node_index add_node(std::string_view name, const body_layout& layout, function_ref<node_body*(void*)> construct) {
    check_can_add(1, "a node");
    node_body* body = construct(memory_.allocate(layout.size, layout.alignment));
    scope_guard undo([body] { body->~node_body(); });
    // The index is read only now, since the callable's constructor may itself have added nodes.
    const auto index = static_cast<node_index>(parts.bodies.size());
    parts.bodies.make_room(1, memory_);
    if (!name.empty()) add_name(index, name);
    undo.dismiss();
    parts.bodies.push_back(body);
    needs_destroying_ |= layout.needs_destroying;
    plan.reset();
    return index;
  }

  /// Afterwards, adding that many edges cannot fail.
  void prepare_for_edges(std::size_t count) {
    check_can_add(count, "an edge");
    parts.edges.make_room(count, memory_);
    plan.reset();
  }

  std::string name_of(node_index index) const {
    const std::string_view name = parts.name_of(index);
    return name.empty() ? "node " + std::to_string(index) : std::string(name);
  }

  void make_plan() {
    auto fresh = std::make_unique<graph_plan>(parts);
    if (const std::vector<node_index> cycle = fresh->find_cycle(); !cycle.empty()) throw cycle_error(describe(cycle));
    plan = std::move(fresh);
  }

  graph_parts parts;
  std::unique_ptr<graph_plan> plan;  ///< Null from each change until the next run.
  std::atomic<bool> is_running{false};

 private:
  void check_can_add(std::size_t count, const char* what) const {
    // This leaves indices for the relays.
    constexpr std::size_t most = std::size_t{1} << 30;
    if (SPDAG_UNLIKELY(is_running)) refuse_while_running(what);
    if (SPDAG_UNLIKELY(parts.bodies.size() + parts.edges.size() + count > most))
      throw std::length_error("spdag: a graph has at most 2^30 nodes and edges");
  }

  [[noreturn]] SPDAG_COLD static void refuse_while_running(const char* what) {
    throw usage_error(std::string("spdag: cannot add ") + what + " to a graph while it is running");
  }

  void add_name(node_index index, std::string_view name) {
    auto* copy = static_cast<char*>(memory_.allocate(name.size(), 1));
    name.copy(copy, name.size());
    parts.names.make_room(index + 1 - parts.names.size(), memory_);
    while (parts.names.size() < index) parts.names.push_back({});
    parts.names.push_back({copy, name.size()});
  }

  std::string describe(const std::vector<node_index>& cycle) const {
    constexpr std::size_t most_named = 100;
    std::string text = "spdag: the graph has a cycle: ";
    for (std::size_t i = 0; i < std::min(cycle.size(), most_named); ++i)
      text += '\'' + printable(name_of(cycle[i])) + "' -> ";
    if (cycle.size() > most_named) text += '(' + std::to_string(cycle.size() - most_named) + " more) -> ";
    return text + '\'' + printable(name_of(cycle[0])) + '\'';
  }

  arena memory_;                   // It holds the callables, the names and the arrays of `parts`.
  bool needs_destroying_ = false;  // Whether any callable has a destructor that does something.
};

namespace {

[[noreturn]] SPDAG_COLD void refuse_edge(const graph_state* one, node_index index, const graph_state* other,
                                         node_index other_index) {
  if (one == nullptr || other == nullptr) throw usage_error("spdag: an edge needs nodes that came from graph::add");
  throw usage_error("spdag: an edge cannot join two graphs, as between '" + printable(one->name_of(index)) + "' and '" +
                    printable(other->name_of(other_index)) + '\'');
}

}  // namespace
}  // namespace detail

graph::graph() = default;
graph::graph(graph&& other) noexcept = default;
graph& graph::operator=(graph&& other) noexcept = default;
graph::~graph() = default;

graph::node graph::add_body(std::string_view name, const detail::body_layout& layout,
                            detail::function_ref<detail::node_body*(void*)> construct) {
  if (!state_) state_ = std::make_unique<detail::graph_state>();
  return {state_.get(), state_->add_node(name, layout, construct)};
}

void graph::node::link(std::initializer_list<node> others, bool comes_first) const {
  for (const node& other : others) {
    if (owner_ == nullptr || other.owner_ != owner_) detail::refuse_edge(owner_, index_, other.owner_, other.index_);
  }
  owner_->prepare_for_edges(others.size());
  for (const node& other : others) {
    owner_->parts.edges.push_back(comes_first ? detail::graph_edge{index_, other.index_}
                                              : detail::graph_edge{other.index_, index_});
  }
}

void graph::run() {
  if (!state_) return;
  detail::graph_state& state = *state_;
  if (state.is_running.exchange(true)) throw usage_error("spdag: this graph is already running");
  const detail::scope_guard done([&] { state.is_running = false; });
  if (!state.plan) state.make_plan();
  state.plan->run();
}

// Numbers go through to_string, since the stream may have a locale or a base of its own.
void graph::write_dot(std::ostream& out) const {
  detail::write(out, "digraph {\n  node [shape=box];\n");
  for (detail::node_index index = 0; state_ && index < state_->parts.bodies.size(); ++index) {
    detail::write(out,
                  "  n" + std::to_string(index) + " [label=" + detail::dot_string(state_->name_of(index)) + "];\n");
  }
  for (std::size_t e = 0; state_ && e < state_->parts.edges.size(); ++e) {
    const detail::graph_edge edge = state_->parts.edges[e];
    detail::write(out, "  n" + std::to_string(edge.from) + " -> n" + std::to_string(edge.to) + ";\n");
  }
  detail::write(out, "}\n");
}

}  // namespace v1
}  // namespace spdag
