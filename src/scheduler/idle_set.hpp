// Which workers are searching for work, and which are asleep.
//
// Invariant: while there is a task that some sleeper may take, that sleeper is being woken, or a free worker is
// searching, or the task's owner has a raised limit to answer. So no wake-up is lost:
//
// - A *free* worker may take any task. A *confined* one (a caller, or a thread in an isolate) may take only its job's,
//   so it cannot search on behalf of others, and is woken whenever its job has a task.
// - An announcement wakes no free worker if one is searching. That searcher either stops searching, and the last to
//   stop wakes a successor, or goes to sleep. One that may not take a task that it sees stops searching.
// - A free worker that goes to sleep while another is searching leaves the tasks to that one, so going idle costs it
//   the same however many workers there are.
// - The last searcher, and any confined worker, enrols, alerts the owners, looks once more and only then blocks. An
//   owner pushes and then loads its limit, so either the sleeper sees the task or the owner sees the limit and
//   announces the task.
#pragma once

#include <array>
#include <mutex>
#include <spdag/detail/atomic.hpp>

#include "platform/parker.hpp"
#include "platform/spin_lock.hpp"
#include "platform/striped_count.hpp"
#include "scheduler/public_list.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

/// `Job` has `is_within(const Job*)`. Many free workers go to sleep or wake at once, so neighbours share a list, and a
/// lock, only with each other.
template <class Job>
class idle_set {
 public:
  /// One worker's entry. It outlives the set, as it may be unparked late.
  struct sleeper : parker, list_hook<0> {
    atomic<bool> is_enrolled{false};
    const Job* bound = nullptr;  ///< The job that it is confined to, or null for a free worker.
    std::size_t slot = 0;        ///< Its worker's.
  };

  explicit idle_set(unsigned workers) noexcept : searching_(workers) {}

  void begin_search(const sleeper& self) noexcept { searching_.add(self.slot); }

  /// The last searcher among its neighbours wakes one of them. So as long as searches succeed, sleepers come back.
  void end_search(const sleeper& self) noexcept {
    if (searching_.remove(self.slot) && !wake_any_of(free_[0][searching_.stripe_of(self.slot)])) wake_free_worker();
  }

  /// Sleeps until there may be work. A free worker must be searching when it calls this, and is searching again when it
  /// returns. `last_look()` alerts the owners, and then says whether there is any work. `park()` parks the sleeper, or
  /// returns false if it has some other reason to get up. A `reluctant` sleeper is woken only after all the others.
  template <class LastLook, class Park>
  void sleep(sleeper& self, const Job* bound, bool reluctant, LastLook last_look, Park park) {
    group& peers = bound != nullptr ? confined_ : free_[reluctant ? 1 : 0][searching_.stripe_of(self.slot)];
    const bool sees_work = enrol(self, peers, bound) && last_look();
    while (!sees_work && self.is_enrolled.load() && park()) {
    }
    if (!self.is_enrolled.load()) return;
    const std::lock_guard guard(peers.lock);
    if (self.is_enrolled.load()) withdraw(self, peers);
  }

  bool has_idle_worker() const noexcept { return free_groups_.load() != 0 || searching_.any(); }
  bool anyone_sleeps() const noexcept { return free_groups_.load() != 0 || confined_.size.load() != 0; }

  /// Whether announce() would wake anybody.
  bool is_awaited(const Job& work) noexcept {
    if (needs_free_worker()) return true;
    if (confined_.size.load() == 0) return false;
    const std::lock_guard guard(confined_.lock);
    return find_confined(work) != nullptr;
  }

  /// Says that there is a task of `work`, a job that the caller keeps alive.
  void announce(const Job& work) noexcept {
    wake_free_worker();
    // Those that it wakes may be asleep again before it is done. It takes the oldest first, and so can stop at a count.
    for (unsigned left = confined_.size.load(); left > 0 && wake(confined_, [&] { return find_confined(work); });)
      --left;
  }

  /// Wakes one, unless one is searching.
  void wake_free_worker() noexcept {
    if (needs_free_worker()) wake_free_workers(1);
  }

  /// Wakes up to `count`, looking first in the list that `start` picks. If it misses a sleeper, that one has become a
  /// searcher meanwhile.
  void wake_free_workers(unsigned count, std::size_t start = 0) noexcept {
    const std::size_t lists = searching_.stripes();
    for (std::size_t tried = 0; count > 0 && tried < 2 * lists && free_groups_.load() != 0;) {
      wake_any_of(free_[tried / lists][(start + tried) % lists]) ? --count : ++tried;
    }
  }

 private:
  struct alignas(64) group {
    spin_lock lock;
    hooked_list<sleeper> members;
    atomic<unsigned> size{0};  ///< For readers that do not take the lock.
  };

  bool needs_free_worker() const noexcept { return free_groups_.load() != 0 && !searching_.any(); }

  sleeper* find_confined(const Job& work) noexcept {
    for (sleeper& each : confined_.members) {
      if (work.is_within(each.bound)) return &each;
    }
    return nullptr;
  }

  /// True if no searcher is left to look on its behalf.
  bool enrol(sleeper& self, group& peers, const Job* bound) noexcept {
    const std::lock_guard guard(peers.lock);
    assert(!self.is_enrolled.load());
    self.bound = bound;
    bound != nullptr ? peers.members.push_back(self) : peers.members.push_front(self);
    self.is_enrolled.store(true);
    const bool is_first = peers.size.fetch_add(1) == 0;
    if (bound != nullptr) return true;
    if (is_first) free_groups_.fetch_add(1);
    return searching_.remove(self.slot) && !searching_.any();
  }

  void withdraw(sleeper& leaving, group& peers) noexcept {
    assert(leaving.is_enrolled.load());
    peers.members.erase(peers.members.iterator_to(leaving));
    if (leaving.bound == nullptr) searching_.add(leaving.slot);
    if (peers.size.fetch_sub(1) == 1 && leaving.bound == nullptr) free_groups_.fetch_sub(1);
    leaving.is_enrolled.store(false);
  }

  bool wake_any_of(group& peers) noexcept {
    return wake(peers, [&] { return peers.members.empty() ? nullptr : &peers.members.front(); });
  }

  template <class Choose>
  bool wake(group& peers, Choose choose) noexcept {
    if (peers.size.load() == 0) return false;
    std::unique_lock guard(peers.lock);
    sleeper* chosen = choose();
    if (chosen == nullptr) return false;
    withdraw(*chosen, peers);
    guard.unlock();
    chosen->unpark();
    return true;
  }

  std::array<std::array<group, striped_count::most_stripes>, 2> free_;  // The willing, and then the reluctant.
  group confined_;
  alignas(64) atomic<unsigned> free_groups_{0};  // How many of those are not empty.
  striped_count searching_;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
