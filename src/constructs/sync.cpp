// event, mutex and semaphore: one word each, with a bit that says whether anyone may be waiting.
//
// Invariant: a release makes the thing available and then wakes waiters to try again. Nothing is ever handed to a
// waiter, whose thread may be unable to resume it. One that has waited sets the bit again, on behalf of the others,
// and does so before it gives up for a time limit or a cancellation. So a wake that it has taken is never lost.
#include <spdag/sync.hpp>
#include <string>

#include "scheduler/front_end.hpp"

namespace spdag {
inline namespace v1 {
namespace {

using detail::happening;
using detail::time_limit;
using detail::wait_kind;
using detail::wake;

constexpr unsigned has_waiters = 1, is_set_bit = 2, is_locked = 2;
// A semaphore that begins with permits is a throttle: its waiters are in line for what others will give back. One that
// begins with none carries signals.
constexpr std::uint64_t is_throttle = 2, one_permit = 4;
constexpr std::ptrdiff_t most_permits = PTRDIFF_MAX / 4;  // A larger count could never be used up either.
constexpr int lock_spins = 40;

/// detail::wait_on or detail::wait_interruptibly_on.
using wait_function = bool (*)(const void*, wait_kind, detail::function_ref<bool()>, time_limit);

/// Tells ThreadSanitizer and the race checker of a step that orders tasks. The first takes a lock for an ordering too.
template <happening What>
void describe(void* state) noexcept {
  What == happening::release || What == happening::unlock ? detail::sanitizer::release(state)
                                                          : detail::sanitizer::acquire(state);
  detail::program_observer::tell(What, state);
}

bool has_passed(time_limit limit) noexcept { return limit != time_limit::max() && time_limit::clock::now() >= limit; }

bool await_event(const event& subject, std::atomic<unsigned>& state, wait_function wait, time_limit limit) {
  const auto is_blocked = [&state] {
    unsigned seen = 0;
    return state.compare_exchange_strong(seen, has_waiters) || seen == has_waiters;
  };
  while (!subject.is_set()) {
    if (!wait(&subject, wait_kind::signal, is_blocked, limit)) return subject.is_set();
  }
  return true;
}

bool take_lock(const mutex* key, std::atomic<unsigned>& state, wait_kind kind, time_limit limit) {
  constexpr unsigned contended = is_locked | has_waiters;
  while (state.exchange(contended) != 0) {
    if (has_passed(limit)) return false;
    detail::wait_on(key, kind, [&state] { return state == contended; }, limit);
  }
  describe<happening::lock>(&state);
  return true;
}

bool take_permit(const semaphore* key, std::atomic<std::uint64_t>& state, wait_function wait, time_limit limit) {
  unsigned others = 0;
  for (std::uint64_t seen = state;;) {
    if (seen >= one_permit) {
      if (!state.compare_exchange_weak(seen, (seen - one_permit) | others)) continue;
      describe<happening::acquire>(&state);
      // Releases that came while the bit was clear woke nobody.
      if (others != 0 && seen >= 2 * one_permit) detail::wake_on(key, wake::enough);
      return true;
    }
    const std::uint64_t empty = seen | has_waiters;
    if (!state.compare_exchange_weak(seen, empty)) continue;
    if (has_passed(limit)) return false;
    wait(key, (empty & is_throttle) != 0 ? wait_kind::lock : wait_kind::signal, [&] { return state == empty; }, limit);
    others = has_waiters;
    seen = state;
  }
}

}  // namespace

void event::set() noexcept {
  describe<happening::release>(&state_);
  if (state_.exchange(is_set_bit) == has_waiters) detail::wake_on(this, wake::everyone);
}

bool event::is_set() const noexcept {
  if (state_ != is_set_bit) return false;
  describe<happening::acquire>(&state_);
  return true;
}

void event::wait() const { wait_until(detail::time_point::max()); }

void event::wait_interruptibly() const { await_event(*this, state_, detail::wait_interruptibly_on, time_limit::max()); }

bool event::wait_until(time_limit deadline) const { return await_event(*this, state_, detail::wait_on, deadline); }

bool mutex::try_lock() noexcept {
  if (unsigned free = 0; state_ != free || !state_.compare_exchange_strong(free, is_locked)) return false;
  describe<happening::lock>(&state_);
  return true;
}

void mutex::lock() {
  for (int spin = 0; spin < lock_spins; ++spin) {
    if (try_lock()) return;
    detail::relax();
  }
  lock_by(time_limit::max());
}

bool mutex::lock_by(time_limit limit) { return take_lock(this, state_, wait_kind::lock, limit); }

void mutex::lock_without_fail() noexcept {
  try {
    lock();
  } catch (const std::exception&) {
    // The holder is under way, so this can wait as a join does, which needs neither a stack nor a thread.
    take_lock(this, state_, wait_kind::join, time_limit::max());
  }
}

void mutex::unlock() {
  describe<happening::unlock>(&state_);
  const unsigned before = state_.exchange(0);
  if (before == 0) throw usage_error("spdag: unlock of a mutex that is not locked");
  if ((before & has_waiters) != 0) detail::wake_on(this, wake::enough);
}

semaphore::semaphore(std::ptrdiff_t count)
    : state_(count > 0 ? static_cast<std::uint64_t>(std::min(count, most_permits)) * one_permit + is_throttle : 0) {
  if (count < 0) throw std::invalid_argument("spdag: the count of a semaphore cannot be " + std::to_string(count));
}

void semaphore::acquire() { acquire_by(time_limit::max()); }

void semaphore::acquire_interruptibly() { take_permit(this, state_, detail::wait_interruptibly_on, time_limit::max()); }

bool semaphore::acquire_by(time_limit limit) { return take_permit(this, state_, detail::wait_on, limit); }

bool semaphore::try_acquire() noexcept {
  for (std::uint64_t seen = state_; seen >= one_permit;) {
    if (!state_.compare_exchange_weak(seen, seen - one_permit)) continue;
    describe<happening::acquire>(&state_);
    return true;
  }
  return false;
}

void semaphore::release() noexcept {
  describe<happening::release>(&state_);
  std::uint64_t seen = state_;
  while (!state_.compare_exchange_weak(seen, (seen & ~std::uint64_t{has_waiters}) + one_permit)) {
  }
  if ((seen & has_waiters) != 0) detail::wake_on(this, wake::enough);
}

}  // namespace v1
}  // namespace spdag
