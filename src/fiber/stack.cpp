#include "fiber/stack.hpp"

#include <atomic>
#include <new>

#include "platform/memory.hpp"
#include "platform/sanitizer.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

// Constructs may nest in this much of a stack before recursion moves on to another.
constexpr std::size_t nesting_budget = std::size_t{512} << 10;
constexpr std::size_t header_size = 128;

}  // namespace

stack& stack::create(std::size_t reserve) {
  static_assert(sizeof(stack) <= header_size);
  const std::size_t size = (reserve + runtime_slack + nesting_budget + guard_size - 1) / guard_size * guard_size;
  void* bottom = map_stack(size);
  // What a suspended task points to has not leaked.
  if (sanitizer::checks_addresses()) __lsan_register_root_region(bottom, size);
  // The tops of all stacks would otherwise compete for the same few sets of the cache.
  static std::atomic<unsigned> made{0};
  const std::size_t usable = size - header_size - made++ % 11 * std::size_t{256};
  return *::new (static_cast<char*>(bottom) + usable) stack(bottom, size, usable, reserve);
}

stack::stack(void* bottom, std::size_t size, std::size_t usable, std::size_t reserve) noexcept
    : execution_context(bottom, usable, serve),
      mapping_(bottom),
      mapped_size_(size),
      limit_(reinterpret_cast<std::uintptr_t>(bottom) + reserve + runtime_slack) {}

void stack::destroy() noexcept {
  if (sanitizer::checks_addresses()) {
    // Only a last switch away from the stack makes AddressSanitizer free its shadow frames.
    execution_context here;
    destroyer_ = &here;
    here.switch_to(*this);
    __lsan_unregister_root_region(mapping_, mapped_size_);
  }
  retire();
  unmap_stack(mapping_, mapped_size_);
}

void stack::release_below(const execution_context& suspended) noexcept {
  release_pages(mapping_,
                static_cast<std::size_t>(static_cast<char*>(suspended.registers_) - static_cast<char*>(mapping_)));
}

void stack::launch(execution_context& from, routine code) noexcept {
  code_ = &code;
  from.switch_to(*this);
}

// The loop keeps calls and returns balanced, which ThreadSanitizer's shadow stack depends on.
void stack::serve(transfer from) noexcept {
  auto& self = static_cast<stack&>(begin(from));
  while (self.destroyer_ == nullptr) self.switch_to((*self.code_)());
  self.switch_to(*self.destroyer_, true);
  __builtin_unreachable();
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
