// A spin lock that one thread, its *owner*, takes with plain loads and stores for as long as no other thread wants it.
//
// Invariant: the owner says that it is inside, and then reads the mode. Another thread changes the mode, and then
// either sees the owner acknowledge that, or issues a heavy fence and waits until the owner is outside. Only the owner
// restores the bias, and only after many uses in a row, which bounds how often the process is interrupted.
#pragma once

#include <mutex>
#include <spdag/detail/atomic.hpp>

#include "platform/barrier.hpp"
#include "platform/spin_lock.hpp"
#include "platform/spin_wait.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

template <unsigned UsesToBias = 128>
class biased_lock {
 public:
  explicit biased_lock(bool has_heavy_fence) noexcept : has_heavy_fence_(has_heavy_fence) {}

  /// By the owner: takes the lock if it is biased. Then leave() releases it.
  SPDAG_INLINE bool try_enter() noexcept {
    is_inside_.store(true, std::memory_order_relaxed);
    light_fence();
    if (SPDAG_LIKELY(mode_.load(std::memory_order_relaxed) == biased)) return true;  // Ordered by the asymmetric fence.
    leave();
    return false;
  }

  SPDAG_INLINE void leave() noexcept { is_inside_.store(false, std::memory_order_release); }  // Pairs with revoke.

  /// Calls `section`, which does not throw, with the lock held.
  template <class Section>
  SPDAG_INLINE auto with(bool is_owner, Section section) noexcept {
    const bool is_biased = is_owner && try_enter();
    if (SPDAG_UNLIKELY(!is_biased)) lock_slowly(is_owner);
    const auto result = section();
    SPDAG_LIKELY(is_biased) ? leave() : lock_.unlock();
    return result;
  }

 private:
  static constexpr unsigned shared = 0, biased = 1, revoking = 2;

  __attribute__((noinline)) void lock_slowly(bool is_owner) noexcept {
    if (is_owner && mode_.load() == revoking) mode_.store(shared);
    lock_.lock();
    uses_ = is_owner ? uses_ + 1 : 0;
    if (!is_owner && mode_.load() == biased) revoke();
    if (uses_ == UsesToBias && has_heavy_fence_) mode_.store(biased);
  }

  void revoke() noexcept {
    mode_.store(revoking);
    if (spin_until([this] { return mode_.load() == shared; }, std::chrono::microseconds(2))) return;
    heavy_fence();  // Separates that store from the next load, and likewise for the owner.
    while (is_inside_.load(std::memory_order_acquire)) yield_processor();  // Pairs with leave.
    mode_.store(shared);
  }

  atomic<unsigned> mode_{shared};
  atomic<bool> is_inside_{false};
  const bool has_heavy_fence_;
  spin_lock lock_;
  unsigned uses_ = 0;  // By the owner, since any other thread had the lock.
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
