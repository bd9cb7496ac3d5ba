// Which workers are searching for work, and which are asleep.
//
// Invariant: while there is a task that some sleeper may take, that sleeper is being woken, or a free worker is
// searching, or the task's owner has a raised limit to answer. So no wake-up is lost:
//
// - A *free* worker may take any task. A *confined* one (a caller, or a thread in an isolate) may take only its job's,
//   so it cannot search on behalf of others, and is woken whenever its job has a task.
// - To sleep, a worker enrols, alerts the owners, looks once more and only then blocks. An owner pushes and then loads
//   its limit, so either the sleeper sees the task or the owner sees the limit and announces the task.
// - An announcement wakes no free worker if one is searching. That searcher either goes to sleep, which alerts the
//   owners again, or stops searching, and the last to stop wakes a successor.
#pragma once

#include <mutex>
#include <spdag/detail/atomic.hpp>

#include "platform/parker.hpp"
#include "platform/spin_lock.hpp"
#include "scheduler/public_list.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

/// `Job` has `is_within(const Job*)`.
template <class Job>
class idle_set {
 public:
  /// One worker's entry. It outlives the set, as it may be unparked late.
  struct sleeper : parker, list_hook<0> {
    atomic<bool> is_enrolled{false};
    const Job* bound = nullptr;  ///< The job that it is confined to, or null for a free worker.
  };

  void begin_search() noexcept { searching_.fetch_add(1); }

  void end_search() noexcept {
    const unsigned before = searching_.fetch_sub(1);
    assert(before > 0);
    if (before == 1) wake_free_worker();
  }

  /// Sleeps until there may be work, or until `is_called()` holds and the sleeper has been unparked. A free worker must
  /// be searching when it calls this, and is searching again when it returns. `last_look()` alerts the owners, and then
  /// says whether there is any work. A `reluctant` sleeper is woken only after all the others.
  template <class LastLook, class IsCalled>
  void sleep(sleeper& self, const Job* bound, bool reluctant, LastLook last_look, IsCalled is_called) {
    enrol(self, bound, reluctant);
    const bool sees_work = last_look();
    while (!sees_work && self.is_enrolled.load() && !is_called()) self.park();
    const std::lock_guard guard(lock_);
    if (self.is_enrolled.load()) withdraw(self);
  }

  bool has_idle_worker() const noexcept { return free_.size.load() != 0 || searching_.load() != 0; }

  bool anyone_sleeps() const noexcept { return free_.size.load() != 0 || confined_.size.load() != 0; }

  /// Whether announce() would wake anybody.
  bool is_awaited(const Job& work) noexcept {
    if (needs_free_worker()) return true;
    if (confined_.size.load() == 0) return false;
    const std::lock_guard guard(lock_);
    return find_confined(work) != nullptr;
  }

  /// Says that there is a task of `work`, a job that the caller keeps alive.
  void announce(const Job& work) noexcept {
    wake_free_worker();
    while (confined_.size.load() != 0 && wake([&] { return find_confined(work); })) {
    }
  }

  void wake_free_worker() noexcept {
    if (needs_free_worker()) wake([this] { return needs_free_worker() ? &free_.members.front() : nullptr; });
  }

 private:
  struct group {
    hooked_list<sleeper> members;
    atomic<unsigned> size{0};  ///< For readers that do not take the lock.
  };

  bool needs_free_worker() const noexcept { return searching_.load() == 0 && free_.size.load() != 0; }

  sleeper* find_confined(const Job& work) noexcept {
    for (sleeper& each : confined_.members) {
      if (work.is_within(each.bound)) return &each;
    }
    return nullptr;
  }

  void enrol(sleeper& self, const Job* bound, bool reluctant) noexcept {
    const std::lock_guard guard(lock_);
    assert(!self.is_enrolled.load());
    group& peers = bound == nullptr ? free_ : confined_;
    self.bound = bound;
    peers.members.insert(reluctant ? peers.members.end() : peers.members.begin(), self);
    self.is_enrolled.store(true);
    peers.size.fetch_add(1);
    if (bound == nullptr) searching_.fetch_sub(1);
  }

  void withdraw(sleeper& leaving) noexcept {
    assert(leaving.is_enrolled.load());
    group& peers = leaving.bound == nullptr ? free_ : confined_;
    peers.members.erase(peers.members.iterator_to(leaving));
    if (leaving.bound == nullptr) searching_.fetch_add(1);
    peers.size.fetch_sub(1);
    leaving.is_enrolled.store(false);
  }

  template <class Choose>
  bool wake(Choose choose) noexcept {
    std::unique_lock guard(lock_);
    sleeper* chosen = choose();
    if (chosen == nullptr) return false;
    withdraw(*chosen);
    guard.unlock();
    chosen->unpark();
    return true;
  }

  spin_lock lock_;
  group free_;
  group confined_;
  alignas(64) atomic<unsigned> searching_{0};
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
