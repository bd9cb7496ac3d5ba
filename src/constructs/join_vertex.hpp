// A finish vertex of a dag with bodies, and the pins that say when its `then` may be destroyed.
//
// A body may go on running after its vertex has signalled, and `then` may own memory that it uses. So `then` is
// destroyed, and signals implicitly, only when nothing pins it: no fiber that is running a body ahead of it, and no
// inner `then` that is waiting to be destroyed.
//
// Invariant: only someone who has a live vertex ahead of a join, or a pin on it, adds a pin. So once the join is ready,
// whoever holds all its pins is alone with it, and needs no atomic operation.
#pragma once

#include <spdag/dag.hpp>

#include "scheduler/front_end.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

struct vertex_access {
  static place& place_of(dag::vertex& vertex) noexcept { return vertex.where_; }
  static dag::vertex make_unplaced() noexcept { return dag::vertex(dag::vertex::unplaced{}); }
};

inline place& place_of(vertex_task& body) noexcept { return vertex_access::place_of(body.own.get()); }

/// Begins to put a body in a dag. The caller fills in the result where it lies, since a copy would stall the processor.
SPDAG_INLINE place& new_place(vertex_task& body, join_vertex* after = nullptr) noexcept {
  body.own.construct_from(vertex_access::make_unplaced);
  body.after = after;
  return place_of(body);
}

struct dag_state {
  dag_state(finish_scope& its_scope, dag::incounter_policy policy) noexcept
      : scheduler(*running_scheduler()), scope(its_scope), rules(policy, traits_of(scheduler).settings.workers) {}

  scheduler_state& scheduler;
  finish_scope& scope;
  const incounter_rules rules;
  place keeps_open{};
};

/// The `then` of a chain, or the dag's terminal.
struct join_vertex : incounter<thread_env> {
  join_vertex(dag_state& its_dag, thread_env& env, vertex_task* its_then = nullptr, join_vertex* its_outer = nullptr)
      : incounter(its_dag.rules, env), dag(its_dag), then(its_then), outer(its_outer) {}

  static join_vertex& of(const place& vertex) noexcept { return static_cast<join_vertex&>(*vertex.finish); }

  dag_state& dag;
  vertex_task* const then;   ///< Null for the terminal, which outlives every body and so needs no pins.
  join_vertex* const outer;  ///< The finish vertex of `then`.
  /// One is released when `then` has run. The other is kept for the fiber that runs the chain's first body.
  std::atomic<std::uint32_t> pins{2};
  bool has_spare_pin = true;
  bool pins_outer = false;
  point_ptr observed;  ///< For a chain in a dag that is being observed.
};

SPDAG_INLINE void make_ready(dag_state& dag, vertex_task& ready) noexcept {
  SPDAG_LIKELY(current_finish() == &dag.scope) ? push(ready) : dag.scope.post(ready);
}

/// Starts whatever waited for a finish vertex that has become ready.
void start_after(join_vertex& join) noexcept;

inline void signal_vertex(const place& vertex) noexcept {
  join_vertex& join = join_vertex::of(vertex);
  if (signal_place(vertex)) start_after(join);
}

/// In a dag that is being observed: the point that a vertex's path leads to.
inline dag_point& point_ahead_of(const place& vertex) noexcept {
  const join_vertex& ahead = join_vertex::of(vertex);
  return ahead.observed ? *ahead.observed : *ahead.dag.scope.observed;
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
