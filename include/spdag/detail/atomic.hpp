// The memory primitives of the lock-free protocols. The model checker puts its own header in place of this one.
#pragma once

#include <atomic>
#include <spdag/detail/config.hpp>

namespace spdag {
inline namespace v1 {
namespace detail {

template <class T>
using atomic = std::atomic<T>;

/// The owner's half of an asymmetric fence. The other half is heavy_fence().
SPDAG_INLINE void light_fence() noexcept {
  std::atomic_signal_fence(std::memory_order_seq_cst);
  SPDAG_STEP();
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
