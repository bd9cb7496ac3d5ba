#include "fiber/stack.hpp"

#include <atomic>
#include <cassert>
#include <new>
#include <spdag/detail/scope_guard.hpp>
#include <utility>

#include "platform/memory.hpp"
#include "platform/sanitizer.hpp"
#include "platform/valgrind.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

// Constructs may nest in this much of a stack before recursion moves on to another.
constexpr std::size_t nesting_budget = std::size_t{512} << 10;
constexpr std::size_t header_size = 192;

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
  const auto low = reinterpret_cast<std::uintptr_t>(bottom);
  stack& fresh =
      *::new (static_cast<char*>(bottom) + usable) stack(bottom, size, usable, low + reserve + runtime_slack);
  fresh.valgrind_number_ = valgrind::ask(valgrind::request::register_stack, low, low + usable);
  return fresh;
}

stack::stack(void* bottom, std::size_t size, std::size_t usable, std::uintptr_t limit) noexcept
    : execution_context(bottom, usable, serve), mapping_(bottom), mapped_size_(size), limit_(limit) {}

void stack::destroy() noexcept {
  stop_serving();
  if (sanitizer::checks_addresses()) __lsan_unregister_root_region(mapping_, mapped_size_);
  valgrind::ask(valgrind::request::deregister_stack, valgrind_number_);
  unmap_stack(mapping_, mapped_size_);
}

void stack::with_rest_of_thread_stack(std::uintptr_t limit, function_ref<void(stack&)> use) {
  thread_stack& own = thread_stack::current();
  assert(own.lowest != nullptr && !own.range.holds(stack_address()));
  const execution_context* const outer = std::exchange(own.lowest, nullptr);
  const std::uintptr_t top = outer->stack_pointer() / 16 * 16;
  // Valgrind knows a stack to be writable only where the stack pointer has passed, and it is about to jump.
  constexpr std::size_t first_frames = 1024;
  valgrind::ask(valgrind::request::make_writable, top - first_frames, first_frames);
  stack rest(reinterpret_cast<void*>(own.range.low), top - own.range.low, top - own.range.low, limit);
  const scope_guard give_back([&] {
    rest.stop_serving();
    own.lowest = outer;
  });
  use(rest);
}

void stack::stop_serving() noexcept {
  if (sanitizer::checks_addresses()) {
    // Only a last switch away from the stack makes AddressSanitizer free its shadow frames.
    execution_context here;
    destroyer_ = &here;
    here.switch_to(*this);
    destroyer_ = nullptr;
  }
  retire();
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
  const auto run = [](void* erased) -> void* { return &(*static_cast<stack*>(erased)->code_)(); };
  while (self.destroyer_ == nullptr) {
    void* next = nullptr;
    if constexpr (has_light_switch) {
      next = spdag_v1_begin_stack(&self, run, &self.link_);
    } else {
      next = run(&self);
    }
    self.switch_to(*static_cast<execution_context*>(next));
  }
  self.switch_to(*self.destroyer_, true);
  __builtin_unreachable();
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
