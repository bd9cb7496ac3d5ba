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

namespace spdag {
inline namespace v1 {
namespace detail {

class dag_point;
struct shared_finish;

/// What an async does that is called directly in a finish.
enum class async_rule : unsigned char { joins, passes_through, is_refused };

/// The finish that a loose task would belong to if it were pushed now, or null.
inline finish_scope* current_finish() noexcept { return this_worker().finish; }

struct finish_scope : task {
  /// Whether the finish may have to wait for something that is not one of its tasks, because of hold().
  enum class ends : bool { with_its_tasks, when_released };

  explicit finish_scope(async_rule its_rule, ends when = ends::with_its_tasks) noexcept
      : task(marker), rule(its_rule), end_rule(when) {}

  /// Runs `body` and all the loose tasks that it leaves, and rethrows the first exception. A finish that can be held
  /// waits as a future does, so it first throws std::bad_alloc if there is no stack for its worker to go on with.
  void run(action body);
  /// The same, more quickly, for a finish that cannot be held and a caller whose limit was not raised.
  template <class Body>
  SPDAG_INLINE value_t<result_t<Body&>> run_unobserved(worker_state& self, Body& body) {
    enclosing = std::exchange(self.finish, this);
    self.push(*this);
    if (SPDAG_UNLIKELY(self.is_raised())) serve();
    auto result = run_body(body);
    close(self);
    if (SPDAG_UNLIKELY(errors.happened())) SPDAG_CONTAINED(rethrow());
    errors.assume_none();
    return result;
  }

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
  SPDAG_INLINE task* next_task(worker_state& self = this_worker()) noexcept {
    task* entry = self.newest();
    if (entry == this || entry == nullptr) return nullptr;
    return self.try_pop_loose(entry) ? entry : next_task_slowly();
  }

  /// For when next_task() has returned null: takes back a bundle that nobody has taken, and pops its newest task.
  task* next_public_task() noexcept;

  /// Runs its tasks that are on this fiber's private deque, and then those that are public.
  void drain_all() noexcept;

  const async_rule rule;
  const ends end_rule;
  finish_scope* enclosing;
  dag_point* observed = nullptr;  ///< The whole construct, if a tool is observing it.
  failure errors;
  uninitialized<shared_finish, 37 * sizeof(void*), alignof(void*)> shared;

 private:
  static constexpr task_type marker{task_kind::marker, nullptr};

  template <class Body>
  SPDAG_INLINE value_t<result_t<Body&>> run_body(Body& body) {
    SPDAG_TRY { return value_of(body); }
    SPDAG_CATCH(...) { note_exception(); }
    abandon();
  }

  SPDAG_INLINE void run_task(task& next) noexcept {
    SPDAG_TRY { next.type->run(next, !errors.happened()); }
    SPDAG_CATCH(...) { note_exception(); }
  }

  SPDAG_INLINE void close(worker_state& self) noexcept {
    // A finish with one async is common, and this way it takes no branch.
    if (task* next = next_task(self)) run_task(*next);
    if (SPDAG_UNLIKELY(!self.try_pop(*this))) close_slowly();
    self.finish = enclosing;
  }

  void drain() noexcept;
  SPDAG_API void note_exception() noexcept;
  SPDAG_API task* next_task_slowly() noexcept;
  SPDAG_API void close_slowly() noexcept;
  [[noreturn]] SPDAG_API void abandon();
  [[noreturn]] SPDAG_API void rethrow();
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
