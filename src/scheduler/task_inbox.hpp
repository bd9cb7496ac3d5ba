// Tasks that lie on no worker's queue: a scheduler's submitted jobs, or the tasks that have been mailed to one worker.
//
// Invariant: the tasks of one rank leave in the order in which they came. The count changes under the lock, and is
// sequentially consistent so that a submitter and a worker that stops searching cannot both miss the other.
#pragma once

#include <mutex>

#include "platform/spin_lock.hpp"
#include "scheduler/job.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

class task_inbox {
 public:
  enum class rank : unsigned char {
    urgent,  ///< Submitted from a nested run, which holds a whole thread for as long as it waits.
    normal,
  };

  bool is_empty() const noexcept { return count_ == 0; }

  /// True if it is the only one.
  bool add(task& entry, task_scope& home, rank its_rank = rank::normal) noexcept {
    const std::lock_guard guard(lock_);
    list_of(its_rank).add(entry, home);
    return ++count_ == 1;
  }

  /// See public_list::take.
  template <class Select>
  taken_task take(rank which, const job* bound, Select select) noexcept {
    if (is_empty()) return {};
    const std::lock_guard guard(lock_);
    return take_locked(which, bound, select);
  }

  /// The same for either rank, by a searcher. All searchers come at once, so it gives up rather than wait for the lock.
  template <class SelectUrgent, class Select>
  taken_task try_take(SelectUrgent select_urgent, Select select) noexcept {
    if (is_empty() || !lock_.try_lock()) return {};
    const std::lock_guard guard(lock_, std::adopt_lock);
    const taken_task urgent = take_locked(rank::urgent, nullptr, select_urgent);
    return urgent ? urgent : take_locked(rank::normal, nullptr, select);
  }

  bool has_task_within(const job* bound) noexcept {
    const std::lock_guard guard(lock_);
    return list_of(rank::urgent).has_task_within(bound) || list_of(rank::normal).has_task_within(bound);
  }

 private:
  template <class Select>
  taken_task take_locked(rank which, const job* bound, Select select) noexcept {
    assert(count_ == list_of(rank::urgent).size() + list_of(rank::normal).size());
    const taken_task taken = list_of(which).take(list_end::oldest, bound, select);
    if (taken) --count_;
    return taken;
  }

  public_list<task_scope>& list_of(rank which) noexcept { return lists_[static_cast<std::size_t>(which)]; }

  spin_lock lock_;
  std::atomic<std::size_t> count_{0};
  std::array<public_list<task_scope>, 2> lists_;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
