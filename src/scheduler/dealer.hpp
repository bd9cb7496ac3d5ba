// Gives the tasks of an eager owner straight to idle workers. Random stealing finds the last few of P tasks slowly, but
// this way the halves of a loop reach P workers in log P steps, and the same workers each time.
//
// Invariant: a worker deals to the `reach_ - 1` slots that follow its own, round the ring of residents. With each task
// it gives away the upper half of those, so two workers that got their tasks from one source never try the same slot.
#pragma once

#include <algorithm>

#include "scheduler/job.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

class dealer {
 public:
  /// How long either side of a dealt fork waits for the other before it looks for other work. Stealing the last moments
  /// of an even loop costs more than it saves, and moves data to the wrong cache.
  std::chrono::nanoseconds patience() const noexcept {
    return std::chrono::nanoseconds(std::clamp<std::uint64_t>((rough_nanoseconds() - last_used_) / 4, 2000, 12'000));
  }

  /// Called with the owner's lock held, just after it has promoted tasks. Gives away as many as it can.
  void deal(worker& self, public_list<task_scope>& tasks) noexcept;

  /// Gives away a branch that is on no deque, with the upper half of a reach of `ways`.
  bool deal(worker& self, branch_task& given, unsigned ways) noexcept;

  /// For a worker that has been dealt a task. `is_one_of_many` if its giver is likely to have another for it soon.
  void set_reach(unsigned slots, bool is_one_of_many = false) noexcept {
    reach_ = slots;
    expects_more_ = is_one_of_many;
    last_used_ = rough_nanoseconds();
  }

  /// True once after such a task.
  bool take_expectation() noexcept { return std::exchange(expects_more_, false); }

 private:
  unsigned reach_ = 1;
  bool expects_more_ = false;
  std::uint64_t last_used_ = 0;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
