#pragma once

#include <chrono>
#include <thread>

#include "platform/processor.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

/// Lets another thread have this processor, if one is waiting for it.
inline void yield_processor() noexcept { std::this_thread::yield(); }

/// Spins until `condition()` holds. False if it still does not after `limit`.
template <class Condition>
bool spin_until(Condition condition, std::chrono::nanoseconds limit) noexcept {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    relax();
  }
  return true;
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
