#pragma once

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
    while (SPDAG_UNLIKELY(held_.exchange(true, std::memory_order_acquire))) wait();  // Pairs with unlock.
    sanitizer::acquire(this);
  }

  void unlock() noexcept {
    sanitizer::release(this);
    held_.store(false, std::memory_order_release);  // Pairs with lock.
    SPDAG_STEP();
  }

 private:
  __attribute__((noinline)) void wait() const noexcept {
    for (unsigned turns = 0; held_.load(std::memory_order_relaxed); ++turns) {  // Needs no pair: lock tries again.
      if (turns < 200) {
        relax();
      } else {
        std::this_thread::yield();  // The holder may have lost its processor.
      }
    }
  }

  std::atomic<bool> held_{false};
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
