// Where a task belongs: its job, its cancellation scopes and its finish.
#pragma once

#include <atomic>
#include <spdag/detail/task.hpp>

#include "platform/processor.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

class core;
class worker;
struct finish_scope;

/// One outermost call, run, submit or isolate, with all that it forks.
struct job {
  job(const job* its_parent, core& its_core, bool is_isolate) noexcept
      : parent(its_parent),
        root(its_parent != nullptr ? its_parent->root : this),
        depth(its_parent != nullptr ? its_parent->depth + 1 : 0),
        runs_on(&its_core),
        isolated(is_isolate || (its_parent != nullptr && its_parent->isolated)) {}

  /// Whether a thread that is confined to `bound` may run this job's tasks. A null `bound` confines nothing.
  bool is_within(const job* bound) const noexcept {
    if (bound == nullptr || bound == root) return true;
    const job* ancestor = this;
    while (ancestor->depth > bound->depth) ancestor = ancestor->parent;
    return ancestor == bound;
  }

  const job* parent;  ///< The job that waits for this one in run or isolate.
  const job* root;
  std::size_t depth;
  core* runs_on;
  bool isolated;
  /// The innermost job, this or one round it, whose caller is a free worker of its parent's scheduler.
  const job* borrower = parent != nullptr ? parent->borrower : nullptr;
  mutable std::atomic<bool> has_stand_in{false};
  worker* caller = nullptr;                    ///< The seat of the thread that is inside it, in run_job.
  mutable std::atomic<bool> owns_core{false};  ///< Whether its caller is to destroy the scheduler on the way out.
  float_mode mode = float_mode::current();
};

/// A link in the chain of cancellation scopes round a task.
///
/// A shield hides the scopes outside it while its flag is set. It stands over a promoted task whose owner was
/// unwinding at the time, and the owner clears it at the join unless the construct really began during the unwinding.
struct region {
  region(const region* its_parent, const std::atomic<bool>& its_flag, bool shield) noexcept
      : parent(its_parent), flag(its_flag), is_shield(shield) {}

  /// Whether tasks in `innermost` are cancelled. With `acting`, the scopes that are the cause are told so.
  static bool is_cancelled(const region* innermost, bool acting) noexcept;

  /// Whether any scope round `innermost` has been requested, shields or not. Those that have are told so.
  static bool poll(const region* innermost) noexcept;

  /// Has every task look at its scopes again, after a flag has changed. Safe in a signal handler.
  static void announce_change() noexcept;

  /// Clears the flag of a shield, and has the tasks under it look again.
  static void lift(std::atomic<bool>& shielded) noexcept;

  const region* parent;
  const std::atomic<bool>& flag;
  bool is_shield;
  mutable std::atomic<bool> had_effect{false};
  /// What a walk from here last found: the largest value for a cancellation, or else the count of changes when it found
  /// none.
  mutable std::atomic<std::uint64_t> verdict{0};
};

/// What all the entries of a private deque share. It changes only while the deque is empty.
struct task_context {
  const job* its_job = nullptr;
  const region* scopes = nullptr;
};

/// One fiber's share in a finish: the home of the tasks that it promotes. It outlives their stay on the public list,
/// and is guarded by that list's lock.
struct stake {
  task_context context;
  finish_scope* finish = nullptr;  ///< Null outside any finish.
  place vertex{};                  ///< Keeps the finish open. A stolen branch gets one only when it needs one.
  std::size_t bundles = 0;         ///< How many of its bundles are on the public list.
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
