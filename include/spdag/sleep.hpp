/// @addtogroup topic_time
/// In a task, yield() and the sleeps free the worker. On a plain thread they are those of std::this_thread.
#pragma once

#include <spdag/detail/hide_macros.hpp>

#include <spdag/detail/time_limit.hpp>
#include <spdag/errors.hpp>

namespace spdag {
inline namespace v1 {
namespace detail {
SPDAG_API void sleep_to(time_limit limit);
}  // namespace detail

/// Lets the other tasks that are waiting for this thread run first. Once each has had a go, one that has
/// not started yet gets one too.
SPDAG_API void yield() noexcept;

/// Suspends the task for at least `time`, while its worker goes on. Throws `cancelled` as soon as the task is
/// cancelled, std::bad_alloc if the worker could not go on, and std::system_error if the timers' thread cannot start.
template <class Rep, class Period>
void sleep_for(std::chrono::duration<Rep, Period> time) {
  detail::sleep_to(detail::limit_after(time));
}

/// Suspends the task until `Clock` has reached `time`. It throws as sleep_for() does.
template <class Clock, class Duration>
void sleep_until(std::chrono::time_point<Clock, Duration> time) {
  detail::time_limit limit = detail::limit_at(time);
  do {
    detail::sleep_to(limit);
    limit = detail::limit_at(time);
  } while (limit != detail::time_limit::min());
}

}  // namespace v1
}  // namespace spdag

#include <spdag/detail/restore_macros.hpp>
