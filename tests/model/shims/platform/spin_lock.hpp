// Stands in for the shipped header: the same orders, but a waiter blocks, so that the checker can see a deadlock.
#pragma once

#include <functional>
#include <spdag/version.hpp>

#include "checker.hpp"
#include "platform/sanitizer.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

class spin_lock {
 public:
  /// A scenario may set this to stop a thread that holds a lock. It is called at the start and the end of each section.
  static inline std::function<void()> while_held;

  void lock() noexcept {
    while (held_.exchange(1, std::memory_order_acquire, model::site::here()) != 0) {  // Pairs with unlock.
      held_.wait_while(1, model::site::here());
    }
    if (while_held) while_held();
  }

  bool try_lock() noexcept {
    if (held_.exchange(1, std::memory_order_acquire, model::site::here()) != 0) return false;  // Pairs with unlock.
    if (while_held) while_held();
    return true;
  }

  bool is_held() const noexcept { return held_.load(std::memory_order_relaxed, model::site::here()) != 0; }

  void unlock() noexcept {
    if (while_held) while_held();
    held_.store(0, std::memory_order_release, model::site::here());  // Pairs with lock.
    held_.wake_all(model::site::here());
  }

 private:
  model::word held_{0, model::site::here()};
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
