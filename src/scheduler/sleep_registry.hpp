// Who is asleep, and who is looking for work.
//
// Invariant: while a task waits that some sleeper may take, that sleeper is being woken, or a free worker is searching,
// or the task's owner has a raised limit to answer.
//
// - A free worker may take any task. A confined one (a caller, or a thread in an isolate) may take only its job's, so
//   it cannot search on behalf of others and is woken by name.
// - To sleep, a worker enrols, raises every limit, issues a heavy fence, looks once more and only then blocks. An owner
//   pushes and then loads its limit, so either the sleeper sees the task or the owner sees the limit and announces it.
// - An announcement wakes no free worker if one is searching. That searcher either goes to sleep, which raises the
//   limits again, or stops searching, and the last to stop wakes a successor.
#pragma once

#include <mutex>
#include <spdag/detail/atomic.hpp>

#include "platform/parker.hpp"
#include "platform/spin_lock.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

/// `Job` has `is_within(const Job*)`.
template <class Job>
class sleep_registry {
 public:
  /// One worker's entry. It outlives the registry, as it may be unparked late.
  struct sleeper {
    parker bed;
    atomic<bool> enrolled{false};
    const Job* bound = nullptr;  ///< Null for a free worker.
    sleeper* next = nullptr;
  };

  void begin_search() noexcept { searching_.fetch_add(1); }

  void end_search() noexcept {
    if (searching_.fetch_sub(1) == 1) wake_free_worker();
  }

  /// Sleeps until there may be work, or until `is_called()` holds and the sleeper has been unparked. A free worker
  /// counts as searching before and after. `alert_owners` raises the limits and fences.
  template <class AlertOwners, class SeesWork, class IsCalled>
  void sleep(sleeper& self, const Job* bound, AlertOwners alert_owners, SeesWork sees_work, IsCalled is_called) {
    enrol(self, bound);
    alert_owners();
    const bool idle = !sees_work();
    while (idle && self.enrolled.load() && !is_called()) self.bed.park();
    const std::lock_guard guard(lock_);
    if (self.enrolled.load()) {
      sleeper** link = &list_for(bound).first;
      while (*link != &self) link = &(*link)->next;
      withdraw(*link);
    }
  }

  bool has_idle_worker() const noexcept { return free_.size.load() != 0 || searching_.load() != 0; }

  bool anyone_sleeps() const noexcept { return free_.size.load() != 0 || confined_.size.load() != 0; }

  /// Whether announce() would wake anybody.
  bool is_awaited(const Job& work) noexcept {
    if (needs_free_worker()) return true;
    if (confined_.size.load() == 0) return false;
    const std::lock_guard guard(lock_);
    return *find_confined(work) != nullptr;
  }

  /// Says that there is a task of `work`, a job that the caller keeps alive.
  void announce(const Job& work) noexcept {
    wake_free_worker();
    while (confined_.size.load() != 0) {
      if (!wake([&] { return find_confined(work); })) return;
    }
  }

  void wake_free_worker() noexcept {
    if (needs_free_worker()) wake([this] { return searching_.load() == 0 ? &free_.first : nullptr; });
  }

 private:
  struct list {
    sleeper* first = nullptr;
    atomic<unsigned> size{0};
  };

  list& list_for(const Job* bound) noexcept { return bound == nullptr ? free_ : confined_; }

  bool needs_free_worker() const noexcept { return searching_.load() == 0 && free_.size.load() != 0; }

  sleeper** find_confined(const Job& work) noexcept {
    sleeper** link = &confined_.first;
    while (*link != nullptr && !work.is_within((*link)->bound)) link = &(*link)->next;
    return link;
  }

  void enrol(sleeper& self, const Job* bound) noexcept {
    const std::lock_guard guard(lock_);
    list& peers = list_for(bound);
    self.bound = bound;
    self.next = peers.first;
    peers.first = &self;
    self.enrolled.store(true);
    peers.size.fetch_add(1);
    if (bound == nullptr) searching_.fetch_sub(1);
  }

  sleeper* withdraw(sleeper*& link) noexcept {
    sleeper* leaving = link;
    link = leaving->next;
    if (leaving->bound == nullptr) searching_.fetch_add(1);
    list_for(leaving->bound).size.fetch_sub(1);
    leaving->enrolled.store(false);
    return leaving;
  }

  template <class Choose>
  bool wake(Choose choose) noexcept {
    std::unique_lock guard(lock_);
    sleeper** link = choose();
    if (link == nullptr || *link == nullptr) return false;
    sleeper* chosen = withdraw(*link);
    guard.unlock();
    chosen->bed.unpark();
    return true;
  }

  spin_lock lock_;
  list free_;
  list confined_;
  alignas(64) atomic<unsigned> searching_{0};
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
