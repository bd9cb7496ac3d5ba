// What a graph has beyond plain tasks and edges. A graph that uses none of this keeps none of it.
#pragma once

#include <list>
#include <memory>
#include <vector>

#include "constructs/graph_plan.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

/// How a node refers to its inner graph. Both share it, so either may be moved or destroyed first.
struct graph_anchor {
  graph_state* target = nullptr;  ///< Null once the inner graph has been destroyed.
};

enum class node_kind : unsigned char { condition, inner_graph, loop };

/// A node that is not a plain task. The body of a condition or a loop is a predicate_body.
struct special_node {
  node_index index;
  node_kind kind;
  std::shared_ptr<graph_anchor> inner;  ///< Null for a condition.
};

struct graph_extras {
  std::list<special_node> specials;  ///< In the order of the nodes. A list can take an element without throwing.
  std::vector<double> costs;         ///< It ends at the last node that has been given one.
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
