// The part of a channel that does not depend on its type: the lock, the count of values, and who is waiting.
//
// Invariant: whenever the lock is free and the waiters of one end could go on, that end has been woken since any of
// them last came or went. unlock() alone keeps this so, whatever its caller did or threw. Nothing is handed to a
// waiter: one that is woken comes back for the lock, and its own unlock wakes the next if there is still cause.
#pragma once

#include <atomic>
#include <cstddef>
#include <spdag/detail/scope_guard.hpp>

namespace spdag {
inline namespace v1 {
namespace detail {

/// The senders of a channel, or its receivers.
struct channel_end {
  /// Waits for a wake after the one with this number. Throws `cancelled`, std::bad_alloc or std::system_error.
  SPDAG_API void park(unsigned last_wake) const;
  /// Uses `end` only as a key, since its channel may be gone by now.
  SPDAG_API static void wake(const channel_end* end, bool everyone) noexcept;

  /// Records the wake that the caller is to make once it has unlocked. False if none is needed.
  bool claim_wake() noexcept {
    if (SPDAG_LIKELY(!needs_wake)) return false;
    needs_wake = false;
    // This needs no pair. A waiter reads it under a lock of the parking lot, which the wake takes afterwards.
    wakes.store(wakes.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
    return true;
  }

  std::atomic<unsigned> wakes{0};
  unsigned waiters = 0;
  bool needs_wake = false;
};

/// All but the constructor and lock() need the lock. That is taken and freed inline, where a sanitizer can see it.
class channel_core {
 public:
  /// `holder_may_wait` says that a task might be suspended while it has the lock. Throws std::invalid_argument.
  SPDAG_API channel_core(std::ptrdiff_t capacity, bool holder_may_wait);

  void lock() noexcept {
    SPDAG_STEP();
    // Pairs with the store in unlock.
    for (unsigned tries = 0; SPDAG_UNLIKELY(is_locked_.exchange(true, std::memory_order_acquire));)
      tries = await_unlock(tries);
  }

  SPDAG_INLINE void unlock() noexcept {
    const bool is_final = is_closed_;
    const bool wakes_receivers = (is_final || !is_empty()) && receivers_.claim_wake();
    const bool wakes_senders = (is_final || !is_full()) && senders_.claim_wake();
    const channel_end *const receivers = &receivers_, *const senders = &senders_;
    is_locked_.store(false, std::memory_order_release);  // Pairs with lock. The channel may be destroyed from here on.
    SPDAG_STEP();
    if (wakes_receivers) channel_end::wake(receivers, is_final);
    if (wakes_senders) channel_end::wake(senders, is_final);
  }

  /// These two give up the lock while they wait, and have it again when they return or throw.
  void await_room() {
    while (SPDAG_UNLIKELY(is_full() && !is_closed_)) wait(senders_);
  }
  void await_value() {
    while (SPDAG_UNLIKELY(is_empty() && !is_closed_)) wait(receivers_);
  }

  bool takes_value() const noexcept { return !is_full() && !is_closed_; }
  bool is_empty() const noexcept { return size_ == 0; }

  void note_push() noexcept { ++size_; }
  void note_pop() noexcept { --size_; }
  void close() noexcept { is_closed_ = true; }

 private:
  bool is_full() const noexcept { return size_ == capacity_; }

  /// Returns once the lock has been seen free, with the number of looks so far.
  SPDAG_API unsigned await_unlock(unsigned tries) const noexcept;

  __attribute__((noinline)) void wait(channel_end& own) {
    ++own.waiters;
    own.needs_wake = true;
    const unsigned last_wake = own.wakes.load(std::memory_order_relaxed);  // Needs no pair: the lock guards changes.
    unlock();
    const scope_guard come_back([&] {
      lock();
      own.needs_wake = --own.waiters != 0;
    });
    own.park(last_wake);
  }

  std::atomic<bool> is_locked_{false};
  bool is_closed_ = false;
  const bool holder_may_wait_;
  const std::size_t capacity_;
  std::size_t size_ = 0;
  channel_end senders_, receivers_;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
