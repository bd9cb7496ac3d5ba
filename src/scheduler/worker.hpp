// All that one thread has in one scheduler. A worker only holds its parts together; each part guards its own state.
//
// Invariant: the limit is raised while there is anything for the thread to attend to. Whoever gives it a cause raises
// the limit afterwards, and the thread calls raise_if_needed() each time that it lowers the limit or changes context.
#pragma once

#include "scheduler/dealer.hpp"
#include "scheduler/dispatcher.hpp"
#include "scheduler/handoff.hpp"
#include "scheduler/idle_set.hpp"
#include "scheduler/task_inbox.hpp"
#include "scheduler/thief.hpp"
#include "scheduler/work_queue.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

struct worker_block;

/// What an idle worker can be handed: one of its own fibers that has been woken, or else a task.
struct gift {
  fiber* runnable = nullptr;
  taken_task fresh{};
  unsigned reach = 1;  ///< See dealer.
  track_id giver = 0;
  bool is_one_of_many = false;  ///< See dealer::set_reach.
};

/// Workers are reused and never freed, so a late waker or a signal handler may always touch one.
struct worker : worker_base {
  static constexpr unsigned visiting = ~0U;
  /// The key of an open inlet is the address of a ready list, with this bit if it accepts tasks as well as fibers.
  static constexpr std::uintptr_t takes_tasks = 2;

  /// The calling thread's worker, or null outside a scheduler.
  static worker* current() noexcept { return running_scheduler() != nullptr ? &here() : nullptr; }
  static worker& here() noexcept { return static_cast<worker&>(this_worker()); }

  explicit worker(worker_block& its_block) noexcept : block(its_block) {}

  /// Its position in the scheduler's worker_table.
  std::size_t slot() const noexcept { return sleeper.slot; }

  /// From any thread: says that there may be new work for it, which its policy should take into account.
  void alert() noexcept {
    is_alerted = true;
    queue.limit.raise();
    sleeper.unpark();
  }

  void raise_if_needed() noexcept {
    if (fibers.confined().turns.is_due() || is_alerted || observed->task() != nullptr ||
        (context.scopes != nullptr && cancel_scope::is_cancelled(context.scopes)))
      queue.limit.raise();
  }

  void report(activity now) noexcept {
    doing.store(now, std::memory_order_relaxed);  // Needs no pair: a trace may start from a stale state.
    observed->report(now);
  }

  ticket held;

  // Other threads use these too.
  alignas(cache_line) work_queue<task_scope> queue{*this};
  alignas(cache_line) handoff<gift> inlet;
  alignas(cache_line) task_inbox mailbox;
  idle_set<job>::sleeper sleeper;
  std::atomic<bool> is_alerted{false};
  std::atomic<unsigned> thread_index{visiting};  ///< Among the scheduler's own threads, if it belongs to one.
  std::atomic<track_id> track{0};
  worker_block& block;

  // Only its own thread changes these.
  alignas(cache_line) dispatcher fibers{*this};
  thief stealing;
  dealer dealing;
  stack_cache stacks;
  std::atomic<activity> doing{activity::away};
  struct {
    tally steals, seizures, sleeps;
  } counts;
};

static_assert(sizeof(worker) < 16 * cache_line,
              "docs/reference/guarantees.md says how much the process keeps for each");

/// While one exists the calling thread is `self`, and the code that made it is the worker's first fiber.
class thread_binding {
 public:
  thread_binding(worker& self, const job* bound) noexcept;
  thread_binding(const thread_binding&) = delete;
  thread_binding& operator=(const thread_binding&) = delete;
  ~thread_binding();

 private:
  worker_state* previous_;
  const void* previous_scheduler_;
  fiber first_;
  std::optional<confinement> confined_;
};

/// While one exists the running fiber is in another context. The private deque is empty at both ends.
class context_scope {
 public:
  context_scope(worker& self, task_context context, finish_scope* finish = nullptr) noexcept
      : tasks(context, finish, &self.fibers.running()),
        self_(self),
        outer_context_(self.context),
        outer_finish_(self.finish),
        outer_base_(enter(context, context.its_job != nullptr ? &tasks : nullptr, finish)) {}
  context_scope(const context_scope&) = delete;
  context_scope& operator=(const context_scope&) = delete;
  ~context_scope() {
    enter(outer_context_, outer_base_, outer_finish_);
    assert(tasks.newest == nullptr);
  }

  task_scope tasks;

 private:
  task_scope* enter(task_context context, task_scope* base, finish_scope* finish) noexcept;

  worker& self_;
  task_context outer_context_;
  finish_scope* outer_finish_;
  task_scope* outer_base_;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
