// The stacks of one work_first::run, and the ordinary tasks that host its strands.
//
// Invariant: a strand is a guest of whichever fiber resumed it, and returns to that fiber's home when it cannot go on.
// So ordinary frames never change threads. While a guest runs, the worker's stack always counts as low: changing the
// limit at each spawn would take an atomic operation, and this way any other construct moves to a stack of its own.
#pragma once

#include <spdag/work_first.hpp>

#include "scheduler/front_end.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

/// Stacks go back to the scheduler only at the end, since its caches are too small for a deep recursion.
struct cactus : finish_scope {
  cactus() noexcept : finish_scope(async_rule::passes_through) {}
  ~cactus() {
    while (stack* each = idle.pop()) give_stack(*each);
  }

  spin_lock lock;
  stack_list idle;
};

/// A strand that is not running, with what it takes to another thread.
struct suspension {
  execution_context& adopt() noexcept {
    state.restore();
    return at;
  }

  execution_context at;
  task_locals state;
};

/// Its destructor puts back the count of exceptions that it began with, so no exception may pass through it.
class strand_host {
 public:
  static strand_host& current() noexcept { return *locals().strands; }

  strand_host() noexcept
      : whole(static_cast<cactus&>(*current_finish())),
        outer_(std::exchange(locals().strands, this)),
        stack_limit_(exchange_stack_limit(attention::raised - 1)) {}
  strand_host(const strand_host&) = delete;
  strand_host& operator=(const strand_host&) = delete;

  ~strand_host() {
    home.adopt();
    exchange_stack_limit(stack_limit_);
    locals().strands = outer_;
    whole.lock.lock();
    shed_and_unlock(0);
  }

  bool has_stack() const noexcept { return idle_.size() > 0; }

  /// Throws std::bad_alloc.
  void reserve_stack() {
    if (has_stack()) return;
    if (const std::lock_guard guard(whole.lock); whole.idle.size() > 0) return idle_.push(*whole.idle.pop());
    idle_.push(detail::take_stack());
  }

  stack& take_stack() noexcept { return welcome(*idle_.pop()); }

  /// For the stack of a strand that is about to run here. Its backtraces lead to the host, since its parent may be
  /// running on another thread.
  stack& welcome(stack& guest) const noexcept {
    guest.link_to(home.at);
    return guest;
  }

  /// The caller may still be running on `spent`. This is part of a join, so it never waits for the lock.
  void give_stack(stack& spent) noexcept {
    if (SPDAG_UNLIKELY(idle_.size() >= most_kept) && whole.lock.try_lock()) shed_and_unlock(most_kept / 2);
    idle_.push(spent);
  }

  cactus& whole;
  suspension home;
  frame_state* syncing = nullptr;  ///< Set by a strand that comes home to wait for its children.

 private:
  static constexpr std::size_t most_kept = 64;

  void shed_and_unlock(std::size_t keep) noexcept {
    const std::lock_guard guard(whole.lock, std::adopt_lock);
    while (idle_.size() > keep) whole.idle.push(*idle_.pop());
  }

  strand_host* outer_;
  std::uintptr_t stack_limit_;
  stack_list idle_;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
