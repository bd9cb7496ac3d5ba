// A finish, built lazily. Every construct whose tasks are not joined one by one is a finish underneath.
//
// A finish begins by pushing a *marker* on the deque. Its tasks are *loose*: they do not say which finish they belong
// to, since that is the one whose marker is next below them.
//
// Invariant: until its marker is promoted, all of a finish's tasks lie above that marker on one private deque, which
// is then the only count of them. Promoting the marker makes the in-counter, and from then on each bundle and each
// fiber that holds tasks of the finish owns one vertex of it, spawned before the deque's lock is released.
#pragma once

#include <spdag/detail/failure.hpp>
#include <spdag/detail/worker_state.hpp>

#include "observer/observer.hpp"
#include "platform/sanitizer.hpp"
#include "scheduler/job.hpp"

namespace spdag {
inline namespace v1 {

class scheduler;

namespace detail {

struct scheduler_anchor;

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
  shared_finish(finish_scope& scope, worker* its_owner, task_scope& its_outer, thread_env& env, bool unwinding,
                label_id its_label) noexcept;

  worker* const owner;  ///< Null for a submitted job, which has no frame to wait in.
  task_scope& outer;
  std::atomic<bool> shielded;
  const label_id label;
  const cancel_scope shield{outer.context.scopes, shielded};
  /// For its tasks on other fibers.
  const task_context context{outer.context.its_job, shielded ? &shield : outer.context.scopes};
  incounter<thread_env> counter;
  task_scope own;
  latch ended;
};

/// What an async does that is called directly in a finish.
enum class async_rule : unsigned char { joins, passes_through, is_refused };

/// The finish that a loose task would belong to if it were pushed now, or null.
inline finish_scope* current_finish() noexcept { return this_worker().finish; }

struct finish_scope : task {
  /// Whether the finish may have to wait for something that is not one of its tasks, because of hold().
  enum class ends : bool { with_its_tasks, when_released };

  explicit finish_scope(async_rule its_rule, ends when = ends::with_its_tasks) noexcept
      : task(marker), rule(its_rule), ends_(when) {}

  /// Runs `body` and all the loose tasks that it leaves, and rethrows the first exception. A finish that can be held
  /// waits as a future does, so it first throws std::bad_alloc if there is no stack for its worker to go on with.
  void run(action body);
  /// The same, more quickly, for a finish that cannot be held and a caller whose limit was not raised.
  void run_unobserved(action body);

  /// A vertex that keeps the finish open until it is given to release(). Only from one of its own tasks.
  place hold() noexcept;
  void release(const place& vertex) noexcept;

  /// Adds a task from anywhere, once the marker has been promoted. The caller knows that the finish is open.
  void post(loose_task& added) noexcept;

  /// From one of its own tasks: adds a task that only the worker with this number may take, when it is next idle.
  void mail(loose_task& added, task_scope& envelope, unsigned worker_number) noexcept;

  /// Runs the tasks that the calling fiber has left unstarted, on a new fiber that begins with `initial`. Returns when
  /// they have ended, or false as soon as one waits. It does nothing without a stack.
  bool run_pending(const front_end_locals& initial) noexcept;

  /// Pops the next of its tasks, or returns null at its marker or the bottom of the deque.
  SPDAG_INLINE task* next_task() noexcept {
    worker_state& self = this_worker();
    task* entry = self.newest();
    if (entry == this || entry == nullptr) return nullptr;
    return self.try_pop_loose(entry) ? entry : next_task_slowly();
  }

  /// For when next_task() has returned null: takes back a bundle that nobody has taken, and pops its newest task.
  task* next_public_task() noexcept;

  /// Runs its tasks that are on this fiber's private deque, and then those that are public.
  void drain_all() noexcept;

  const async_rule rule;
  finish_scope* enclosing;
  dag_point* observed = nullptr;  ///< The whole construct, if a tool is observing it.
  failure errors;
  uninitialized<shared_finish> shared;

 private:
  static constexpr task_type marker{task_kind::marker, nullptr};

  void run_task(task& next) noexcept;
  void drain() noexcept;
  task* next_task_slowly() noexcept;
  void close_slowly() noexcept;

  const ends ends_;
};

/// The finish of a submitted job. It has no frame, so it holds no stack while it waits.
class submitted_scope : public finish_scope {
 public:
  /// Notes the scheduler, which is the current one if `target` is null, and the caller's floating-point mode. A job
  /// that `is_for_later` goes to the default scheduler if its own has been destroyed by then.
  submitted_scope(const scheduler* target, bool is_for_later);
  submitted_scope(const submitted_scope&) = delete;
  submitted_scope& operator=(const submitted_scope&) = delete;
  virtual ~submitted_scope();

  /// Makes sure that a thread will run the job, or throws.
  void admit();

  /// Queues an admitted job, which then owns itself. `flag` cancels it.
  void launch(loose_task& first, const cancel_flag& flag) noexcept;

  /// Called once all its tasks have ended.
  void end() noexcept;

 private:
  virtual void on_end() noexcept = 0;

  scheduler_state* target_;
  const std::size_t slot_;                    // See thread_pool::add_job.
  std::shared_ptr<scheduler_anchor> anchor_;  // Only for a job that is for later.
  const float_mode mode_ = float_mode::current();
  std::optional<job> job_;  // Exists once it has been admitted.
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
