// Timed calls, made by one thread that exists only while there are any. Workers have no timers of their own, since a
// busy one could not watch its.
#pragma once

#include <boost/intrusive/set_hook.hpp>

#include "platform/futex.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

class timer : public boost::intrusive::set_base_hook<> {
 public:
  timer() noexcept = default;
  timer(const timer&) = delete;
  timer& operator=(const timer&) = delete;
  virtual ~timer() = default;

  /// Has expire() called at `time`. It must not be set already. Throws std::system_error or std::bad_alloc.
  void set(time_point time);
  /// Once this returns, expire() is not running and will not be called.
  void clear() noexcept;

  bool operator<(const timer& other) const noexcept { return time_ < other.time_; }

 private:
  friend class timer_queue;

  /// Must be quick, and must not set or clear a timer.
  virtual void expire() noexcept = 0;

  time_point time_;
  unsigned shard_ = 0;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
