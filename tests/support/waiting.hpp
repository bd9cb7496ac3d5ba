// Ways to hold a thread without calling spdag. Each gives up at a deadline, so stranded work fails a test.
#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

namespace support {

inline constexpr std::chrono::seconds patience{20};

/// Keeps the thread running until `condition` holds. False if it did not within `limit`.
template <class Condition>
[[nodiscard]] bool eventually(Condition condition, std::chrono::steady_clock::duration limit = patience) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return condition();
    std::this_thread::yield();
  }
  return true;
}

/// Gives something that must not happen a few milliseconds to happen. A slow machine can only make this true.
template <class Condition>
[[nodiscard]] bool stays_false(Condition condition) {
  return !eventually(condition, std::chrono::milliseconds(5));
}

/// Keeps the thread busy, with no yield and no synchronisation.
inline void compute_for(std::chrono::nanoseconds length) noexcept {
  const auto end = std::chrono::steady_clock::now() + length;
  while (std::chrono::steady_clock::now() < end) {
  }
}

/// A meeting, held once, of a fixed number of parties.
class rendezvous {
 public:
  explicit rendezvous(unsigned parties) : missing_(parties) {}

  /// Counts the caller as present, and goes on.
  void arrive() {
    const std::lock_guard lock(mutex_);
    if (missing_ > 0 && --missing_ == 0) complete_.notify_all();
  }

  /// Blocks the thread in the kernel until all are present. False at the deadline.
  [[nodiscard]] bool wait() {
    std::unique_lock lock(mutex_);
    return complete_.wait_until(lock, deadline_, [this] { return missing_ == 0; });
  }

  [[nodiscard]] bool meet() {
    arrive();
    return wait();
  }

 private:
  std::mutex mutex_;
  std::condition_variable complete_;
  unsigned missing_;
  std::chrono::steady_clock::time_point deadline_ = std::chrono::steady_clock::now() + patience;
};

}  // namespace support
