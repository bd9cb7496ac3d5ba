#pragma once

#include <mutex>

#include "platform/spin_lock.hpp"
#include "scheduler/public_list.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

/// Tasks of submitted jobs that are no worker's, first come first served. Only free workers take them.
class job_inbox {
 public:
  /// A hint.
  bool may_have_tasks() const noexcept { return tasks_.size() != 0; }

  bool has_tasks() noexcept {
    const std::lock_guard guard(lock_);
    return may_have_tasks();
  }

  void add(task& entry, stake& home) noexcept {
    const std::lock_guard guard(lock_);
    tasks_.add(entry, home);
  }

  taken_task take() noexcept {
    if (!may_have_tasks()) return {};
    const std::lock_guard guard(lock_);
    return tasks_.take(public_list::end::oldest, nullptr);
  }

 private:
  spin_lock lock_;
  public_list tasks_;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
