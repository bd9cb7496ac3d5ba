// Gives the tasks of an eager owner straight to idle workers. Random stealing finds the last few of P tasks slowly, but
// this way the halves of a loop reach P workers in log P steps, and the same workers each time.
//
// Invariant: a worker deals to the `reach_ - 1` slots that follow its own, round the ring of residents. With each task
// it gives away the upper half of those, so two workers that got their tasks from one source never try the same slot.
#pragma once

#include "scheduler/job.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

class dealer {
 public:
  /// Called with the owner's lock held, just after it has promoted tasks. Gives away as many as it can.
  void deal(worker& self, public_list<task_scope>& tasks) noexcept;

  /// For a worker that has been dealt a task.
  void set_reach(unsigned slots) noexcept {
    reach_ = slots;
    last_used_ = rough_nanoseconds();
  }

 private:
  unsigned reach_ = 1;
  std::uint64_t last_used_ = 0;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
