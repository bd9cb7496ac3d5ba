// A graph made ready to run.
//
// Invariant: between runs, each step's `waiting` equals its `inputs`. No step has more than `widest` inputs or outputs:
// a wider node gets a tree of relays, which are steps with no body. So no counter is shared by many workers, and no
// worker has to release many successors alone.
#pragma once

#include <spdag/detail/failure.hpp>
#include <spdag/detail/task.hpp>
#include <spdag/graph.hpp>
#include <string_view>
#include <vector>

#include "constructs/arena.hpp"
#include "observer/observer.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

using node_index = std::uint32_t;
inline constexpr node_index no_node = UINT32_MAX;

/// An array whose memory is not touched.
template <class T>
std::unique_ptr<T[]> make_uninitialized(std::size_t count) {
  return std::unique_ptr<T[]>(new T[count]);  // NOLINT(modernize-make-unique): that would write zeros.
}

struct graph_edge {
  node_index from, to;
};

/// A graph as its user built it, in the order of building.
struct graph_parts {
  /// Empty for a node that has none.
  std::string_view name_of(node_index index) const noexcept {
    return index < names.size() ? names[index] : std::string_view();
  }

  arena_array<node_body*> bodies;
  arena_array<std::string_view> names;  ///< It ends at the last node that has a name.
  arena_array<graph_edge> edges;
};

class graph_plan {
 public:
  static constexpr std::uint32_t widest = 32;

  /// The first steps are the nodes, in order. `parts` must outlive the plan, unchanged. Throws std::bad_alloc.
  explicit graph_plan(const graph_parts& parts);

  /// The nodes of some cycle, in order; or none.
  std::vector<node_index> find_cycle() const;

  /// The most inputs or outputs that any step has.
  std::size_t greatest_width() const noexcept;

  struct successor_range {
    const node_index* begin() const noexcept { return first; }
    const node_index* end() const noexcept { return last; }

    const node_index* first;
    const node_index* last;
  };

  successor_range successors_of(node_index index) const noexcept {
    const node_index* first = successors_.get() + steps_[index].first_successor;
    return {first, first + steps_[index].outputs};
  }

  /// The relay that precedes every node with no input. The nodes come before it, and the other relays after.
  node_index root() const noexcept { return root_; }
  node_index step_count() const noexcept { return step_count_; }
  std::uint8_t inputs_of(node_index index) const noexcept { return steps_[index].inputs; }
  node_body* body_of(node_index index) const noexcept { return steps_[index].body; }

  /// Runs every step, as a plain task. Only if there is no cycle. A node's name, unless it is empty, is its label.
  void run();

 private:
  /// It has no initialisers, so that an array of them is written only once.
  struct step {
    node_body* body;
    std::uint32_t first_successor;
    std::uint8_t outputs;
    std::uint8_t inputs;
    std::atomic<std::uint8_t> waiting;
  };

  /// Stands on a deque for a step that is ready. Once it has been taken off, it can stand for another.
  struct step_task : loose_task {
    static void run(task& erased, bool execute);
    static constexpr task_type its_type{task_kind::loose, run};

    explicit step_task(graph_plan& its_plan) noexcept : loose_task(its_type), plan(its_plan) {}

    graph_plan& plan;
    node_index index = 0;
  };

  struct task_room {
    alignas(step_task) unsigned char bytes[sizeof(step_task)];
  };

  class builder;

  static bool count_input(step& next) noexcept;
  void run_observed(node_index index);
  void push_step(node_index index, task*& spares) noexcept;
  void run_from(node_index index, task* spares);
  void reset() noexcept;

  const graph_parts& parts_;
  const node_index root_;  // A relay that precedes every node with no input.
  node_index step_count_ = 0;
  bool may_have_cycle_ = true;
  std::unique_ptr<step[]> steps_;
  std::unique_ptr<node_index[]> successors_;
  std::unique_ptr<task_room[]> rooms_;  // One for each step, so that a run never allocates. Few are ever touched.
  std::vector<point_ptr> points_;       // During a run that is being observed, one for each step.
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
