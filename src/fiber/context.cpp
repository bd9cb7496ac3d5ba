#include "fiber/context.hpp"

#include <cstdint>

#include "fiber/wait_note.hpp"
#include "platform/sanitizer.hpp"

extern "C" {
__thread spdag::detail::wait_note* spdag_v1_suspended = nullptr;
}

namespace spdag {
inline namespace v1 {
namespace detail {

execution_context::execution_context(void* bottom, std::size_t size, void (*entry)(transfer)) noexcept
    : registers_(boost::context::detail::make_fcontext(static_cast<char*>(bottom) + size, size, entry)),
      bottom_(bottom),
      size_(size),
      tsan_fiber_(sanitizer::checks_threads() ? __tsan_create_fiber(0) : nullptr) {}

execution_context& execution_context::begin(transfer from) noexcept { return arrive(from, nullptr); }

// If it were inlined in a loop, the address of a thread_local could be kept while the stack changes threads.
[[gnu::noinline]] void execution_context::switch_to(execution_context& target, bool for_good) noexcept {
  target_ = &target;
  void* fake_stack = nullptr;
  boost::context::detail::fcontext_t registers = target.registers_;
  // The leak checker scans only the stack that a thread is on. Ours are always roots, and the thread's own is one while
  // the thread is away, in case a task calls exit().
  std::size_t root_size = 0;
  if (sanitizer::checks_addresses()) {
    const address_range own = thread_stack::current().range;
    if (!for_good && own.holds(stack_address())) root_size = own.high - stack_address();
    if (root_size != 0) __lsan_register_root_region(__builtin_frame_address(0), root_size);
    __sanitizer_start_switch_fiber(for_good ? nullptr : &fake_stack, target.bottom_, target.size_);
  }
  transfer from{};
  leave_by([&]() __attribute__((always_inline)) {
    if (sanitizer::checks_threads()) {
      tsan_fiber_ = __tsan_get_current_fiber();
      __tsan_switch_to_fiber(target.tsan_fiber_, 0);
    }
    from = boost::context::detail::jump_fcontext(registers, this);
  });
  arrive(from, fake_stack);
  if (root_size != 0) __lsan_unregister_root_region(__builtin_frame_address(0), root_size);
}

execution_context& execution_context::arrive(transfer from, void* fake_stack) noexcept {
  auto& previous = *static_cast<execution_context*>(from.data);
  previous.registers_ = from.fctx;
  if (sanitizer::checks_addresses()) __sanitizer_finish_switch_fiber(fake_stack, &previous.bottom_, &previous.size_);
  return *previous.target_;
}

void execution_context::retire() noexcept {
  if (sanitizer::checks_threads()) __tsan_destroy_fiber(tsan_fiber_);
  if (sanitizer::checks_addresses()) __asan_unpoison_memory_region(bottom_, size_);
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
