// The parts of a finish that only the library sees; detail/finish_scope.hpp has the rest, and the invariant.
#pragma once

#include <spdag/detail/finish_scope.hpp>

#include "observer/observer.hpp"
#include "platform/sanitizer.hpp"
#include "scheduler/submission.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

/// Ends a vertex. True if its finish vertex is now ready.
inline bool signal_place(const place& vertex) noexcept {
  void* counter = vertex.finish;
  sanitizer::release(counter);
  if (!vertex.signal()) return false;
  sanitizer::acquire(counter);
  return true;
}

/// A one-shot signal from any thread to one fiber.
class latch {
 public:
  /// The latch may be destroyed as soon as this has begun to take effect.
  void set() noexcept;
  /// A join: it needs no spare stack, and just holds up the worker if there is none.
  void wait() noexcept;
  /// Whether wait() would return at once.
  bool is_set() const noexcept { return state_ == this; }

 private:
  std::atomic<void*> state_{nullptr};  // Null, the waiting fiber, or `this` once set.
};

/// The part of a finish that exists once its marker has been promoted.
struct shared_finish {
  shared_finish(finish_scope& scope, worker* its_owner, task_scope& its_outer, const cancel_scope* scopes,
                thread_env& env, bool unwinding, label_id its_label) noexcept;

  worker* const owner;  ///< Null for a submitted job, which has no frame to wait in.
  task_scope& outer;
  std::atomic<bool> shielded;
  const label_id label;
  const cancel_scope shield;
  const task_context context;  ///< For its tasks on other fibers.
  incounter<thread_env> counter;
  task_scope own;
  latch ended;
};

/// A finish whose marker also begins a new chain of cancellation scopes. Thieves hear of that only if the marker is
/// promoted, so the owner can enter it with older tasks on its deque, and with no lock.
struct detached_finish : finish_scope {
  static constexpr task_type its_type{task_kind::marker, nullptr};

  explicit detached_finish(const cancel_flag& flag) noexcept
      : finish_scope(async_rule::is_refused), scope(nullptr, flag) {
    type = &its_type;
  }

  const cancel_scope scope;
};

/// The finish of a submitted job. It has no frame, so it holds no stack while it waits.
class submitted_scope : public finish_scope {
 public:
  /// A null `target` means the current scheduler.
  explicit submitted_scope(const scheduler* target)
      : finish_scope(async_rule::is_refused, ends::when_released), submission_(target, false) {}
  submitted_scope(const submitted_scope&) = delete;
  submitted_scope& operator=(const submitted_scope&) = delete;
  virtual ~submitted_scope() = default;

  void admit() { submission_.admit(); }

  /// Queues an admitted job, which then owns itself. `flag` cancels it.
  void launch(loose_task& first, const cancel_flag& flag) noexcept;

  /// For its first task to call.
  void report_start() const noexcept { submission_.report_start(); }

  /// Called once all its tasks have ended.
  void end() noexcept;

 private:
  virtual void on_end() noexcept = 0;

  submission submission_;
  std::optional<cancel_scope> cancel_scope_;
  task_scope outer_;
};

/// Stands on the deque for a branch whose fork is being observed.
struct observed_branch : branch_task {
  static void run(task& erased, bool execute) {
    auto& self = static_cast<observed_branch&>(erased);
    self.fork.run_task({}, [&] { self.inner.type->run(self.inner, execute); });
  }
  static constexpr task_type its_type{task_kind::branch, run};

  observed_branch(dag_point& its_fork, task& its_inner) noexcept
      : branch_task(its_type), fork(its_fork), inner(its_inner) {}

  dag_point& fork;
  task& inner;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
