// The job behind a future. Its first task calls the future's body, and its end publishes the future.
#pragma once

#include <spdag/detail/future_core.hpp>

#include "scheduler/front_end.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

class submitted_job final : public submitted_scope {
 public:
  using submitted_scope::submitted_scope;

  /// Throws if the scheduler has no thread and cannot start one. Otherwise it takes `state`.
  static void start(std::unique_ptr<submitted_job> self, future_core::ptr& state) {
    const unobserved paused(observed_thread::current().task());
    self->admit();
    self->state_ = std::move(state);
    self->observed = self->state_->observed_.get();
    submitted_job& own = *self.release();
    own.launch(own.first_, own.state_->cancel_);
  }

 private:
  static void run_body(task& /*first*/, bool execute) {
    if (!execute) return;
    auto& self = static_cast<submitted_job&>(*current_finish());
    const auto body = [&] { self.state_->run_body(); };
    self.observed != nullptr ? self.observed->run_task({}, body) : body();
  }
  static constexpr task_type first_type{task_kind::loose, run_body};

  void on_end() noexcept override { future_core::end_job(std::move(state_), errors.take()); }

  future_core::ptr state_;
  loose_task first_{first_type};
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
