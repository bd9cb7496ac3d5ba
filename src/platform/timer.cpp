#include "platform/timer.hpp"

#include <boost/intrusive/set.hpp>
#include <thread>

#include "platform/parker.hpp"
#include "platform/process.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

class timer_queue {
 public:
  /// The child of a fork() has no clock thread, and gets a new clock.
  static timer_queue& instance() {
    static timer_queue* current = nullptr;
    const auto guard = lock_process();
    if (current == nullptr || current->generation_ != fork_generation) current = new timer_queue(current);
    return *current;
  }

  void add(timer& added, time_point time) {
    const std::lock_guard guard(lock_);
    if (added.is_linked()) return;
    if (!running_) std::thread([this] { run(); }).detach();
    running_ = true;
    added.time_ = time;
    const auto position = pending_.insert(added);
    if (position == pending_.begin()) parker_.unpark();
  }

  void remove(timer& removed) noexcept {
    const std::lock_guard guard(lock_);
    if (!removed.is_linked()) return;
    pending_.erase(pending_.iterator_to(removed));
    if (pending_.empty()) parker_.unpark();
  }

 private:
  // The thread stays this long with nothing to do, so that a run of short waits does not start one each.
  static constexpr std::chrono::milliseconds linger{20};

  explicit timer_queue(const timer_queue* inherited) noexcept : inherited_(inherited) {}

  void run() noexcept {
    std::unique_lock guard(lock_);
    for (time_point last_busy = time_point::clock::now();;) {
      const time_point now = time_point::clock::now();
      if (!pending_.empty()) last_busy = now;
      while (!pending_.empty() && pending_.begin()->time_ <= now) {
        timer& due = *pending_.begin();
        pending_.erase(pending_.begin());
        due.expire();
      }
      if (now >= last_busy + linger) break;
      const time_point next = pending_.empty() ? last_busy + linger : pending_.begin()->time_;
      guard.unlock();
      parker_.park(next);
      guard.lock();
    }
    running_ = false;
  }

  [[maybe_unused]] const timer_queue* inherited_;  // Kept in reach, so that it is no leak.
  const unsigned generation_ = fork_generation;
  std::mutex lock_;
  boost::intrusive::multiset<timer> pending_;
  parker parker_;
  bool running_ = false;
};

void timer::set(time_point time) { timer_queue::instance().add(*this, time); }

void timer::clear() noexcept { timer_queue::instance().remove(*this); }

}  // namespace detail
}  // namespace v1
}  // namespace spdag
