// A graph made ready to run.
//
// Invariant: between runs, each step's `waiting` equals its `inputs`. No step has more than `widest` inputs or outputs:
// a wider node gets a tree of relays, which are steps with no body. So no counter is shared by many workers, and no
// worker has to release many successors alone.
#pragma once

#include <spdag/detail/failure.hpp>
#include <spdag/detail/task.hpp>
#include <spdag/graph.hpp>
#include <vector>

#include "observer/observer.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

using node_index = std::uint32_t;

struct graph_edge {
  node_index from, to;
};

class graph_plan {
 public:
  static constexpr std::size_t widest = 32;

  /// The first steps are the nodes, in order. Throws std::bad_alloc.
  graph_plan(const std::vector<std::unique_ptr<node_body>>& bodies, std::vector<graph_edge> edges);

  /// The nodes of some cycle, in order; or none.
  std::vector<node_index> find_cycle() const;

  /// The most inputs or outputs that any step has.
  std::size_t greatest_width() const noexcept;

  /// Only if there is no cycle. A node's name, unless it is empty, is its label.
  void run(const std::vector<std::string>& names);

 private:
  struct step {
    node_body* body = nullptr;
    node_index first_successor = 0;
    std::uint32_t inputs = 0;
    std::atomic<std::uint32_t> waiting{0};
  };

  /// Apart from the steps, since most of those never go on a deque.
  struct step_task : loose_task {
    static void run(task& erased, bool execute);
    static constexpr task_type its_type{task_kind::loose, run};

    step_task() noexcept : loose_task(its_type) {}

    graph_plan* plan = nullptr;
  };

  struct successor_range {
    const node_index* begin() const noexcept { return first; }
    const node_index* end() const noexcept { return last; }

    const node_index* first;
    const node_index* last;
  };

  successor_range successors_of(node_index index) const noexcept {
    return {successors_.data() + steps_[index].first_successor, successors_.data() + steps_[index + 1].first_successor};
  }

  static bool count_input(step& next) noexcept;
  void run_observed(node_index index);
  void run_from(node_index index);
  void reset() noexcept;

  node_index root_;          // A relay that precedes every node with no input.
  std::vector<step> steps_;  // One more, to end the last range of successors.
  std::vector<node_index> successors_;
  std::vector<step_task> tasks_;
  // These are for one run.
  const std::vector<std::string>* names_ = nullptr;
  std::vector<point_ptr> points_;  // One for each step, if the run is being observed.
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
