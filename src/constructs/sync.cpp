// event, mutex and semaphore: one word each, with a bit that says whether anyone may be waiting.
//
// Invariant: a release makes the thing available and then wakes waiters to try again. Nothing is ever handed to a
// waiter, whose thread may be unable to resume it. One that has waited sets the bit again, on behalf of the others.
#include <spdag/sync.hpp>
#include <string>

#include "scheduler/front_end.hpp"

namespace spdag {
inline namespace v1 {
namespace {

using detail::wait_kind;
using detail::wake;
namespace sanitizer = detail::sanitizer;

constexpr unsigned has_waiters = 1, is_set_bit = 2, is_locked = 2;
// A semaphore that begins with permits is a throttle: its waiters are in line for what others will give back. One that
// begins with none carries signals.
constexpr std::uint64_t is_throttle = 2, one_permit = 4;
constexpr std::ptrdiff_t most_permits = PTRDIFF_MAX / 4;  // A larger count could never be used up either.
constexpr int lock_spins = 40;

}  // namespace

void event::set() noexcept {
  sanitizer::release(&state_);
  if (state_.exchange(is_set_bit) == has_waiters) detail::wake_on(this, wake::everyone);
}

bool event::is_set() const noexcept {
  if (state_ != is_set_bit) return false;
  sanitizer::acquire(&state_);
  return true;
}

void event::wait() const { wait_until(detail::time_point::max()); }

bool event::wait_until(std::chrono::steady_clock::time_point deadline) const {
  const auto is_blocked = [this] {
    unsigned seen = 0;
    return state_.compare_exchange_strong(seen, has_waiters) || seen == has_waiters;
  };
  while (!is_set()) {
    if (!detail::wait_on(this, wait_kind::signal, is_blocked, deadline)) return is_set();
  }
  return true;
}

bool mutex::try_lock() noexcept {
  if (unsigned free = 0; state_ != free || !state_.compare_exchange_strong(free, is_locked)) return false;
  sanitizer::acquire(&state_);
  return true;
}

void mutex::lock() {
  for (int spin = 0; spin < lock_spins; ++spin) {
    if (try_lock()) return;
    detail::relax();
  }
  constexpr unsigned contended = is_locked | has_waiters;
  while (state_.exchange(contended) != 0) {
    detail::wait_on(this, wait_kind::lock, [this] { return state_ == contended; });
  }
  sanitizer::acquire(&state_);
}

void mutex::unlock() {
  sanitizer::release(&state_);
  const unsigned before = state_.exchange(0);
  if (before == 0) throw usage_error("spdag: unlock of a mutex that is not locked");
  if ((before & has_waiters) != 0) detail::wake_on(this, wake::enough);
}

semaphore::semaphore(std::ptrdiff_t count)
    : state_(count > 0 ? static_cast<std::uint64_t>(std::min(count, most_permits)) * one_permit + is_throttle : 0) {
  if (count < 0) throw std::invalid_argument("spdag: the count of a semaphore cannot be " + std::to_string(count));
}

void semaphore::acquire() {
  unsigned others = 0;
  for (std::uint64_t seen = state_;;) {
    if (seen >= one_permit) {
      if (!state_.compare_exchange_weak(seen, (seen - one_permit) | others)) continue;
      sanitizer::acquire(&state_);
      // Releases that came while the bit was clear woke nobody.
      if (others != 0 && seen >= 2 * one_permit) detail::wake_on(this, wake::enough);
      return;
    }
    const std::uint64_t empty = seen | has_waiters;
    if (!state_.compare_exchange_weak(seen, empty)) continue;
    detail::wait_on(this, (empty & is_throttle) != 0 ? wait_kind::lock : wait_kind::signal,
                    [&] { return state_ == empty; });
    others = has_waiters;
    seen = state_;
  }
}

void semaphore::release() noexcept {
  sanitizer::release(&state_);
  std::uint64_t seen = state_;
  while (!state_.compare_exchange_weak(seen, (seen & ~std::uint64_t{has_waiters}) + one_permit)) {
  }
  if ((seen & has_waiters) != 0) detail::wake_on(this, wake::enough);
}

}  // namespace v1
}  // namespace spdag
