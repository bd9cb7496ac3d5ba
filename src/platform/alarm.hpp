// Timed calls, made by one thread that exists only while there are any. Workers have no timers of their own, since a
// busy one could not watch its.
#pragma once

#include <boost/intrusive/set_hook.hpp>

#include "platform/futex.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

class alarm : public boost::intrusive::set_base_hook<> {
 public:
  alarm() noexcept = default;
  alarm(const alarm&) = delete;
  alarm& operator=(const alarm&) = delete;
  virtual ~alarm() = default;

  /// Has ring() called at `time`, unless it is set already. Throws std::system_error or std::bad_alloc.
  void set(time_point time);
  /// Once this returns, ring() is not running and will not be called.
  void clear() noexcept;

  bool operator<(const alarm& other) const noexcept { return time_ < other.time_; }

 private:
  friend class alarm_clock;

  /// Must be quick, and must not set or clear an alarm.
  virtual void ring() noexcept = 0;

  time_point time_;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
