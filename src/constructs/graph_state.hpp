// A graph as its user built it, and what is kept from one run to the next.
//
// Invariant: nothing changes a graph while it is running, and any change drops what was prepared for its runs.
#pragma once

#include <forward_list>
#include <spdag/detail/scope_guard.hpp>
#include <string>

#include "constructs/graph_runner.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

struct prepared_graph {
  explicit prepared_graph(const graph_parts& parts) : plan(parts) {}

  graph_plan plan;
  std::unique_ptr<graph_runner> runner;  ///< Null until a run needs more than the plan.
};

class graph_state {
 public:
  graph_state() noexcept = default;
  graph_state(const graph_state&) = delete;
  graph_state& operator=(const graph_state&) = delete;
  ~graph_state();

  /// If this throws, the graph is as it was, except that it keeps the memory that it has taken.
  SPDAG_INLINE node_index add_node(std::string_view name, const body_layout& layout,
                                   function_ref<node_body*(void*)> construct) {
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
    note_change();
    return index;
  }

  /// Likewise. `inner` is null for a condition.
  node_index add_special(std::string_view name, node_kind kind, graph_state* inner, const body_layout& layout,
                         function_ref<node_body*(void*)> construct);

  /// Afterwards, adding that many edges cannot fail.
  void prepare_for_edges(std::size_t count) {
    check_can_add(count, "an edge");
    parts.edges.make_room(count, memory_);
    note_change();
  }

  void set_cost(node_index index, double cost);

  /// A node with no name is called by its number.
  std::string name_of(node_index index) const;
  /// The same, as it stands in a message.
  std::string quoted_name_of(node_index index) const;

  /// For each node, what is special about it or null. Empty if all are plain.
  std::vector<const special_node*> specials_by_index() const;

  /// The graph that a node runs. Throws usage_error if it has been destroyed.
  graph_state& inner_of(const special_node& holder) const;

  /// Throws cycle_error. Outer graphs call this too, so it may be called from several threads, and during a run.
  prepared_graph& prepare() {
    prepared_graph* made = prepared_;
    return SPDAG_LIKELY(made != nullptr) ? *made : prepare_afresh();
  }

  /// Prepares this graph and all those inside it. Throws cycle_error if one has a cycle or contains itself.
  void prepare_with_inner_graphs();

  /// Only for whoever has set `is_running`.
  graph_runner& runner();

  /// Has the nodes that run `replaced` as their inner graph run this one instead.
  void take_place_of(graph_state& replaced) noexcept;
  bool is_inner_graph() const noexcept { return !anchors_.empty(); }
  /// Destroys its nodes, but leaves it the inner graph of any node that runs it.
  void clear() noexcept;

  graph_parts parts;
  std::unique_ptr<graph_extras> extras;  ///< Null for a plain graph.
  std::atomic<bool> is_running{false};

 private:
  void check_can_add(std::size_t count, const char* what) const {
    // This leaves indices for the relays.
    constexpr std::size_t most = std::size_t{1} << 30;
    if (SPDAG_UNLIKELY(is_running)) refuse_while_running(what);
    if (SPDAG_UNLIKELY(parts.bodies.size() + parts.edges.size() + count > most))
      throw std::length_error("spdag: a graph has at most 2^30 nodes and edges");
  }

  void note_change() noexcept {
    // Needs no pair: a change is ordered with all other uses of the graph.
    if (SPDAG_UNLIKELY(prepared_.load(std::memory_order_relaxed) != nullptr)) drop_prepared();
  }

  [[noreturn]] SPDAG_COLD static void refuse_while_running(const char* what);
  void add_name(node_index index, std::string_view name);
  graph_extras& made_extras();
  prepared_graph& prepare_afresh();
  SPDAG_COLD void drop_prepared() noexcept;

  bool needs_destroying_ = false;                   // Whether any callable has a destructor that does something.
  arena memory_;                                    // It holds the callables, the names and the arrays of `parts`.
  std::atomic<prepared_graph*> prepared_{nullptr};  // Owned. Null from each change until the next run.
  std::forward_list<std::shared_ptr<graph_anchor>> anchors_;  // All those whose target this is.
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
