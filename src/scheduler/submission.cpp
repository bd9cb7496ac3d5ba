// How a submitted job gets into its scheduler, and out again.
#include "scheduler/scheduler_state.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

submitted_scope::submitted_scope(const scheduler* target)
    : finish_scope(async_rule::is_refused, ends::when_released),
      target_(target != nullptr ? &scheduler_state::of(*target) : &current_scheduler()),
      target_id_(target_->id) {}

submitted_scope::~submitted_scope() {
  if (job_) target_->threads.remove_job();
}

void submitted_scope::admit(bool is_late) {
  assert(!job_);
  if (!is_late || scheduler_state::find_and_add_job(target_id_) == nullptr) {
    if (is_late) target_ = &scheduler_state::of(default_scheduler());
    target_->threads.add_job();
  }
  job_.emplace(nullptr, *target_, false).mode = mode_;
  if (const std::exception_ptr error = target_->threads.staff()) std::rethrow_exception(error);
}

void submitted_scope::launch(loose_task& first, const std::atomic<bool>& flag) noexcept {
  scheduler_state& target = *target_;
  // The job may end, and destroy the scheduler, before it has been announced.
  target.threads.add_job();
  const scope_guard announced([&] { target.threads.remove_job(); });
  outer_.context = {&*job_, &cancel_scope_.emplace(nullptr, flag, cancel_scope::kind::cancels)};
  with_env(target, [&](thread_env& env) {
    shared.construct_from([&] { return shared_finish(*this, nullptr, outer_, env, false, no_label); });
  });
  task_scope& own = shared.get().own;
  first.below = nullptr;
  first.vertex = own.vertex;

  worker* self = worker::current();
  if (self == nullptr || self->scheduler != &target || self->fibers.confined().turns.bound != nullptr ||
      !target.threads.is_on_duty(*self)) {
    const bool holds_thread = self != nullptr && current_job().borrower != nullptr;
    return target.enqueue(first, own, holds_thread ? task_inbox::rank::urgent : task_inbox::rank::normal);
  }
  // A worker takes its own tasks newest first, so a recursion through futures needs stacks for its depth only. For the
  // same reason the job must count as newer than what the submitter has forked so far.
  promote_all();
  self->queue.publish(first, own);
  self->is_alerted = true;
  self->queue.limit.raise();
  target.idle.wake_free_worker();
}

void submitted_scope::end() noexcept {
  const std::unique_ptr<submitted_scope> owned(this);
  // The user's destructors may use constructs.
  std::optional<context_scope> inside;
  if (worker* self = worker::current(); self != nullptr && self->context.its_job == nullptr)
    inside.emplace(*self, task_context{&*job_, nullptr});
  on_end();
  shared.destroy();
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
