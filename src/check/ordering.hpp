// What orders accesses apart from the dag, and locks. An object is known by its address, and each function needs the
// turn.
#pragma once

#include <cstdint>

#include "check/thread_state.hpp"

namespace spdag {
inline namespace v1 {
namespace detail::checker {

/// What the thread has done so far precedes whatever follows a later acquire of the object.
void release(thread_state& self, const volatile void* object) noexcept;
void acquire(thread_state& self, const volatile void* object) noexcept;

/// The same for the memory orders of atomics, and for fences. `order` is one of the __ATOMIC_ constants.
void note_atomic(thread_state& self, const volatile void* object, int order, bool reads, bool writes) noexcept;
void note_fence(thread_state& self, int order) noexcept;

/// A lock orders nothing, since another schedule could take it in another order. It protects the accesses under it.
void note_lock(thread_state& self, const volatile void* mutex, bool is_shared) noexcept;
void note_unlock(thread_state& self, const volatile void* mutex) noexcept;

bool precedes_an_unlock(strand_id strand) noexcept;

/// The exception is a mutex that is used with a condition variable, whose waiter may find that it need not wait. That
/// is the one that a task waits with, or the one that it holds or has last held when it notifies.
void note_await(const volatile void* mutex) noexcept;
void note_notify(thread_state& self, const volatile void* condition) noexcept;

void forget_sync_objects(std::uintptr_t low, std::uintptr_t high) noexcept;

}  // namespace detail::checker
}  // namespace v1
}  // namespace spdag
