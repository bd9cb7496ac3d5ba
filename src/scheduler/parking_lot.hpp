// Waiting on an address, for tasks and plain threads alike: a futex that suspends fibers.
//
// Invariant: a waiter checks its condition and queues under one lock, and a waker changes the condition before it takes
// that lock. The waker uses the address only as a key, so the object there may be destroyed as soon as it has changed.
#pragma once

#include <spdag/detail/function_ref.hpp>

#include "platform/futex.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

enum class wait_kind : unsigned char {
  join,    ///< For work that is under way. It needs no spare stack, and so never throws.
  signal,  ///< For something that any task, even one that has not started, might have to do.
  lock,    ///< For its turn at something that another has taken and will give back.
};

/// Waits for a wake on `key`, if `is_blocked()`. False if the deadline came first. Throws std::bad_alloc if the worker
/// could not go on, and std::system_error if it needed a thread that could not be started.
bool wait_on(const void* key, wait_kind kind, function_ref<bool()> is_blocked, time_point deadline = time_point::max());

/// The same, but it throws `cancelled` if the task is, and returns true if it becomes so. Callers wait in a loop, so
/// they get one more try at what they wanted, and no wake is lost with the exception.
bool wait_interruptibly_on(const void* key, wait_kind kind, function_ref<bool()> is_blocked,
                           time_point deadline = time_point::max());

enum class wake : bool {
  /// One waiter that will run at once. Until it finds one it also wakes the longest waiter of each busy thread, since
  /// any of those threads may be blocked, or be inside an isolate that is waiting here too.
  enough,
  everyone,
};

void wake_on(const void* key, wake whom) noexcept;

}  // namespace detail
}  // namespace v1
}  // namespace spdag
