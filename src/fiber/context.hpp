#pragma once

#include <boost/context/detail/fcontext.hpp>
#include <cstddef>

#include "fiber/light_switch.hpp"
#include "platform/thread_stack.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

class execution_context;

SPDAG_INLINE std::uintptr_t stack_address() noexcept {
  return reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
}

/// The stack that the system gave a thread, and where the thread left it.
struct thread_stack {
  SPDAG_INLINE static thread_stack& current() noexcept {
    [[gnu::tls_model("initial-exec")]] static thread_local thread_stack own;
    return own;
  }

  address_range range;  ///< Set when the thread first enters a scheduler.
  /// The lowest code on it, while that is suspended. Null if the thread is on it, or left it by other means than ours.
  const execution_context* lowest = nullptr;
};

/// A point at which execution can go on, on some stack. Switches are announced to the sanitizers.
class execution_context {
 public:
  using transfer = boost::context::detail::transfer_t;

  /// To be filled in by switching away from it.
  execution_context() noexcept = default;

  /// The start of `entry` on a stack of its own. `entry` calls begin() first, and never returns.
  execution_context(void* bottom, std::size_t size, void (*entry)(transfer)) noexcept;

  /// Completes the switch that started a new context, and returns that context.
  static execution_context& begin(transfer from) noexcept;

  /// Saves the running code here and continues `target`. `for_good` means that nothing will switch back.
  void switch_to(execution_context& target, bool for_good = false) noexcept;

  /// The same between contexts that are only ever saved by this or by stack::call_lightly. It leaves the floating-point
  /// mode to the thread.
  void swap_lightly(execution_context& target) noexcept {
    if constexpr (has_light_switch) {
      if (can_switch_lightly()) return spdag_v1_swap_stacks(&registers_, target.registers_);
    }
    switch_to(target);
  }

  /// Calls `go`, which saves the running code here by a light switch, and does for it what switch_to would: unwinders
  /// can begin here meanwhile, and the rest of the thread's stack can be found.
  template <class Switch>
  SPDAG_INLINE void leave_by(Switch go) noexcept {
    // Code on a thread's stack never moves to another thread, and no other code uses `own` after the switch.
    thread_stack& own = thread_stack::current();
    const bool is_on_thread_stack = own.range.holds(stack_address());
    if (is_on_thread_stack) own.lowest = this;
    point_.mark();
    go();
    point_.unmark();
    if (is_on_thread_stack) own.lowest = nullptr;
  }

  /// The lowest address that the suspended code uses.
  std::uintptr_t stack_pointer() const noexcept { return reinterpret_cast<std::uintptr_t>(registers_); }

  /// Frees what the sanitizers hold for a context that was made with a stack and has left it for good.
  void retire() noexcept;

 private:
  friend class stack;

  static execution_context& arrive(transfer from, void* fake_stack) noexcept;

  boost::context::detail::fcontext_t registers_ = nullptr;
  execution_context* target_ = nullptr;
  const void* bottom_ = nullptr;
  std::size_t size_ = 0;
  void* tsan_fiber_ = nullptr;
  unwind_point point_;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
