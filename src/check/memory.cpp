#include "check/memory.hpp"

#include <map>

#include "check/accesses.hpp"
#include "check/lasting.hpp"
#include "check/ordering.hpp"
#include "check/shadow.hpp"

namespace spdag {
inline namespace v1 {
namespace detail::checker {
namespace {

// By their highest addresses. An entry stays where it is, since threads point to it.
lasting<std::map<std::uintptr_t, stack_region>> stacks;
lasting<std::map<std::uintptr_t, heap_block>> blocks;

stack_region* stack_holding(std::uintptr_t address) noexcept {
  for (auto each = stacks->upper_bound(address); each != stacks->end(); ++each) {
    if (each->second.high != 0) return each->second.low <= address ? &each->second : nullptr;
  }
  return nullptr;
}

heap_block* find_block(std::uintptr_t address) noexcept {
  auto later = blocks->upper_bound(address);
  if (later == blocks->begin()) return nullptr;
  heap_block& found = (--later)->second;
  return address - found.address < found.size ? &found : nullptr;
}

}  // namespace

void forget_range(std::uintptr_t low, std::uintptr_t high) noexcept {
  shadow::fill(low, high, untouched);
  forget_sync_objects(low, high);
}

stack_region& unknown_stack() noexcept {
  static stack_region none;
  return none;
}

bool is_on_a_stack(std::uintptr_t address) noexcept { return stack_holding(address) != nullptr; }

void note_new_stack(std::uintptr_t low, std::uintptr_t high) noexcept {
  stack_region& region = (*stacks)[high];
  if (region.low != low) {
    // Stacks that were here before have been unmapped.
    for (auto each = stacks->upper_bound(low); each != stacks->end() && each->second.low < high; ++each)
      each->second = {};
    region = {low, high, low};
  }
  forget_range(std::exchange(region.lowest_used, high), high);
}

void note_stack_use_slowly(thread_state& self, std::uintptr_t pointer) noexcept {
  const turn held(&self);
  if (pointer < self.stack->low || pointer >= self.stack->high) {
    stack_region* const found = stack_holding(pointer);
    self.stack = found != nullptr ? found : &unknown_stack();
  }
  self.stack->lowest_used = std::min(self.stack->lowest_used, pointer);
}

[[gnu::noinline]] void forget_stack_below_here(thread_state& self) noexcept {
  note_stack_use(self);
  if (self.stack == &unknown_stack()) return;
  const std::uintptr_t here = stack_pointer();
  forget_range(std::exchange(self.stack->lowest_used, here), here);
}

void note_allocation(thread_state& self, std::uintptr_t address, std::size_t size, std::uintptr_t return_address) {
  forget_range(address, address + size);
  heap_block made{address, size, {}, 0, true};
  if (task_state* const task = self.active) {
    made.site = task->site_at(return_address);
    task->begin_strand_if_none();
    made.strand = task->strand;
    // A thread's first task lasts long, and makes the program's shared data too.
    constexpr std::uint64_t lately = 16;
    made.may_be_private =
        task->private_use && (task->scope != nullptr || self.accesses.get() - *task->private_use < lately);
  }
  blocks->insert_or_assign(address, made);
}

// Freeing counts as a write, which stays on record until the memory is allocated again.
void note_free(thread_state& self, std::uintptr_t address, std::uintptr_t return_address) {
  const auto found = blocks->find(address);
  if (found == blocks->end()) return;
  if (self.watched != nullptr) check_free(self, address, found->second.size, return_address);
  blocks->erase(found);
}

std::optional<heap_block> block_holding(std::uintptr_t address) noexcept {
  const heap_block* const found = find_block(address);
  return found != nullptr ? std::optional(*found) : std::nullopt;
}

bool is_handed_over(const task_state& task, std::uintptr_t address) noexcept {
  const heap_block* const found = find_block(address);
  return found != nullptr && found->strand != 0 && !task.before.contains(found->strand);
}

// Any other block is taken for shared data that the thread merely refers to.
void follow_private_pointer(const task_state& task, std::uintptr_t address) noexcept {
  const std::uintptr_t target = *reinterpret_cast<const std::uintptr_t*>(address);
  if (target == 0 || shadow::peek(target) == of_thread) return;
  const heap_block* const found = find_block(target);
  if (found != nullptr && (found->may_be_private || is_handed_over(task, target)))
    shadow::fill(found->address, found->address + found->size, of_thread);
}

// What detail/checked.hpp calls.

void forget(const volatile void* address, std::size_t size) noexcept {
  const auto low = reinterpret_cast<std::uintptr_t>(address);
  if (const turn held{}) forget_range(low, low + size);
}

void keep_for_thread(const volatile void* address, std::size_t size) noexcept {
  const auto low = reinterpret_cast<std::uintptr_t>(address);
  if (const turn held{}) {
    note_stack_use(held.self());
    shadow::fill(low, low + size, of_thread);
  }
}

}  // namespace detail::checker
}  // namespace v1
}  // namespace spdag
