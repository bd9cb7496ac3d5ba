// Timers lie in shards, by the CPU that set them, so that setting and clearing one takes no lock that all threads
// share.
//
// Invariant: the thread wakes no later than the earliest timer. It forgets its time to wake, looks at every shard, and
// then lowers that time. A setter adds its timer and then lowers the time too, so one of them sees the other.
#include "platform/timer.hpp"

#include <algorithm>
#include <array>
#include <boost/intrusive/set.hpp>
#include <cassert>
#include <spdag/dag/snzi.hpp>
#include <utility>

#include "platform/address_table.hpp"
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
  /// Null until a timer of this kind is first set. The child of a fork() has no threads for timers, and starts afresh.
  static timer_queue* find(timer_kind kind) noexcept {
    std::atomic<timer_queue*>& newest = newest_of(kind);
    timer_queue* known = newest;
    if (known == nullptr) return nullptr;
    sanitizer::acquire(&newest);
    return known->generation_ == fork_generation ? known : nullptr;
  }

  static timer_queue& find_or_make(timer_kind kind) {
    if (timer_queue* known = find(kind)) return *known;
    const auto guard = lock_process();
    if (timer_queue* known = find(kind)) return *known;
    std::atomic<timer_queue*>& newest = newest_of(kind);
    auto* const fresh = new timer_queue(newest);
    sanitizer::release(&newest);
    newest = fresh;
    return *fresh;
  }

  void start() {
    const loader_lease lease;
    if (is_running_) return;
    system_thread thread;
    thread.bind(allowed_cpus());
    if (!is_running_.exchange(true)) thread.begin([this] { run(); });
  }

  /// False if the thread is not running.
  bool try_add(timer& added, time_point time) noexcept {
    assert(!added.is_pending_);
    added.generation_ = generation_;
    const int cpu = current_cpu();  // Where that is unknown, the callers' stacks tell them apart.
    added.shard_ =
        static_cast<unsigned char>((cpu >= 0 ? static_cast<unsigned>(cpu) : hash_of_address(&cpu)) % shard_count);
    added.time_ = std::min(time, never - time_point::duration(1));
    shard& own = shards_[added.shard_];
    // A thread that is running while the lock is held cannot find this shard empty and end.
    const std::lock_guard guard(own.lock);
    if (!is_running_) return false;
    own.insert(added);
    added.is_pending_ = true;
    if (wake_no_later_than(added.time_)) parker_.unpark();
    return true;
  }

  bool remove(timer& removed) noexcept {
    shard& own = shards_[removed.shard_];
    const std::lock_guard guard(own.lock);
    if (!std::exchange(removed.is_pending_, false)) return false;
    own.pending.erase(own.pending.iterator_to(removed));
    // The thread may be about to sleep for this timer's sake, and should not stay for long if it was the last.
    if (removed.time_ <= wakes_at_.load()) parker_.unpark();
    return true;
  }

 private:
  static constexpr unsigned shard_count = 64;
  // The thread stays this long with nothing to do, so that a run of short waits does not start one each.
  static constexpr std::chrono::milliseconds linger{20};

  static constexpr time_point never = time_point::max();

  using tree = boost::intrusive::multiset<timer, boost::intrusive::constant_time_size<false>>;

  struct alignas(cache_line) shard {
    time_point earliest() const noexcept { return pending.empty() ? never : pending.begin()->time_; }

    /// Time-outs of one length come in order, and so need no search. The tree's header points to its last timer, which
    /// rbegin() would walk down to.
    void insert(timer& added) noexcept {
      const auto* last = tree::node_traits::get_right(pending.end().pointed_node());
      const bool is_last = pending.empty() || !(added < *tree::value_traits::to_value_ptr(last));
      is_last ? pending.push_back(added) : void(pending.insert(added));
    }

    /// Expires the first timer if it is due by `time`, and returns the time of the next.
    time_point expire_first(time_point time) noexcept {
      std::unique_lock guard(lock);
      if (earliest() > time) return earliest();
      timer& due = *pending.begin();
      pending.erase(pending.begin());
      due.is_pending_ = false;
      const time_point next = earliest();
      if (due.kind_ == timer_kind::future) guard.unlock();
      due.expire();
      return next;
    }

    std::mutex lock;
    tree pending;
  };

  explicit timer_queue(const timer_queue* inherited) noexcept : inherited_(inherited) {}

  static std::atomic<timer_queue*>& newest_of(timer_kind kind) noexcept {
    static std::array<std::atomic<timer_queue*>, static_cast<std::size_t>(timer_kind::future) + 1> newest{};
    return newest[static_cast<std::size_t>(kind)];
  }

  /// True if that is sooner than before.
  bool wake_no_later_than(time_point time) noexcept {
    time_point known = wakes_at_;
    while (time < known && !wakes_at_.compare_exchange_weak(known, time)) {
    }
    return time < known;
  }

  /// Returns the time of the earliest timer that is left. It merges the shards, so that timers expire in the order of
  /// their times even when the thread is late.
  time_point expire_due(time_point now, time_point& last_busy) noexcept {
    std::array<std::pair<time_point, shard*>, shard_count> heads;
    auto* last = heads.data();
    for (shard& each : shards_) {
      const std::lock_guard guard(each.lock);
      if (!each.pending.empty()) *last++ = {each.earliest(), &each};
    }
    if (last == heads.data()) return never;
    for (;; last_busy = now) {
      auto& [time, owner] = *std::min_element(heads.data(), last);
      if (time > now) return time;
      time = owner->expire_first(time);
    }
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
      const time_point planned = wakes_at_.exchange(never), now = time_point::clock::now();
      const time_point earliest = expire_due(now, last_busy);
      if (std::exchange(had_timers, earliest != never)) last_busy = now;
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
  std::atomic<time_point> wakes_at_{never};
  parker parker_;
};

bool timer::try_set(time_point time) noexcept {
  timer_queue* queue = timer_queue::find(kind_);
  return queue != nullptr && queue->try_add(*this, time);
}

void timer::start_thread() const { timer_queue::find_or_make(kind_).start(); }

bool timer::clear() noexcept {
  // Nothing looks at the parent's queue again after a fork(), and a thread that has gone may hold its locks.
  if (generation_ != fork_generation) {
    is_pending_ = false;
    return true;
  }
  return timer_queue::find(kind_)->remove(*this);
}

bool timer::is_due_by(time_point time) const noexcept { return generation_ == fork_generation && time_ <= time; }

}  // namespace detail
}  // namespace v1
}  // namespace spdag
