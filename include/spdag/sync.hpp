/// @addtogroup topic_sync
/// These work from tasks and from plain threads. A wait in a task frees the worker. It throws std::bad_alloc
/// if there is no stack on which its worker could go on, and a timed one std::system_error if the timer's thread cannot
/// start. Only those whose names say so are interrupted by cancellation.
#pragma once

#include <spdag/detail/hide_macros.hpp>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <spdag/detail/time_limit.hpp>
#include <spdag/errors.hpp>
#include <type_traits>

namespace spdag {
inline namespace v1 {
namespace detail {
class future_core;
}  // namespace detail

class condition_variable;

/// A flag that is set once. It may be destroyed as soon as a wait has returned.
///
/// @ref topic_sync says what any wait may throw.
class SPDAG_API event {
 public:
  /// Makes an event that is not set.
  constexpr event() noexcept = default;
  event(const event&) = delete;
  event& operator=(const event&) = delete;

  /// Sets the event and wakes all its waiters. Setting it again does nothing.
  void set() noexcept;
  /// Waits until the event is set.
  void wait() const;
  /// Waits until the event is set, but throws `cancelled` if the task is cancelled first.
  void wait_interruptibly() const;
  /// Waits for at most `time` until the event is set. Returns false if the time ran out first.
  template <class Rep, class Period>
  bool wait_for(std::chrono::duration<Rep, Period> time) const {
    const detail::time_limit limit = detail::limit_after(time);
    return limit == detail::time_limit::min() ? is_set() : wait_until(limit);
  }
  /// Returns whether the event has been set, without waiting.
  bool is_set() const noexcept;

 private:
  friend class detail::future_core;

  bool wait_until(std::chrono::steady_clock::time_point deadline) const;

  mutable std::atomic<unsigned> state_{0};
};

/// A lock that a task may hold across parallel work and waits. It is neither recursive nor fair.
///
/// @ref topic_sync says what any wait may throw.
class SPDAG_API mutex {
 public:
  /// Makes a mutex that is not locked.
  constexpr mutex() noexcept = default;
  mutex(const mutex&) = delete;
  mutex& operator=(const mutex&) = delete;

  /// Waits until the mutex is free, and locks it. The caller must not hold it already.
  void lock();
  /// Locks the mutex if it is free, and returns whether it did. It never waits.
  bool try_lock() noexcept;
  /// Waits for at most `time` to lock the mutex. Returns false if the time ran out first.
  template <class Rep, class Period>
  bool try_lock_for(std::chrono::duration<Rep, Period> time) {
    return try_lock() || lock_by(detail::limit_after(time));
  }
  /// Unlocks the mutex, so that a waiter can have it. Throws usage_error if the mutex is not locked.
  void unlock();

 private:
  friend class condition_variable;

  bool lock_by(detail::time_limit limit);
  void lock_without_fail() noexcept;

  std::atomic<unsigned> state_{0};
};

/// A counting semaphore. It is not fair. If it begins with permits, workers hold back from starting tasks while many
/// are in line for it.
///
/// @ref topic_sync says what any wait may throw.
class SPDAG_API semaphore {
 public:
  /// Makes a semaphore with `count` permits. Throws std::invalid_argument if `count` is negative.
  explicit semaphore(std::ptrdiff_t count);
  semaphore(const semaphore&) = delete;
  semaphore& operator=(const semaphore&) = delete;

  /// Waits until there is a permit, and takes it.
  void acquire();
  /// Like acquire(), but throws `cancelled` if the task is cancelled before there is a permit.
  void acquire_interruptibly();
  /// Takes a permit without waiting. Returns false only if there is none.
  bool try_acquire() noexcept;
  /// Waits for at most `time` to take a permit. Returns false if the time ran out first.
  template <class Rep, class Period>
  bool try_acquire_for(std::chrono::duration<Rep, Period> time) {
    return try_acquire() || acquire_by(detail::limit_after(time));
  }
  /// Adds one permit, for a waiter or a later caller to take.
  void release() noexcept;

 private:
  bool acquire_by(detail::time_limit limit);

  std::atomic<std::uint64_t> state_;
};

/// std::condition_variable for a spdag::mutex. As there, a wait may end with no notification, the lock is held whenever
/// a wait returns or throws, and this may be destroyed as soon as all its waiters have been notified. A wait throws
/// usage_error if `lock` does not own its mutex.
///
/// @ref topic_sync says what any wait may throw.
class SPDAG_API condition_variable {
 public:
  /// Makes a condition variable with no waiters.
  constexpr condition_variable() noexcept = default;
  condition_variable(const condition_variable&) = delete;
  condition_variable& operator=(const condition_variable&) = delete;
  /// May be called as soon as every waiter has been notified, even if some waits have yet to return.
  ~condition_variable();

  /// Wakes at least one waiter, if there is any. It may wake several.
  void notify_one() noexcept;
  /// Wakes every waiter.
  void notify_all() noexcept;

  /// Unlocks `lock`, waits for a notification, and locks it again.
  void wait(std::unique_lock<mutex>& lock) { wait_by(lock, detail::time_limit::max()); }

  /// Waits until `is_done()` is true, which it calls with the lock held.
  template <class Predicate>
  void wait(std::unique_lock<mutex>& lock, Predicate is_done) {
    while (!holds(is_done)) wait(lock);
  }

  /// Waits for a notification for at most `time`. Returns std::cv_status::timeout if the time ran out first.
  template <class Rep, class Period>
  std::cv_status wait_for(std::unique_lock<mutex>& lock, std::chrono::duration<Rep, Period> time) {
    return wait_by(lock, detail::limit_after(time)) ? std::cv_status::no_timeout : std::cv_status::timeout;
  }

  /// Waits for at most `time` until `is_done()` is true, and returns its last answer.
  template <class Rep, class Period, class Predicate>
  bool wait_for(std::unique_lock<mutex>& lock, std::chrono::duration<Rep, Period> time, Predicate is_done) {
    const detail::time_limit limit = detail::limit_after(time);
    while (!holds(is_done)) {
      if (!wait_by(lock, limit)) return holds(is_done);
    }
    return true;
  }

  /// Waits for a notification until `Clock` reaches `time`. Returns std::cv_status::timeout if that came first.
  template <class Clock, class Duration>
  std::cv_status wait_until(std::unique_lock<mutex>& lock, std::chrono::time_point<Clock, Duration> time) {
    const bool is_in_time =
        wait_by(lock, detail::limit_at(time)) || detail::limit_at(time) != detail::time_limit::min();
    return is_in_time ? std::cv_status::no_timeout : std::cv_status::timeout;
  }

  /// Waits until `is_done()` is true or `Clock` reaches `time`, and returns its last answer.
  template <class Clock, class Duration, class Predicate>
  bool wait_until(std::unique_lock<mutex>& lock, std::chrono::time_point<Clock, Duration> time, Predicate is_done) {
    while (!holds(is_done)) {
      if (wait_until(lock, time) == std::cv_status::timeout) return holds(is_done);
    }
    return true;
  }

 private:
  template <class Predicate>
  static bool holds(Predicate& is_done) {
    static_assert(std::is_constructible_v<
                      bool, typename std::conditional_t<std::is_invocable_v<Predicate&>, std::invoke_result<Predicate&>,
                                                        std::enable_if<true>>::type>,
                  "the predicate of a condition_variable must take no arguments and return a bool");
    return static_cast<bool>(is_done());
  }

  /// False if the limit came first.
  bool wait_by(std::unique_lock<mutex>& lock, detail::time_limit limit);

  std::atomic<unsigned> notifications_{0};
  std::atomic<unsigned> arriving_{0};  // The waiters that have yet to read `notifications_` for the last time.
};

}  // namespace v1
}  // namespace spdag

#include <spdag/detail/restore_macros.hpp>
