#include "fiber/context.hpp"

#include <cstdint>

#include "platform/sanitizer.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

execution_context::execution_context(void* bottom, std::size_t size, void (*entry)(transfer)) noexcept
    : registers_(boost::context::detail::make_fcontext(static_cast<char*>(bottom) + size, size, entry)),
      bottom_(bottom),
      size_(size),
      tsan_fiber_(sanitizer::checks_threads() ? __tsan_create_fiber(0) : nullptr) {}

execution_context& execution_context::begin(transfer from) noexcept { return arrive(from, nullptr); }

void execution_context::switch_to(execution_context& target, bool for_good) noexcept {
  target_ = &target;
  void* fake_stack = nullptr;
  boost::context::detail::fcontext_t registers = target.registers_;
  if (sanitizer::checks_addresses()) {
    __sanitizer_start_switch_fiber(for_good ? nullptr : &fake_stack, target.bottom_, target.size_);
  }
  if (sanitizer::checks_threads()) {
    tsan_fiber_ = __tsan_get_current_fiber();
    __tsan_switch_to_fiber(target.tsan_fiber_, 0);
  }
  const transfer from = boost::context::detail::jump_fcontext(registers, this);
  arrive(from, fake_stack);
  if (sanitizer::checks_addresses()) tell_leak_checker(__lsan_unregister_root_region);
}

// The leak checker scans only the stack that a thread is on. Ours are always roots, and the thread's own is one while
// the thread is away, in case a task calls exit().
[[gnu::noinline]] void execution_context::tell_leak_checker(void (*tell)(const void*, std::size_t)) const noexcept {
  static thread_local const void* own_stack = nullptr;
  if (own_stack == nullptr) own_stack = bottom_;
  if (own_stack != bottom_) return;
  tell(registers_, reinterpret_cast<std::uintptr_t>(bottom_) + size_ - reinterpret_cast<std::uintptr_t>(registers_));
}

execution_context& execution_context::arrive(transfer from, void* fake_stack) noexcept {
  auto& previous = *static_cast<execution_context*>(from.data);
  previous.registers_ = from.fctx;
  if (sanitizer::checks_addresses()) {
    __sanitizer_finish_switch_fiber(fake_stack, &previous.bottom_, &previous.size_);
    previous.tell_leak_checker(__lsan_register_root_region);
  }
  return *previous.target_;
}

void execution_context::retire() noexcept {
  if (sanitizer::checks_threads()) __tsan_destroy_fiber(tsan_fiber_);
  if (sanitizer::checks_addresses()) __asan_unpoison_memory_region(bottom_, size_);
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
