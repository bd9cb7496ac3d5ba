#pragma once

#include <boost/context/detail/fcontext.hpp>
#include <cstddef>
#include "fiber/light_switch.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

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

  /// Frees what the sanitizers hold for a context that was made with a stack and has left it for good.
  void retire() noexcept;

 private:
  friend class stack;

  static execution_context& arrive(transfer from, void* fake_stack) noexcept;
  void tell_leak_checker(void (*tell)(const void*, std::size_t)) const noexcept;

  boost::context::detail::fcontext_t registers_ = nullptr;
  execution_context* target_ = nullptr;
  const void* bottom_ = nullptr;
  std::size_t size_ = 0;
  void* tsan_fiber_ = nullptr;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
