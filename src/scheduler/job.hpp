// Where a task belongs: its job, its cancellation scopes and its finish.
#pragma once

#include <spdag/priority.hpp>

#include "platform/processor.hpp"
#include "scheduler/cancel_scope.hpp"
#include "scheduler/public_list.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

struct fiber;
struct finish_scope;
struct scheduler_state;
struct worker;

/// One outermost call, run, submit or isolate, with all that it forks.
struct job {
  job(const job* its_parent, scheduler_state& its_scheduler, bool is_isolate) noexcept
      : parent(its_parent),
        runs_on(its_scheduler),
        isolated(is_isolate || (its_parent != nullptr && its_parent->isolated)) {}

  /// Whether a thread that is confined to `bound` may run this job's tasks. A null `bound` confines nothing.
  bool is_within(const job* bound) const noexcept {
    if (bound == nullptr || bound == root) return true;
    const job* ancestor = this;
    while (bound->root == root && ancestor->depth > bound->depth) ancestor = ancestor->parent;
    return ancestor == bound;
  }

  const job* const parent;  ///< The job that waits for this one in run or isolate.
  scheduler_state& runs_on;
  const bool isolated;
  const job* const root = parent != nullptr ? parent->root : this;
  /// The job by which its chain of parents last entered this scheduler.
  const job* const entry = parent != nullptr && &parent->runs_on == &runs_on ? parent->entry : this;
  const std::size_t depth = parent != nullptr ? parent->depth + 1 : 0;
  /// The innermost job, this or one round it, that has taken a free thread from its parent's scheduler by calling run.
  const job* borrower = parent != nullptr ? parent->borrower : nullptr;
  worker* caller = nullptr;  ///< The worker that called run or isolate, or null for a submitted job.
  /// Its priority in this scheduler. A job that has a caller of its own here counts as normal.
  priority level = entry != this ? entry->level : priority::normal;
  float_mode mode = float_mode::current();
  mutable std::atomic<bool> has_stand_in{false};    ///< For a borrower: whether its thread has been replaced.
  mutable std::atomic<bool> owns_scheduler{false};  ///< Whether its caller is to destroy the scheduler on the way out.
  mutable std::atomic<unsigned> stand_ins{0};   ///< For an `entry`: its nested runs whose threads have been replaced.
  mutable std::atomic<unsigned> in_backlog{0};  ///< For an `entry`: its part of the scheduler's wait_backlog.
  /// For a submitted job: what worker_indices knows it by. Zero until one of its tasks calls worker_index().
  mutable std::atomic<std::uint64_t> index_key{0};
};

/// What all the entries of a private deque share. It changes only while the deque is empty.
struct task_context {
  const job* its_job = nullptr;
  const cancel_scope* scopes = nullptr;
};

/// A task that has been taken off a public list, with what it needs of its scope, which may be gone by now.
struct taken_task {
  explicit operator bool() const noexcept { return entry != nullptr; }

  task* entry = nullptr;
  task_context context;
  finish_scope* finish = nullptr;
};

/// The tasks that one fiber makes in one context and one finish. It outlives their stay on a public list, and is
/// guarded by that list's lock.
struct task_scope : listed_tasks<task> {
  using job_type = job;
  using taken = taken_task;

  task_scope() noexcept = default;
  task_scope(task_context its_context, finish_scope* its_finish, const fiber* its_owner, place own = {}) noexcept
      : context(its_context), finish(its_finish), owner(its_owner), vertex(own) {}

  const job& its_job() const noexcept { return *context.its_job; }
  bool has_caller() const noexcept { return its_job().caller != nullptr; }
  bool is_within(const job* bound) const noexcept { return its_job().is_within(bound); }
  taken_task hand_out(task& entry) const noexcept { return {&entry, context, finish}; }

  task_context context;
  finish_scope* finish = nullptr;  ///< Null outside any finish.
  const fiber* owner = nullptr;    ///< The fiber that will run the tasks if nobody takes them, or null.
  place vertex{};                  ///< Keeps the finish open. A stolen branch gets one only when it needs one.
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
