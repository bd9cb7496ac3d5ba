// How debuggers, profilers and backtrace() get from one stack to another.
//
// The outermost frame of each of our stacks is a few instructions in light_switch.cpp, whose call-frame information
// says that its caller is wherever the stack's link points.
//
// Invariant: while code runs on a stack, its link points to code of the same thread that is suspended. So an unwinder
// never reads frames that are changing.
#pragma once

#include <spdag/detail/config.hpp>

namespace spdag {
inline namespace v1 {
namespace detail {

/// Enough for an unwinder to begin in the function that called mark(). The first two members are a frame record, so a
/// walk along frame pointers passes through as well. The assembly and the gdb script know this layout.
struct unwind_point {
  /// It holds until the calling function returns.
  SPDAG_INLINE void mark() noexcept {
    __builtin_unwind_init();  // The function then keeps all its caller's other registers in its own frame.
#if defined(__x86_64__)
    asm volatile("mov {%%rbp, %0|%0, rbp}\n\tlea {(%%rip), %1|%1, [rip]}\n\tmov {%%rsp, %2|%2, rsp}"
                 : "=a"(frame), "=c"(code), "=d"(top));
#elif defined(__aarch64__)
    asm volatile("mov %0, x29\n\tadr %1, .+4\n\tmov %2, sp" : "=r"(frame), "=r"(code), "=r"(top));
#endif
  }

  /// Unwinders stop at a point that is not marked.
  void unmark() noexcept { code = nullptr; }

  const void* frame = nullptr;
  const void* code = nullptr;
  const void* top = nullptr;
};

/// A frame record too, which the frame pointer of a stack's outermost frame points to.
struct stack_link {
  const unwind_point* caller = nullptr;
  const void* code = nullptr;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
