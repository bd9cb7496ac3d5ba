#pragma once

#include <algorithm>
#include <atomic>
#include <thread>

#include "platform/processor.hpp"
#include "platform/sanitizer.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

/// For short sections that run no user code and never switch fibers.
class spin_lock {
 public:
  void lock() noexcept {
    SPDAG_STEP();
    if (SPDAG_UNLIKELY(held_.exchange(true, std::memory_order_acquire))) lock_slowly();  // Pairs with unlock.
    sanitizer::acquire(this);
  }

  bool try_lock() noexcept {
    // The first needs no pair, and the second pairs with unlock.
    if (held_.load(std::memory_order_relaxed) || held_.exchange(true, std::memory_order_acquire)) return false;
    sanitizer::acquire(this);
    return true;
  }

  /// A hint, so it needs no pair.
  bool is_held() const noexcept { return held_.load(std::memory_order_relaxed); }

  void unlock() noexcept {
    sanitizer::release(this);
    held_.store(false, std::memory_order_release);  // Pairs with lock.
    SPDAG_STEP();
  }

 private:
  // Each try takes the lock's cache line from its holder, so the more waiters there are, the less often each tries.
  __attribute__((noinline)) void lock_slowly() noexcept {
    constexpr unsigned longest_pause = 256;
    for (unsigned pause = 1; !try_lock(); pause = std::min(2 * pause, longest_pause)) {
      for (unsigned turn = 0; turn < pause; ++turn) relax();
      if (pause == longest_pause) std::this_thread::yield();  // The holder may have lost its processor.
    }
  }

  std::atomic<bool> held_{false};
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
