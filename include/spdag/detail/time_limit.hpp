// Turns any duration or point in time into a point on the steady clock, without overflow.
#pragma once

#include <chrono>
#include <spdag/version.hpp>

namespace spdag {
inline namespace v1 {
namespace detail {

using time_limit = std::chrono::steady_clock::time_point;

/// A time that is not positive has passed already, and one of more than 30 years never does.
template <class Rep, class Period>
time_limit limit_after(std::chrono::duration<Rep, Period> time) noexcept {
  const std::chrono::duration<double> seconds = time;
  if (!(seconds.count() > 0)) return time_limit::min();
  if (seconds.count() > 1e9) return time_limit::max();
  return time_limit::clock::now() + std::chrono::ceil<time_limit::duration>(seconds);
}

/// `Clock` may be set back meanwhile, so a wait that reaches this limit has to look at that clock again.
template <class Clock, class Duration>
time_limit limit_at(std::chrono::time_point<Clock, Duration> time) {
  using exact = std::chrono::duration<long double>;
  return limit_after(exact(time.time_since_epoch()) - exact(Clock::now().time_since_epoch()));
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
