// The only way in which spdag starts a thread.
//
// Starting one may need the loader's lock, which a plugin's constructor holds while it calls spdag. So it takes two
// steps. The constructor, which may fail, is called with no lock held, and leaves the thread waiting. begin() gives it
// its work, and neither fails nor blocks, so that may be done under a lock.
#pragma once

#include <pthread.h>

#include <functional>
#include <spdag/version.hpp>
#include <vector>

namespace spdag {
inline namespace v1 {
namespace detail {

class system_thread {
 public:
  /// Starts a thread that blocks asynchronous signals from its first instruction. Throws std::system_error or
  /// std::bad_alloc.
  system_thread();
  system_thread(const system_thread&) = delete;
  system_thread& operator=(const system_thread&) = delete;
  /// Ends a thread that was given no work. One that was, and has not been joined, goes on by itself.
  ~system_thread();

  /// Replaces the mask that the thread has inherited from whichever thread started it. Call one before begin().
  void bind(const std::vector<int>& cpus) noexcept;
  void bind(int cpu) noexcept;

  /// Has the thread call `body` and end. Call it at most once.
  void begin(std::function<void()> body) noexcept;
  void join() noexcept;

 private:
  struct orders;

  orders* orders_ = nullptr;  // The thread owns these. Null once it has begun.
  pthread_t thread_{};
  bool is_joined_ = false;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
