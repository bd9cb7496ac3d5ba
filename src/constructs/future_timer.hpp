// The timer of a future: for `after`, which it makes ready, or for `cancel_after`. A state has at most one, since only
// the earliest can matter. The timer holds a reference to the state, and is freed once that is ready or cancelled.
//
// Invariant: a state is not published while it has a timer. A publisher that is too late to stop the timer leaves the
// publishing to the timer's thread, which therefore is never left with the last reference to a consumed future.
//
// A state's lock comes before the lock of a shard of timers.
#pragma once

#include <spdag/future.hpp>

#include "platform/timer.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

class future_timer final : timer {
 public:
  enum class purpose : unsigned char {
    complete,  ///< Make the state ready, unless a canceller is doing so.
    cancel,
    publish,  ///< Make it ready on behalf of a publisher.
  };

  future_timer(future_core& state, purpose why) noexcept : timer(timer_kind::future), why_(why), state_(state) {}

  /// Gives the state a timer, unless it is ready or cancelled or has an earlier one. Throws std::bad_alloc or
  /// std::system_error.
  static void attach(future_core& state, time_limit limit, purpose why);

  /// Frees the state's timer, and is false if that has begun to expire. The caller has the lock and a reference.
  static bool try_detach(future_core& state) noexcept;

  /// After try_detach has failed, under the same lock: takes over a publisher's duty and its reference.
  void publish_later(std::exception_ptr error) noexcept;

 private:
  void expire() noexcept override;

  purpose why_;  // Guarded by the state's lock.
  future_core& state_;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
