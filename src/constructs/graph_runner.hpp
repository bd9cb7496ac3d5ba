// Runs a plan when there is more to do than to call every node: when the graph has conditions, loops, inner graphs or
// costs, when it is itself an inner graph, or when the run is partial or keeps going. Other runs are graph_plan's.
//
// Each step of the run is *visited* once, after all its predecessors, whether or not its node is skipped. So the order
// between two nodes holds across skipped ones, and a tool sees the same edges. A visit hands *marks* to the step's
// successors, which say how it ended. A step gathers the union of its inputs' marks, and that alone decides whether it
// runs. A relay hands on what it gathered, so it changes nothing.
//
// A ready step waits on a deque as a *ticket*. In a graph with costs, the ready nodes are in one ranked set instead,
// and a ticket is only the right to take the first of them, some number of times. Whoever redeems one uses one right
// and pushes the rest in halves, so that a thief gets many in one steal. Invariant: the set has a node for every right.
#pragma once

#include <atomic>
#include <exception>
#include <vector>

#include "constructs/graph_extras.hpp"
#include "constructs/graph_ranking.hpp"
#include "platform/spin_lock.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

/// What one call of the user's shares with all the inner graphs that it runs.
struct graph_call {
  const bool keeps_going;
  std::atomic<bool> has_stopped{false};  ///< A node has thrown, and its exception is on its way to the caller.
};

struct node_failure {
  node_index index;
  std::exception_ptr error;
};

/// Both lists are in the order of the nodes.
struct run_outcome {
  std::vector<node_failure> failures;
  std::vector<node_index> skipped;  ///< The nodes of the run that depend on a failure.
};

class graph_runner {
 public:
  /// Both must outlive the runner, unchanged. Throws std::bad_alloc.
  graph_runner(const graph_state& its_graph, const graph_plan& plan);

  /// Unless the call keeps going, this throws the first failure.
  run_outcome run_all(graph_call& call);

  /// Likewise, for `targets` and what they depend on. Only the first call looks at any other step.
  run_outcome run_only(const std::vector<node_index>& targets, graph_call& call);

 private:
  /// A node that was skipped for a condition hands on none of these.
  static constexpr std::uint8_t follows_success = 1, follows_false = 2, follows_failure = 4;

  struct step {
    std::atomic<std::uint8_t> waiting{0};
    std::atomic<std::uint8_t> marks{0};
    bool is_selected = false;   ///< Only during a partial run.
    node_index next = no_node;  ///< Links the steps that one visit has made ready.
  };

  struct ticket : loose_task {
    static void run(task& erased, bool execute);
    static constexpr task_type its_type{task_kind::loose, run};

    explicit ticket(graph_runner& its_runner) noexcept : loose_task(its_type), runner(its_runner) {}

    graph_runner& runner;
    node_index index = 0;  ///< The step; or, with costs, the number of the first right.
    std::uint32_t rights = 1;
  };

  struct ticket_room {
    alignas(ticket) unsigned char bytes[sizeof(ticket)];
  };

  /// What lasts for one run.
  struct run_state {
    graph_call& call;
    const std::vector<node_index>* selection;  ///< Null if the run is not partial.
    std::vector<point_ptr> points{};           ///< If it is being observed, one for each step.
    std::vector<node_failure> failures{};
    spin_lock failures_lock{};
  };

  /// Workers write this, and only read the rest of the runner.
  struct alignas(cache_line) ranked_set {
    ranked_set(const graph_plan& plan, const std::vector<double>& costs) : nodes(plan, costs) {}

    ranked_nodes nodes;
    alignas(cache_line) spin_lock lock;
    std::uint32_t rights_given = 0;  ///< In this run.
  };

  void list_predecessors();
  void arm(node_index index) noexcept;
  run_outcome run(graph_call& call, const std::vector<node_index>* selection);
  std::vector<node_index> list_skipped() const;
  void make_points(dag_point& whole);

  void run_from(node_index index, task* spares);
  node_index share_out(node_index ready, task*& spares) noexcept;
  node_index share_out_by_rank(node_index ready, task*& spares);
  void share_out_rights(std::uint32_t first, std::uint32_t count, task*& spares) noexcept;
  void push_ticket(node_index index, std::uint32_t rights, task*& spares) noexcept;
  node_index redeem(task& taken, task*& spares) noexcept;

  bool is_in_run(node_index index) const noexcept { return run_->selection == nullptr || steps_[index].is_selected; }
  bool has_work(node_index index) const noexcept;
  node_index visit(node_index index, node_index ready);
  bool arrive(node_index index, std::uint8_t marks) noexcept;
  std::uint8_t settle(node_index index);
  std::uint8_t settle_observed(node_index index);
  std::uint8_t attempt(node_index index);
  std::uint8_t execute(node_index index);
  bool run_inner(const special_node& holder);
  void note_failure(node_index index, std::exception_ptr error);

  const graph_state& graph_;
  const graph_plan& plan_;
  std::vector<step> steps_;
  std::vector<const special_node*> specials_;  // For each node, or empty if all are plain.
  std::unique_ptr<ticket_room[]> rooms_;       // One for each step, so that a run never allocates for them.
  std::unique_ptr<ranked_set> ranked_;         // Null unless the graph has costs.
  // Empty until the first partial run. A step has as many predecessors, side by side, as it has inputs.
  std::vector<std::uint32_t> first_predecessor_;
  std::vector<node_index> predecessors_;
  run_state* run_ = nullptr;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
