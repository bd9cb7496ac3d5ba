// The owner's end of a task pool's queue: tasks by value, in blocks.
//
// Invariant: the owner stores `tail`, then loads `floor`, and if the slot that it changed lies below the floor it takes
// the queue's lock before it goes on. The rest of the queue is src/constructs/block_queue.hpp.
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

  std::uintptr_t own_tail() const noexcept {
    return tail.load(std::memory_order_relaxed);  // Needs no pair: only the owner stores it.
  }

  atomic<std::uintptr_t> tail{0};        ///< The address of the first free slot.
  atomic<std::uintptr_t> floor{raised};  ///< The first private slot of the tail's block, or `raised`.
  std::uintptr_t end = 0;                ///< The end of the tail's block.
  bool newest_first = true;
};

/// What the runtime knows of a task's type.
struct slot_type {
  std::size_t size;
  std::size_t alignment;
  void (*relocate)(void* from, void* to);  ///< Destroys `from`, even if it throws.
  void (*destroy)(void* slot) noexcept;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
