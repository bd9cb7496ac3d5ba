// The one way to wake a thread that POSIX allows in a signal handler and that needs no file descriptor. macOS has no
// unnamed semaphores, and so uses its kernel's.
#pragma once

#ifdef __APPLE__
#include <mach/mach_init.h>
#include <mach/semaphore.h>
#include <mach/task.h>
#else
#include <semaphore.h>
#endif

#include <chrono>
#include <spdag/version.hpp>

namespace spdag {
inline namespace v1 {
namespace detail {

/// It may be used only if is_made(). A wait may end early, and returns whether it took a post.
class system_semaphore {
 public:
  system_semaphore(const system_semaphore&) = delete;
  system_semaphore& operator=(const system_semaphore&) = delete;

  bool is_made() const noexcept { return is_made_; }

#ifdef __APPLE__
  system_semaphore() noexcept
      : is_made_(semaphore_create(mach_task_self(), &own_, SYNC_POLICY_FIFO, 0) == KERN_SUCCESS) {}
  ~system_semaphore() {
    if (is_made_) semaphore_destroy(mach_task_self(), own_);
  }

  void post() noexcept { semaphore_signal(own_); }
  bool wait() noexcept { return semaphore_wait(own_) == KERN_SUCCESS; }
  bool wait_for(std::chrono::nanoseconds time) noexcept {
    const mach_timespec_t span{static_cast<unsigned>(time.count() / second), static_cast<int>(time.count() % second)};
    return semaphore_timedwait(own_, span) == KERN_SUCCESS;
  }

 private:
  semaphore_t own_{};
#else
  system_semaphore() noexcept : is_made_(sem_init(&own_, 0, 0) == 0) {}
  ~system_semaphore() {
    if (is_made_) sem_destroy(&own_);
  }

  void post() noexcept { sem_post(&own_); }
  bool wait() noexcept { return sem_wait(&own_) == 0; }
  /// Only the wall clock is on offer, so the wait lasts longer if that is set back meanwhile.
  bool wait_for(std::chrono::nanoseconds time) noexcept {
    const std::chrono::nanoseconds end = std::chrono::system_clock::now().time_since_epoch() + time;
    const timespec until{end.count() / second, end.count() % second};
    return sem_timedwait(&own_, &until) == 0;
  }

 private:
  sem_t own_{};
#endif
  static constexpr long second = 1'000'000'000;

  bool is_made_;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
