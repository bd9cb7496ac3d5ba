// The owner's ends of a task pool's queue: tasks by value, in blocks. It adds tasks at the tail, and takes them from
// the tail (newest first) or from the front (oldest first).
//
// Invariant: the owner stores `tail` or `front`, then loads `floor`. If that is raised, or lies above the slot that it
// changed at the tail, it takes the queue's lock before it goes on. The rest is src/constructs/block_queue.hpp.
#pragma once

#include <cstddef>
#include <cstdint>
#include <spdag/detail/atomic.hpp>

namespace spdag {
inline namespace v1 {
namespace detail {

struct queue_end {
  static constexpr std::uintptr_t raised = UINTPTR_MAX;

  /// Moves the tail just past a new task at `slot`, or down to `slot` to take the task there. False if the lock is
  /// needed.
  SPDAG_INLINE bool move_tail(std::uintptr_t new_tail, std::uintptr_t slot) noexcept {
    tail.store(new_tail, std::memory_order_release);       // Pairs with the load in block_queue::seize.
    light_fence();                                         // Separates that store from this load.
    return slot >= floor.load(std::memory_order_relaxed);  // Ordered by the asymmetric fence.
  }

  /// Takes the oldest task, whose address is then in `slot`. False, with the front as it was, if the lock is needed.
  SPDAG_INLINE bool take_front(std::uintptr_t& slot, std::size_t size, std::uintptr_t current_tail) noexcept {
    // None of these needs a pair. A thief acts on the front, and closes it, only while it has the queue frozen, so the
    // asymmetric fence orders them.
    slot = front.load(std::memory_order_relaxed);
    if (SPDAG_UNLIKELY(slot == current_tail || slot >= front_end.load(std::memory_order_relaxed))) return false;
    front.store(slot + size, std::memory_order_relaxed);
    light_fence();  // Separates that store from the load of the floor.
    if (SPDAG_LIKELY(floor.load(std::memory_order_relaxed) != raised)) return true;
    front.store(slot, std::memory_order_relaxed);
    return false;
  }

  std::uintptr_t own_tail() const noexcept {
    return tail.load(std::memory_order_relaxed);  // Needs no pair: only the owner stores it.
  }

  atomic<std::uintptr_t> tail{0};        ///< The address of the first free slot.
  atomic<std::uintptr_t> floor{raised};  ///< The first private slot of the tail's block, or `raised`.
  std::uintptr_t end = 0;                ///< The end of the tail's block.
  atomic<std::uintptr_t> front{0};       ///< While the front is open, the address of the oldest task.
  atomic<std::uintptr_t> front_end{0};   ///< The end of the front's block, or 0 while the front is closed.
  bool newest_first = true;
};

/// What the runtime knows of a task's type.
struct slot_type {
  std::size_t size;
  std::size_t alignment;
  /// Moves `count` adjacent tasks, and destroys the originals. If it throws, none is left in either place.
  void (*relocate)(void* from, void* to, std::size_t count);
  void (*destroy)(void* slot) noexcept;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
