// Waiting that frees the worker. These work from tasks and from plain threads. A wait in a task throws std::bad_alloc
// if there is no stack on which its worker could go on, and is never interrupted by cancellation.
#pragma once

#include <spdag/detail/hide_macros.hpp>

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <spdag/errors.hpp>

namespace spdag {
inline namespace v1 {
namespace detail {
class future_core;
}  // namespace detail

/// A flag that is set once. It may be destroyed as soon as a wait has returned.
class SPDAG_API event {
 public:
  constexpr event() noexcept = default;
  event(const event&) = delete;
  event& operator=(const event&) = delete;

  void set() noexcept;
  void wait() const;
  bool is_set() const noexcept;

 private:
  friend class detail::future_core;

  bool wait_until(std::chrono::steady_clock::time_point deadline) const;

  mutable std::atomic<unsigned> state_{0};
};

/// A lock that a task may hold across parallel work and waits. It is neither recursive nor fair.
class SPDAG_API mutex {
 public:
  constexpr mutex() noexcept = default;
  mutex(const mutex&) = delete;
  mutex& operator=(const mutex&) = delete;

  void lock();
  bool try_lock() noexcept;
  /// Throws usage_error if the mutex is not locked.
  void unlock();

 private:
  std::atomic<unsigned> state_{0};
};

/// A counting semaphore. It is not fair. If it begins with permits, workers hold back from starting tasks while many
/// are in line for it.
class SPDAG_API semaphore {
 public:
  /// Throws std::invalid_argument if `count` is negative.
  explicit semaphore(std::ptrdiff_t count);
  semaphore(const semaphore&) = delete;
  semaphore& operator=(const semaphore&) = delete;

  void acquire();
  void release() noexcept;

 private:
  std::atomic<std::uint64_t> state_;
};

}  // namespace v1
}  // namespace spdag

#include <spdag/detail/restore_macros.hpp>
