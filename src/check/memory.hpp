// Where objects begin and end: stacks, the heap, and memory that belongs to a thread. An access to one object cannot
// race with an access to an earlier one in the same place. Unless it says otherwise, each function needs the turn.
#pragma once

#include <optional>

#include "check/call_stack.hpp"
#include "check/thread_state.hpp"

namespace spdag {
inline namespace v1 {
namespace detail::checker {

inline std::uintptr_t number(const void* pointer) noexcept { return reinterpret_cast<std::uintptr_t>(pointer); }

/// Forgets the accesses to a range, and the locks and atomics in it.
void forget_range(std::uintptr_t low, std::uintptr_t high) noexcept;

/// Says that this is a stack, with nothing on it yet.
void note_new_stack(std::uintptr_t low, std::uintptr_t high) noexcept;

SPDAG_INLINE std::uintptr_t stack_pointer() noexcept { return reinterpret_cast<std::uintptr_t>(__builtin_dwarf_cfa()); }

void note_stack_use_slowly(thread_state& self, std::uintptr_t pointer) noexcept;

/// Says that accesses to the frames above this one may come to be on record. It takes the turn if it needs it.
SPDAG_INLINE void note_stack_use(thread_state& self) noexcept {
  if (SPDAG_UNLIKELY(!self.stack->has_noted(stack_pointer()))) note_stack_use_slowly(self, stack_pointer());
}

/// Forgets the frames that have returned.
void forget_stack_below_here(thread_state& self) noexcept;

/// What a thread has for a stack while it is on one that the checker does not know.
stack_region& unknown_stack() noexcept;

bool is_on_a_stack(std::uintptr_t address) noexcept;

struct heap_block {
  std::uintptr_t address;
  std::size_t size;
  std::optional<site_id> site;  ///< Unless it was allocated within spdag.
  strand_id strand;             ///< The one that allocated it, or 0.
  bool may_be_private;
};

void note_allocation(thread_state& self, std::uintptr_t address, std::size_t size, std::uintptr_t return_address);
void note_free(thread_state& self, std::uintptr_t address, std::uintptr_t return_address);
std::optional<heap_block> block_holding(std::uintptr_t address) noexcept;

/// Whether `task` can only have been handed the block at `address`, since a parallel task allocated it.
bool is_handed_over(const task_state& task, std::uintptr_t address) noexcept;

/// A task is about to read the word at `address`, in a thread's memory. If that points into a block that the object
/// there seems to own, as a thread_local vector owns its elements, the block belongs to the thread too.
void follow_private_pointer(const task_state& task, std::uintptr_t address) noexcept;

}  // namespace detail::checker
}  // namespace v1
}  // namespace spdag
