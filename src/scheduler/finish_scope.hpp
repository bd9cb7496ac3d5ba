// A finish, built lazily.
//
// Invariant: until its marker is promoted, all of a finish's tasks lie above that marker on one private deque, which
// is then the only count of them. Promoting the marker makes the in-counter, and from then on each bundle and each
// fiber that holds tasks of the finish owns one vertex of it, spawned before the deque's lock is released.
#pragma once

#include <spdag/detail/failure.hpp>

#include "platform/sanitizer.hpp"
#include "profile/recording.hpp"
#include "scheduler/fiber.hpp"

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

/// The part of a finish that exists once its marker has been promoted.
struct shared_finish {
  shared_finish(finish_scope& scope, core& its_scheduler, worker* its_owner, stake& its_outer, thread_env& env,
                bool unwinding) noexcept;

  core& scheduler;
  worker* owner;  ///< Null for a submitted job, which has no frame to wait in and calls `on_end` instead.
  void (*on_end)(finish_scope&) noexcept = nullptr;
  stake& outer;
  std::atomic<bool> shielded;
  label_id label = no_label;
  region shield;
  task_context context;  ///< For its tasks on other fibers.
  incounter<thread_env> counter;
  stake own;
  latch ended;
};

/// What an async that is called directly in a scope does.
enum class async_rule : unsigned char { joins, passes_through, is_refused };

struct finish_scope : task {
  explicit finish_scope(async_rule its_rule) noexcept : task(marker), rule(its_rule) {}

  /// Runs `body` and all the loose tasks that it leaves, and rethrows the first exception. Inside a construct only.
  void run(worker& self, action body);

  /// A vertex that keeps the finish open until it is given to release(). Only from `body`.
  place hold(worker& self) noexcept;
  void release(const place& vertex) noexcept;

  /// Adds a task from anywhere, once the marker has been promoted. The caller knows that the finish is open.
  void post(loose_task& added) noexcept;

  /// Runs the scope's tasks that are on this fiber's private deque.
  void drain(worker& self) noexcept;
  /// The same, and then the bundles of `share` that nobody has taken.
  void drain_all(worker& self, stake& share) noexcept;

  bool takes_asyncs() const noexcept { return rule == async_rule::joins; }

  const async_rule rule;
  finish_scope* enclosing;
  meeting* recorded = nullptr;  ///< Where its tasks end, if they are being measured.
  failure errors;
  uninitialized<shared_finish> shared;

 private:
  static constexpr task_type marker{task_kind::marker, nullptr};

  void close_slowly(worker& self) noexcept;
};

/// What a promoted branch tells its join.
struct branch_outcome {
  static branch_outcome& of(task& branch) noexcept {
    return *std::launder(reinterpret_cast<branch_outcome*>(static_cast<branch_task&>(branch).outcome));
  }

  std::atomic<bool> shielded;
  label_id label;
  latch ended{};
  uninitialized<std::exception_ptr> error{};  ///< Made by the thief and destroyed by the join.
};
static_assert(sizeof(branch_outcome) <= sizeof(branch_task::outcome));

/// Stands on the deque for a branch that is being recorded.
struct recorded_branch : branch_task {
  static void run(task& erased, bool execute) {
    auto& self = static_cast<recorded_branch&>(erased);
    self.fork.run([&] { self.inner.type->run(self.inner, execute); });
  }
  static constexpr task_type its_type{task_kind::branch, run};

  recorded_branch(strand& caller, task& its_inner) noexcept : branch_task(its_type), fork(caller), inner(its_inner) {}

  junction fork;
  task& inner;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
