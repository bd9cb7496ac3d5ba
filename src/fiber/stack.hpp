#pragma once

#include <cstdint>
#include <spdag/detail/function_ref.hpp>

#include "fiber/context.hpp"
#include "observer/observer.hpp"
#include "platform/processor.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

/// Room for the runtime's own frames between a check of the limit and the task that follows it.
inline constexpr std::size_t runtime_slack = std::size_t{32} << 10;

/// A guarded stack that runs one piece of code after another. The object lives at the top of its own mapping.
class stack : private execution_context {
 public:
  /// Code for a stack. It returns the context to continue with, and the stack is free from then on.
  using routine = function_ref<execution_context&()>;

  /// A stack on which each task can count on `reserve` bytes. Throws std::bad_alloc.
  static stack& create(std::size_t reserve);
  void destroy() noexcept;

  /// Calls `use` with the unused part of the thread's own stack, which the thread must have left by a switch of ours.
  /// Nothing else may run on that meanwhile. `limit` becomes its limit().
  static void with_rest_of_thread_stack(std::uintptr_t limit, function_ref<void(stack&)> use);

  /// Says what unwinders are to take for the caller of the code here. It must be suspended whenever that code runs.
  void link_to(const execution_context& caller) noexcept { link_.caller = &caller.point_; }

  /// Saves the caller in `from` and runs `code` here. Returns when something switches to `from`.
  void launch(execution_context& from, routine code) noexcept;

  /// The same at little more than the cost of a call, for code that switches only by swap_lightly. `code` may be
  /// destroyed once it has begun.
  template <class Code>
  SPDAG_INLINE void call_lightly(execution_context& from, Code code) noexcept {
    if constexpr (has_light_switch) {
      if (SPDAG_LIKELY(can_switch_lightly())) {
        // The frames of serve() stay above.
        void* top = reinterpret_cast<void*>(stack_pointer() / 16 * 16);
        const auto start = [](void* erased) { return Code(*static_cast<Code*>(erased))().registers_; };
        return spdag_v1_call_on_stack(&from.registers_, top, start, &code, &link_);
      }
    }
    launch(from, [&code, mode = float_mode::current()]() -> execution_context& {
      mode.apply();
      return Code(code)();
    });
  }

  bool holds(const void* address) const noexcept {
    return reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(mapping_) < mapped_size_;
  }

  void announce() const noexcept { program_observer::tell(happening::new_stack, mapping_, mapped_size_); }

  /// Gives the system the pages below code that is suspended on this stack.
  void release_below(const execution_context& suspended) noexcept;

  /// Below this address less than the reserve is left.
  std::uintptr_t limit() const noexcept { return limit_; }

  stack* next_free = nullptr;

 private:
  stack(void* bottom, std::size_t size, std::size_t usable, std::uintptr_t limit) noexcept;

  void stop_serving() noexcept;
  [[noreturn]] static void serve(transfer from) noexcept;

  void* mapping_;
  std::size_t mapped_size_;
  std::uintptr_t limit_;
  const routine* code_ = nullptr;
  execution_context* destroyer_ = nullptr;
  stack_link link_{nullptr, reinterpret_cast<const void*>(&serve)};
  std::uintptr_t valgrind_number_ = 0;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
