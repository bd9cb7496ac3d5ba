// Timed calls, made by threads that exist only while there are any. Workers have no timers of their own, since a busy
// one could not watch its.
#pragma once

#include <boost/intrusive/set_hook.hpp>
#include <cassert>

#include "platform/futex.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

/// Each kind has its own queue and thread, so that neither a crowd of timers nor a slow one delays those of another.
enum class timer_kind : unsigned char {
  scheduler,  ///< Turns and timed waits, of which there is at most one for each worker or stack.
  deadline,   ///< As quick to expire, but there may be millions.
  future,     ///< These may do anything when they expire, and run the user's code.
};

/// The child of a fork() inherits no timers. There they can be cleared and set again, but do not expire.
class timer : public boost::intrusive::set_base_hook<boost::intrusive::optimize_size<true>,
                                                     boost::intrusive::link_mode<boost::intrusive::normal_link>> {
 public:
  explicit timer(timer_kind kind = timer_kind::scheduler) noexcept : kind_(kind) {}
  timer(const timer&) = delete;
  timer& operator=(const timer&) = delete;
  virtual ~timer() { assert(!is_pending_); }

  /// Has expire() called at `time`. It must not be set already. Throws std::system_error or std::bad_alloc.
  void set(time_point time) {
    while (!try_set(time)) start_thread();
  }
  /// The two halves of set(), for a caller that holds a lock. The first is false if the second is needed, and the
  /// second must be called with no lock held.
  bool try_set(time_point time) noexcept;
  void start_thread() const;

  /// False if expire() has been called. That call is then over, unless the timer is a future's.
  bool clear() noexcept;

  /// For a timer that has been set.
  bool is_due_by(time_point time) const noexcept;

  bool operator<(const timer& other) const noexcept { return time_ < other.time_; }

 private:
  friend class timer_queue;

  /// For a future's timer no lock is held, and it may destroy itself. Any other must be quick, and must not set or
  /// clear a timer.
  virtual void expire() noexcept = 0;

  time_point time_;
  unsigned generation_ = ~0U;  // The fork_generation in which it was set, if it has been.
  unsigned char shard_ = 0;
  const timer_kind kind_;
  bool is_pending_ = false;  // Guarded by the shard's lock.
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
