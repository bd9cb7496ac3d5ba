// Lets a debugger find the tasks that are suspended. Only gdb/spdag-gdb.py reads these, and it knows their layout.
//
// Invariant: a note is on the list of the thread that made it, and only that thread changes the list.
#pragma once

#include <atomic>
#include <cstdint>
#include <utility>

#include "fiber/unwinding.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
class wait_note;
}  // namespace detail
}  // namespace v1
}  // namespace spdag

extern "C" {
SPDAG_API extern __thread spdag::detail::wait_note* spdag_v1_suspended __attribute__((tls_model("initial-exec")));
}

namespace spdag {
inline namespace v1 {
namespace detail {

class wait_note {
 public:
  /// The first three are those of wait_kind. An idle fiber has no task.
  enum class reason : std::uintptr_t { join, signal, lock, turn, idle };

  /// `object` is what the task waits on, if anything. The task's backtrace begins in the calling function.
  SPDAG_INLINE wait_note(reason why, const void* object, const std::atomic<bool>& is_woken) noexcept
      : older_(std::exchange(spdag_v1_suspended, this)), why_(why), object_(object), is_woken_(&is_woken) {
    if (older_ != nullptr) older_->link_ = &older_;
    point_.mark();
  }
  wait_note(const wait_note&) = delete;
  wait_note& operator=(const wait_note&) = delete;

  ~wait_note() {
    *link_ = older_;
    if (older_ != nullptr) older_->link_ = link_;
  }

 private:
  unwind_point point_;
  wait_note* older_;
  [[maybe_unused]] reason why_;
  [[maybe_unused]] const void* object_;
  [[maybe_unused]] const std::atomic<bool>* is_woken_;
  wait_note** link_ = &spdag_v1_suspended;  // What points to this note.
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
