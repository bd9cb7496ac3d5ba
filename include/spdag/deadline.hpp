#pragma once

/// @addtogroup topic_cancelling

#include <spdag/detail/hide_macros.hpp>

#include <spdag/cancellation.hpp>
#include <spdag/detail/time_limit.hpp>

namespace spdag {
inline namespace v1 {
namespace detail {
class deadline_timer;
}  // namespace detail

/// Requests a cancellation after a time, unless it is destroyed first. The cancellation must outlive it.
class SPDAG_API deadline {
 public:
  /// Has `source` requested after `time`, or at once if that is not positive. Throws std::bad_alloc, or
  /// std::system_error if the timers' thread cannot start.
  template <class Rep, class Period>
  SPDAG_MUST_BE_NAMED deadline(cancellation& source, std::chrono::duration<Rep, Period> time) {
    start(source, detail::limit_after(time));
  }
  deadline(const deadline&) = delete;
  deadline& operator=(const deadline&) = delete;

  /// Stops the timer. Once this has returned, the request has either been made in full or will never be.
  ~deadline();

 private:
  void start(cancellation& source, detail::time_limit limit);

  detail::uninitialized<detail::deadline_timer, 56, alignof(std::int64_t)> timer_;
};

}  // namespace v1
}  // namespace spdag

#include <spdag/detail/restore_macros.hpp>
