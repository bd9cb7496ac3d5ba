// The parts that all the workers of one scheduler share.
#pragma once

#include <spdag/scheduler.hpp>

#include "platform/process.hpp"
#include "scheduler/thread_pool.hpp"
#include "scheduler/wait_backlog.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

struct scheduler_state : scheduler_traits {
  /// The state behind `handle`. Throws usage_error for one from before a fork(), unless it is the default.
  static scheduler_state& of(const scheduler& handle);
  /// The scheduler with this id, with one more job counted to keep it alive; or null if it has gone.
  static scheduler_state* find_and_add_job(std::uint64_t wanted);
  /// Destroys a scheduler: now, or as soon as it can be if this is one of its tasks.
  static void dispose(scheduler_state* doomed) noexcept;

  /// It starts no thread; see thread_pool::staff.
  explicit scheduler_state(options requested);
  ~scheduler_state();

  /// Puts a task of a submitted job in the inbox. The caller keeps the scheduler alive.
  void enqueue(task& entry, task_scope& home, task_inbox::rank rank) noexcept;
  /// Has each of its own threads make time for the inbox.
  void alert_threads() noexcept;

  bool is_from_before_fork() const noexcept { return generation_ != fork_generation; }

  const incounter_rules finish_rules{{}, settings.workers};
  std::uint64_t id = 0;  ///< Never reused.
  shared_stacks stacks{settings.stack_size};
  worker_table workers{*this};
  thread_pool threads{*this};
  alignas(cache_line) idle_set<job> idle;
  alignas(cache_line) task_inbox inbox;
  alignas(cache_line) wait_backlog backlog{settings.workers};
  std::atomic<std::uint64_t> nodes_made_outside{0};

 private:
  const unsigned generation_ = fork_generation;
  scheduler_state* next_live_ = nullptr;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
