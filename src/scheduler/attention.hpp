// How other threads get the attention of a queue's owner, which uses its end of the queue with plain loads and stores.
// A worker's deque and a task pool's queue both work this way.
//
// After each operation the owner compares something with one word, the *limit*, and goes out of line if that fails. To
// *raise* the limit is to store a value with which the comparison always fails. The owner never pays for a fence.
// Instead a thread that must know what the owner has done issues a *heavy fence*, which acts as a fence on every core.
//
// A heavy fence interrupts all those cores, so it has to be rare. An owner whose limit is known to be raised ends each
// operation under the queue's lock, and needs none. Such an owner is *eager*: it shares each task at once, and leaves
// its limit raised until its operations come too quickly for that. After a fence, a silent owner becomes eager at its
// next operation.
//
// Invariant: no reason is lost. Whoever wants the owner sets a reason and then raises the limit; the owner lowers the
// limit, then sets its mode, then reads the reasons. It does so only under the queue's lock, so the limit stays raised
// from the start of a seizure until the owner has taken that lock.
#pragma once

#include <cassert>
#include <cstdint>
#include <spdag/detail/atomic.hpp>

#include "platform/barrier.hpp"
#include "platform/rate_meter.hpp"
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
    stays_eager = 4,   ///< Only from lower(): the owner should share all that it has.
  };

  static constexpr std::uintptr_t raised = UINTPTR_MAX;

  explicit attention(atomic<std::uintptr_t>& limit) noexcept : limit_(limit) {}

  /// Only while nobody uses the queue. Without a heavy fence the limit is never lowered, and tasks are shared only on
  /// request. With one, an owner starts eager unless the fence would interrupt at most one other worker.
  void reset(bool has_heavy_fence, unsigned workers) noexcept {
    has_heavy_fence_.store(has_heavy_fence);
    rate_ = {};
    raise();
    mode_.store(!has_heavy_fence ? pinned : workers <= 2 ? lowered : eager);
  }

  /// From any thread, or a signal handler.
  void raise(unsigned reasons = no_reason) noexcept {
    if (reasons != no_reason) reasons_.fetch_or(reasons);
    limit_.store(raised);
  }

  bool is_pending(reason which) const noexcept { return (reasons_.load() & which) != 0; }

  /// Whether the owner shared all that it had at its last operation, and will at its next. A hint.
  bool is_eager() const noexcept { return mode_.load() == eager; }

  /// By the owner, with the queue's lock held. Returns the reasons and forgets them.
  unsigned lower() noexcept {
    const std::uintptr_t before = mode_.load();
    const bool stays_raised = has_heavy_fence_.load() && is_surely_raised(before) && !rate_.is_quick();
    if (stays_raised && before != eager) mode_.store(eager);
    if (has_heavy_fence_.load() && !stays_raised) {
      limit_.store(threshold_);
      if (mode_.load() != lowered) mode_.store(lowered);
    }
    const unsigned reasons = reasons_.load() == no_reason ? no_reason : reasons_.exchange(no_reason);
    return stays_raised ? reasons | stays_eager : reasons;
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
  /// One thief asks at a time, and any other gives up at once.
  template <class CanStop, class Seize>
  bool ask_or_seize(CanStop can_stop, Seize seize) noexcept {
    if (is_pending(thief_asks) || (reasons_.fetch_or(thief_asks) & thief_asks) != 0) return false;
    raise();
    const bool has_seized = !spin_until([&] { return !is_pending(thief_asks) || can_stop(); }, patience) && seize();
    if (is_pending(thief_asks)) reasons_.fetch_and(~unsigned{thief_asks});
    return has_seized;
  }

  /// The first step of a seizure, by a thief that holds the queue's lock. From here until it unlocks, it sees the
  /// owner's end as it was just before or just after one operation, and the owner cannot complete another.
  void freeze() noexcept {
    if (is_surely_raised(mode_.load())) return;
    raise();
    heavy_fence();  // Separates that store of the limit from the load of the queue's end, and likewise for the owner.
    mode_.store(pinned);
  }

  /// What a thread does before its last look for work. Afterwards it either sees an owner's task, or that owner sees
  /// `sleeper_asks`. `for_each_owner` passes the attention of each owner that may push to its argument.
  template <class ForEachOwner>
  static void alert_owners(ForEachOwner for_each_owner) noexcept {
    // An owner that lowers its limit meanwhile overwrites this mark, and so is not taken for silent.
    bool needs_fence = false;
    const auto mark = reinterpret_cast<std::uintptr_t>(&needs_fence);
    for_each_owner([&](attention& owner) {
      if (!owner.is_pending(sleeper_asks)) owner.reasons_.fetch_or(sleeper_asks);
      std::uintptr_t seen = owner.mode_.load();
      if (is_surely_raised(seen)) return;
      owner.mode_.compare_exchange_strong(seen, mark);
      owner.raise();
      needs_fence = true;
    });
    if (!needs_fence) return;
    heavy_fence();  // Separates those stores of the limits from the last look, and each owner's push from its load.
    for_each_owner([&](attention& owner) {
      if (std::uintptr_t seen = owner.mode_.load(); seen == mark) owner.mode_.compare_exchange_strong(seen, pinned);
    });
  }

 private:
  // A `pinned` limit is known to be raised, but its owner may still have private tasks.
  static constexpr std::uintptr_t lowered = 0, pinned = 1, eager = 2;
  static constexpr bool is_surely_raised(std::uintptr_t mode) noexcept { return mode == pinned || mode == eager; }
  static constexpr std::chrono::microseconds patience{10};

  atomic<std::uintptr_t>& limit_;
  atomic<unsigned> reasons_{no_reason};
  atomic<std::uintptr_t> mode_{pinned};  // One of the three, or the mark of a thread that is about to fence.
  atomic<bool> has_heavy_fence_{false};
  rate_meter rate_;
  std::uintptr_t threshold_ = 0;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
