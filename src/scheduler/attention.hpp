// How other threads get the attention of a queue's owner, which uses its end of the queue with plain loads and stores.
// A worker's deque and a task pool's queue both work this way.
//
// After each operation the owner compares something with one word, the *limit*, and goes out of line if that fails. To
// *raise* the limit is to store a value with which the comparison always fails. The owner never pays for a fence.
// Instead a thread that must know what the owner has done issues a *heavy fence*, which acts as a fence on every core.
//
// Invariant: no reason is lost. Whoever wants the owner sets a reason and then raises the limit; the owner lowers the
// limit and then reads the reasons. It lowers the limit only under the queue's lock, so the limit stays raised from the
// start of a seizure until the owner has taken that lock.
//
// Where there is no heavy fence the limit is never lowered, so that every operation of the owner ends under the lock.
#pragma once

#include <cassert>
#include <cstdint>
#include <spdag/detail/atomic.hpp>

#include "platform/barrier.hpp"
#include "platform/spin_wait.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

class attention {
 public:
  /// Any other cause of a raised limit is a state, which the owner checks for each time that it lowers the limit.
  enum reason : unsigned {
    no_reason = 0,
    thief_asks = 1,    ///< A thief is waiting for the owner to share its tasks.
    sleeper_asks = 2,  ///< A thread has run out of work, and wants to be told of the owner's next task.
  };

  static constexpr std::uintptr_t raised = UINTPTR_MAX;

  explicit attention(atomic<std::uintptr_t>& limit) noexcept : limit_(limit) {}

  /// Only while nobody uses the queue.
  void use_heavy_fence(bool available) noexcept {
    has_heavy_fence_ = available;
    raise();
  }

  /// From any thread, or a signal handler.
  void raise(unsigned reasons = no_reason) noexcept {
    if (reasons != no_reason) reasons_.fetch_or(reasons);
    limit_.store(raised);
  }

  bool is_pending(reason which) const noexcept { return (reasons_.load() & which) != 0; }

  /// By the owner, with the queue's lock held. Returns the reasons and forgets them.
  unsigned lower() noexcept {
    if (has_heavy_fence_) limit_.store(threshold_);
    return reasons_.load() == no_reason ? no_reason : reasons_.exchange(no_reason);
  }

  /// The value of the limit while it is not raised. Only the owner uses these two, and a raised limit stays raised.
  std::uintptr_t threshold() const noexcept { return threshold_; }
  std::uintptr_t exchange_threshold(std::uintptr_t next) noexcept {
    assert(next != raised);
    const std::uintptr_t previous = threshold_;
    std::uintptr_t expected = previous;
    limit_.compare_exchange_strong(expected, threshold_ = next);
    return previous;
  }

  /// Asks the owner to share its tasks, and waits until it answers or `can_stop()`. If it stays silent, returns
  /// `seize()`. The wait is a few times the cost of a seizure, which bounds how often a thief interrupts the process.
  template <class CanStop, class Seize>
  bool ask_or_seize(CanStop can_stop, Seize seize) noexcept {
    raise(thief_asks);
    return !spin_until([&] { return !is_pending(thief_asks) || can_stop(); }, std::chrono::microseconds(10)) && seize();
  }

  /// The first step of a seizure, by a thief that holds the queue's lock. From here until it unlocks, it sees the
  /// owner's end as it was just before or just after one operation, and the owner cannot complete another.
  void freeze() noexcept {
    raise();
    // This separates the store of the limit from the thief's load of the queue's end, and likewise for the owner.
    if (has_heavy_fence_) heavy_fence();
  }

  /// What a thread does before its last look for work. Afterwards it either sees an owner's task, or that owner sees
  /// `sleeper_asks`. `for_each_owner` passes each owner's attention to its argument. False if there was none.
  template <class ForEachOwner>
  static bool alert_owners(bool has_heavy_fence, ForEachOwner for_each_owner) noexcept {
    bool found = false;
    for_each_owner([&](attention& owner) {
      owner.raise(sleeper_asks);
      found = true;
    });
    // This separates those stores of the limits from the last look, and each owner's push from its load of the limit.
    if (found && has_heavy_fence) heavy_fence();
    return found;
  }

 private:
  atomic<std::uintptr_t>& limit_;
  atomic<unsigned> reasons_{no_reason};
  bool has_heavy_fence_ = false;
  std::uintptr_t threshold_ = 0;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
