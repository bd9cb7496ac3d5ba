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
  signal,  ///< For something that any task might have to do.
  lock,    ///< For a spdag::mutex.
  join,    ///< For work that is under way. It needs no spare stack, and so never throws.
};

/// Waits for a wake on `key`, if `is_blocked()`. False if the deadline came first. Throws std::bad_alloc if the worker
/// could not go on, and std::system_error if there is no thread to watch the deadline.
bool wait_on(const void* key, wait_kind kind, function_ref<bool()> is_blocked, time_point deadline = time_point::max());

void wake_all_on(const void* key) noexcept;

/// Wakes the longest waiter of each level, and of the plain threads. One would not do: its thread may be blocked, or be
/// inside an isolate that is waiting here too.
void wake_some_on(const void* key) noexcept;

/// The number of spdag::mutexes that the calling task or thread holds.
unsigned& locks_held() noexcept;

/// Whether the holder of some spdag::mutex is waiting for a signal, which a task not yet started may have to give.
bool lock_holder_awaits_signal() noexcept;

}  // namespace detail
}  // namespace v1
}  // namespace spdag
