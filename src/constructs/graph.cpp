// The public face of a graph, which checks what the user asks for and hands it on.
#include "constructs/graph_state.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

[[noreturn]] SPDAG_COLD void refuse_edge(const graph_state* one, node_index index, const graph_state* other,
                                         node_index other_index) {
  if (one == nullptr || other == nullptr) throw usage_error("spdag: an edge needs nodes that came from graph::add");
  throw usage_error("spdag: an edge cannot join two graphs, as between " + one->quoted_name_of(index) + " and " +
                    other->quoted_name_of(other_index));
}

/// The graph of a node that was given to `operation`.
graph_state& graph_of_node(graph_state* owner, const char* operation) {
  if (owner == nullptr)
    throw usage_error(std::string("spdag: ") + operation + " needs a node that came from graph::add");
  return *owner;
}

/// A graph has no state until it needs one, so that making or moving one cannot fail.
graph_state& made_graph_state(std::unique_ptr<graph_state>& state) {
  if (SPDAG_UNLIKELY(!state)) state = std::make_unique<graph_state>();
  return *state;
}

/// Marks a graph as running until the end of the scope.
class running_graph {
 public:
  explicit running_graph(graph_state& state) : state_(state) {
    if (state.is_running.exchange(true)) throw usage_error("spdag: this graph is already running");
  }
  running_graph(const running_graph&) = delete;
  running_graph& operator=(const running_graph&) = delete;
  ~running_graph() { state_.is_running = false; }

  /// Throws cycle_error.
  graph_runner& checked_runner() const {
    state_.prepare_with_inner_graphs();
    return state_.runner();
  }

 private:
  graph_state& state_;
};

/// The body of a node from add_graph, whose work is the runner's.
struct empty_node_body final : node_body {
  void run() override {}
};

}  // namespace
}  // namespace detail

graph::graph() = default;
graph::graph(graph&& other) noexcept = default;
graph::~graph() = default;

// An outer graph holds this one by reference, so it goes on to run what is assigned here.
graph& graph::operator=(graph&& other) noexcept {
  if (this == &other) return *this;
  if (state_ && state_->is_inner_graph()) {
    if (!other.state_) {
      state_->clear();
      return *this;
    }
    other.state_->take_place_of(*state_);
  }
  state_ = std::move(other.state_);
  return *this;
}

graph::node graph::add_body(std::string_view name, const detail::body_layout& layout,
                            detail::function_ref<detail::node_body*(void*)> construct) {
  detail::graph_state& state = detail::made_graph_state(state_);
  return {&state, state.add_node(name, layout, construct)};
}

graph::node graph::add_predicate(std::string_view name, graph* inner, const detail::body_layout& layout,
                                 detail::function_ref<detail::node_body*(void*)> construct) {
  detail::graph_state& state = detail::made_graph_state(state_);
  if (inner == nullptr)
    return {&state, state.add_special(name, detail::node_kind::condition, nullptr, layout, construct)};
  return {&state, state.add_special(name, detail::node_kind::loop, &detail::made_graph_state(inner->state_), layout,
                                    construct)};
}

graph::node graph::add_graph(std::string_view name, graph& inner) {
  using body = detail::empty_node_body;
  detail::graph_state& state = detail::made_graph_state(state_);
  return {&state, state.add_special(name, detail::node_kind::inner_graph, &detail::made_graph_state(inner.state_),
                                    {sizeof(body), alignof(body), false},
                                    [](void* room) -> detail::node_body* { return ::new (room) body; })};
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

std::string graph::node::name() const {
  return std::string(detail::graph_of_node(owner_, "name").parts.name_of(index_));
}

void graph::node::set_cost(double cost) const { detail::graph_of_node(owner_, "set_cost").set_cost(index_, cost); }

void graph::run() {
  if (!state_) return;
  const detail::running_graph running(*state_);
  if (SPDAG_LIKELY(!state_->extras)) return state_->prepare().plan.run();
  detail::graph_call call{false};
  running.checked_runner().run_all(call);
}

graph::report graph::run_keeping_going() { return run_reporting(nullptr, true); }
graph::report graph::run_keeping_going(const std::vector<node>& targets) { return run_reporting(&targets, true); }
void graph::run_only(const std::vector<node>& targets) { run_reporting(&targets, false); }

graph::report graph::run_reporting(const std::vector<node>* targets, bool keeps_going) {
  detail::graph_state* const state = state_.get();
  std::vector<detail::node_index> indices;
  if (targets != nullptr) {
    const char* const operation = keeps_going ? "run_keeping_going" : "run_only";
    indices.reserve(targets->size());
    for (const node& target : *targets) {
      if (const detail::graph_state& owner = detail::graph_of_node(target.owner_, operation); &owner != state) {
        throw usage_error(std::string("spdag: ") + operation + " was given " + owner.quoted_name_of(target.index_) +
                          ", a node of another graph");
      }
      indices.push_back(target.index_);
    }
  }
  if (state == nullptr) return {};

  const detail::running_graph running(*state);
  detail::graph_runner& runner = running.checked_runner();
  detail::graph_call call{keeps_going};
  detail::run_outcome outcome = targets != nullptr ? runner.run_only(indices, call) : runner.run_all(call);
  report found;
  for (detail::node_failure& each : outcome.failures)
    found.failed.emplace_back(node(state, each.index), std::move(each.error));
  for (const detail::node_index index : outcome.skipped) found.skipped.push_back({state, index});
  return found;
}

}  // namespace v1
}  // namespace spdag
