#include "constructs/submitted_job.hpp"

#include "scheduler/with_env.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

void submitted_job::launch(std::unique_ptr<submitted_job> self, core& target, future_core::ptr& state) {
  const off_the_clock paused(strand::current());
  // The job may end, and destroy the scheduler, before it has been announced.
  const core::job_pass launching(target);
  self->pass_.emplace(target);
  target.staff();

  self->state_ = std::move(state);
  self->recorded = self->state_->recorded_.get();
  self->job_.emplace(nullptr, target, false).mode = self->mode_;
  self->outer_.context = {&*self->job_, &self->cancel_scope_.emplace(nullptr, self->state_->cancel_requested_, false)};
  with_env(target, [&](thread_env& env) {
    self->shared.construct_from([&] { return shared_finish(*self, target, nullptr, self->outer_, env, false); });
  });
  shared_finish& scope = self->shared.get();
  scope.on_end = end;
  loose_task& first = self.release()->first_;
  first.below = nullptr;
  first.ticket = scope.own.vertex;
  target.enqueue(first, scope.own);
}

void submitted_job::launch_prepared(future_core::ptr& state) {
  std::optional<core::job_pass> pass;
  core* target = core::find(state->prepared_job_->target_id_, pass);
  launch(std::move(state->prepared_job_), target != nullptr ? *target : core::of(default_scheduler()), state);
}

void submitted_job::run_body(task& /*first*/, bool execute) {
  if (!execute) return;
  auto& self = static_cast<submitted_job&>(*this_worker().finish);
  std::optional<strand> timed;
  if (meeting* end = self.recorded) timed.emplace(*end, end->pass(end->whole, end->origin));
  self.state_->run_body();
}

void submitted_job::end(finish_scope& scope) noexcept {
  const std::unique_ptr<submitted_job> self(&static_cast<submitted_job&>(scope));
  // The user's destructors may use constructs.
  std::optional<worker::context_scope> inside;
  if (worker* here = worker::current(); here != nullptr && here->context().its_job == nullptr) {
    inside.emplace(*here, task_context{&*self->job_, nullptr});
  }
  future_core::end_job(std::move(self->state_), self->errors.take());
  self->shared.destroy();
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
