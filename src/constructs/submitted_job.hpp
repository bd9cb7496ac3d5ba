// A job that nobody is inside: a finish with no frame, which holds no stack while it waits and ends by publishing a
// future. Its first task calls the future's body.
#pragma once

#include <spdag/detail/future_core.hpp>

#include "scheduler/core.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

class submitted_job : private finish_scope {
 public:
  /// Notes the scheduler and the caller's floating-point mode.
  explicit submitted_job(const core& target) noexcept : finish_scope(async_rule::is_refused), target_id_(target.id) {}

  /// Throws if the scheduler has no thread and cannot start one. Otherwise it takes `state`.
  static void launch(std::unique_ptr<submitted_job> self, core& target, future_core::ptr& state);
  /// The same for a job made earlier, on the default scheduler if its own has gone since.
  static void launch_prepared(future_core::ptr& state);

 private:
  static void run_body(task& first, bool execute);
  static void end(finish_scope& scope) noexcept;
  static constexpr task_type first_type{task_kind::loose, run_body};

  std::uint64_t target_id_;
  float_mode mode_ = float_mode::current();
  future_core::ptr state_;
  std::optional<core::job_pass> pass_;
  std::optional<job> job_;
  std::optional<region> cancel_scope_;
  stake outer_;
  loose_task first_{first_type};
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
