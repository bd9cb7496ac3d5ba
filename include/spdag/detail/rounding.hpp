#pragma once

#include <spdag/detail/config.hpp>
#include <type_traits>

namespace spdag {
inline namespace v1 {
namespace detail {

/// Makes the compiler treat `value` as stored and loaded, so that it cannot fuse or reorder the arithmetic round it. A
/// result then has the same bits whether its operands came from this thread or from a thief.
template <class T>
SPDAG_INLINE void round_here([[maybe_unused]] T& value) noexcept {
  if constexpr (std::is_same_v<T, float> || std::is_same_v<T, double>) {
#if defined(__x86_64__)
    asm("" : "+x"(value));
#elif defined(__aarch64__)
    asm("" : "+w"(value));
#else
    asm("" : "+m"(value));
#endif
  } else if constexpr (!std::is_integral_v<T>) {
    asm("" : "+m"(value));
  }
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
