// event, mutex and semaphore: one word each, with a bit that says whether anyone may be in the waiting room.
//
// Invariant: a release makes the thing available and then wakes waiters to try again. Nothing is ever handed to a
// waiter, whose thread may be unable to resume it. One that has waited sets the bit again, on behalf of the others.
#include <spdag/sync.hpp>
#include <string>

#include "platform/processor.hpp"
#include "platform/sanitizer.hpp"
#include "scheduler/waiting_room.hpp"

namespace spdag {
inline namespace v1 {
namespace {

using detail::wait_kind;
namespace sanitizer = detail::sanitizer;

constexpr unsigned has_waiters = 1, is_set_bit = 2, is_locked = 2, one_permit = 2;
constexpr int lock_spins = 40;

}  // namespace

void event::set() noexcept {
  sanitizer::release(&state_);
  if (state_.exchange(is_set_bit) == has_waiters) detail::wake_all_on(this);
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
  ++detail::locks_held();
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
  ++detail::locks_held();
}

void mutex::unlock() {
  sanitizer::release(&state_);
  const unsigned before = state_.exchange(0);
  if (before == 0) throw usage_error("spdag: unlock of a mutex that is not locked");
  if (unsigned& held = detail::locks_held(); held > 0) --held;
  if ((before & has_waiters) != 0) detail::wake_some_on(this);
}

semaphore::semaphore(std::ptrdiff_t count) : state_(static_cast<std::uint64_t>(count) * one_permit) {
  if (count < 0) throw std::invalid_argument("spdag: the count of a semaphore cannot be " + std::to_string(count));
}

void semaphore::acquire() {
  unsigned others = 0;
  for (std::uint64_t seen = state_;;) {
    if (seen >= one_permit) {
      if (!state_.compare_exchange_weak(seen, (seen - one_permit) | others)) continue;
      sanitizer::acquire(&state_);
      // Releases that came while the bit was clear woke nobody.
      if (others != 0 && seen >= std::uint64_t{2} * one_permit) detail::wake_some_on(this);
      return;
    }
    if (!state_.compare_exchange_weak(seen, has_waiters)) continue;
    detail::wait_on(this, wait_kind::signal, [this] { return state_ == has_waiters; });
    others = has_waiters;
    seen = state_;
  }
}

void semaphore::release() noexcept {
  sanitizer::release(&state_);
  std::uint64_t seen = state_;
  while (!state_.compare_exchange_weak(seen, (seen & ~std::uint64_t{has_waiters}) + one_permit)) {
  }
  if ((seen & has_waiters) != 0) detail::wake_some_on(this);
}

}  // namespace v1
}  // namespace spdag
