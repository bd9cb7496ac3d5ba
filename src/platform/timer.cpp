// Timers lie in shards, by the CPU that set them, so that setting and clearing one takes no lock that all threads
// share.
//
// Invariant: the thread wakes no later than the earliest timer. It forgets its time to wake, looks at every shard, and
// then lowers that time. A setter adds its timer and then lowers the time too, so one of them sees the other.
#include "platform/timer.hpp"

#include <array>
#include <boost/intrusive/set.hpp>
#include <cassert>
#include <spdag/dag/snzi.hpp>
#include <utility>

#include "platform/cpus.hpp"
#include "platform/lease.hpp"
#include "platform/parker.hpp"
#include "platform/process.hpp"
#include "platform/sanitizer.hpp"
#include "platform/thread.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

class timer_queue {
 public:
  /// The child of a fork() has no thread for timers, and gets a new queue.
  static timer_queue& instance() {
    static std::atomic<timer_queue*> current{nullptr};
    if (timer_queue* known = current; known != nullptr && known->generation_ == fork_generation) {
      sanitizer::acquire(&current);
      return *known;
    }
    const auto guard = lock_process();
    if (current == nullptr || current.load()->generation_ != fork_generation) {
      auto* const fresh = new timer_queue(current);
      sanitizer::release(&current);
      current = fresh;
    }
    return *current;
  }

  void add(timer& added, time_point time) {
    assert(!added.is_linked());
    added.shard_ = static_cast<unsigned>(current_cpu()) % shard_count;
    added.time_ = time;
    shard& own = shards_[added.shard_];
    // A thread that is running while the lock is held cannot find this shard empty and end.
    std::unique_lock guard(own.lock);
    while (!is_running_) {
      guard.unlock();
      start();
      guard.lock();
    }
    own.pending.insert(added);
    if (wake_no_later_than(time)) parker_.unpark();
  }

  void remove(timer& removed) noexcept {
    shard& own = shards_[removed.shard_];
    const std::lock_guard guard(own.lock);
    if (!removed.is_linked()) return;
    own.pending.erase(own.pending.iterator_to(removed));
    // The thread may be about to sleep for this timer's sake, and should not stay for long if it was the last.
    if (removed.time_ <= wakes_at_.load()) parker_.unpark();
  }

 private:
  static constexpr unsigned shard_count = 64;
  // The thread stays this long with nothing to do, so that a run of short waits does not start one each.
  static constexpr std::chrono::milliseconds linger{20};

  struct alignas(cache_line) shard {
    std::mutex lock;
    boost::intrusive::multiset<timer> pending;
  };

  explicit timer_queue(const timer_queue* inherited) noexcept : inherited_(inherited) {}

  void start() {
    const loader_lease lease;
    if (is_running_) return;
    system_thread thread;
    thread.bind(allowed_cpus());
    if (!is_running_.exchange(true)) thread.begin([this] { run(); });
  }

  /// True if that is sooner than before.
  bool wake_no_later_than(time_point time) noexcept {
    time_point known = wakes_at_;
    while (time < known && !wakes_at_.compare_exchange_weak(known, time)) {
    }
    return time < known;
  }

  /// Returns the time of the earliest timer that is left.
  time_point expire_due(time_point now, time_point& last_busy) noexcept {
    time_point earliest = time_point::max();
    for (shard& each : shards_) {
      const std::lock_guard guard(each.lock);
      while (!each.pending.empty() && each.pending.begin()->time_ <= now) {
        timer& due = *each.pending.begin();
        each.pending.erase(each.pending.begin());
        due.expire();
        last_busy = now;
      }
      if (!each.pending.empty()) earliest = std::min(earliest, each.pending.begin()->time_);
    }
    return earliest;
  }

  /// Ends the thread's duty, unless a timer has come. A setter that does not see this is seen by the look that follows.
  bool try_stop() noexcept {
    is_running_ = false;
    bool has_timers = false;
    for (shard& each : shards_) {
      const std::lock_guard guard(each.lock);
      has_timers = has_timers || !each.pending.empty();
    }
    return !has_timers || is_running_.exchange(true);
  }

  void run() noexcept {
    time_point last_busy = time_point::clock::now();
    for (bool had_timers = true;;) {
      const time_point planned = wakes_at_.exchange(time_point::max()), now = time_point::clock::now();
      const time_point earliest = expire_due(now, last_busy);
      if (std::exchange(had_timers, earliest != time_point::max())) last_busy = now;
      if (!had_timers && now >= last_busy + linger && try_stop()) return;
      // After being disturbed it plans to wake soon anyway, so that a stream of long time-outs need not wake it for
      // each.
      if (now < planned) wake_no_later_than(now + linger);
      wake_no_later_than(had_timers ? earliest : last_busy + linger);
      parker_.park(wakes_at_);
    }
  }

  [[maybe_unused]] const timer_queue* inherited_;  // Kept in reach, so that it is no leak.
  const unsigned generation_ = fork_generation;
  std::array<shard, shard_count> shards_;
  std::atomic<bool> is_running_{false};
  std::atomic<time_point> wakes_at_{time_point::max()};
  parker parker_;
};

void timer::set(time_point time) { timer_queue::instance().add(*this, time); }

void timer::clear() noexcept { timer_queue::instance().remove(*this); }

}  // namespace detail
}  // namespace v1
}  // namespace spdag
