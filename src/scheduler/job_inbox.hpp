// A scheduler's inboxes, one for each priority, and how many of its jobs are not of normal priority.
//
// Invariant: such a job is counted from before it is queued until its last fiber has ended. So while none is counted,
// a thread has only normal work, and its policy need not think of priorities.
#pragma once

#include <algorithm>
#include <array>

#include "scheduler/task_inbox.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

class job_inbox {
 public:
  task_inbox& of(priority level) noexcept { return inboxes_[static_cast<std::size_t>(level)].tasks; }

  bool is_empty() const noexcept {
    return std::all_of(inboxes_.begin(), inboxes_.end(), [](const one_inbox& each) { return each.tasks.is_empty(); });
  }

  /// See task_inbox::try_take. It takes from the highest priority that it can.
  template <class SelectUrgent, class Select>
  taken_task try_take(SelectUrgent select_urgent, Select select) noexcept {
    for (const priority level : {priority::high, priority::normal, priority::low}) {
      if (const taken_task taken = of(level).try_take(select_urgent, select)) return taken;
    }
    return {};
  }

  /// True if it is the only job of a priority other than normal.
  bool count_job(priority level) noexcept { return level != priority::normal && ++jobs_of(level) == 1; }
  void forget_job(priority level) noexcept {
    if (level != priority::normal) --jobs_of(level);
  }

  bool has_high_jobs() const noexcept { return high_jobs_ != 0; }
  bool has_low_jobs() const noexcept { return low_jobs_ != 0; }
  bool has_mixed_priorities() const noexcept { return has_high_jobs() || has_low_jobs(); }

 private:
  struct alignas(cache_line) one_inbox {
    task_inbox tasks;
  };

  std::atomic<std::size_t>& jobs_of(priority level) noexcept {
    return level == priority::high ? high_jobs_ : low_jobs_;
  }

  std::array<one_inbox, 3> inboxes_;
  std::atomic<std::size_t> low_jobs_{0}, high_jobs_{0};
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
