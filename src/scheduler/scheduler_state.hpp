// The parts that all the workers of one scheduler share.
#pragma once

#include <spdag/scheduler.hpp>

#include "platform/process.hpp"
#include "scheduler/job_inbox.hpp"
#include "scheduler/thread_pool.hpp"
#include "scheduler/wait_backlog.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

/// Outlives its scheduler, for continuations that may become ready when that has gone.
struct scheduler_anchor {
  explicit scheduler_anchor(scheduler_state& its_scheduler) noexcept : scheduler(&its_scheduler) {}

  /// Counts one more job, which keeps the scheduler alive. False if it has gone.
  bool try_add_job(std::size_t slot);

  // Each outermost call reads this, so it is apart from the count of references.
  alignas(cache_line) const unsigned generation = fork_generation;
  std::mutex lock;
  scheduler_state* scheduler;
};

struct scheduler_state : scheduler_traits {
  /// The state behind `handle`. Throws usage_error for one from before a fork(), unless it is the default.
  static scheduler_state& of(const scheduler& handle);
  /// Destroys a scheduler: now, or as soon as it can be if this is one of its tasks.
  static void dispose(scheduler_state* doomed) noexcept;

  /// It starts no thread; see thread_pool::staff.
  explicit scheduler_state(options requested);
  ~scheduler_state();

  /// Puts a task of a submitted job in the inbox. The caller keeps the scheduler alive.
  void enqueue(task& entry, task_scope& home, task_inbox::rank rank) noexcept;
  /// Has each of its own threads make time for the inbox.
  void alert_threads() noexcept;

  /// The anchor, with a count of references that the worker in `slot` shares only with its neighbours.
  const std::shared_ptr<scheduler_anchor>& anchor_for(std::size_t slot) const noexcept {
    return anchor_copies[slot / striped_count::threads_per_stripe % anchor_copies.size()];
  }

  bool is_from_before_fork() const noexcept { return anchor->generation != fork_generation; }

  const incounter_rules finish_rules{{}, settings.workers};
  const std::shared_ptr<scheduler_anchor> anchor = std::make_shared<scheduler_anchor>(*this);
  std::vector<std::shared_ptr<scheduler_anchor>> anchor_copies{anchor};
  alignas(cache_line) shared_stacks stacks{settings.stack_size};
  alignas(cache_line) worker_table workers{*this};
  thread_pool threads{*this};
  alignas(cache_line) idle_set<job> idle{settings.workers};
  alignas(cache_line) job_inbox inbox;
  alignas(cache_line) wait_backlog backlog{settings.workers};
  std::atomic<std::uint64_t> nodes_made_outside{0};
  alignas(cache_line) worker_indices indices{settings.workers};
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
