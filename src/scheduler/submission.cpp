// How a submitted job gets into its scheduler, and out again.
#include "scheduler/scheduler_state.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

submitted_scope::submitted_scope(const scheduler* target, bool is_for_later)
    : finish_scope(async_rule::is_refused, ends::when_released),
      target_(target != nullptr ? &scheduler_state::of(*target) : &current_scheduler()),
      slot_(worker_base::here().env.index),
      anchor_(is_for_later ? target_->anchor_for(slot_) : nullptr) {}

submitted_scope::~submitted_scope() {
  if (job_) target_->threads.remove_job(slot_);
}

void submitted_scope::admit() {
  assert(!job_);
  // A scheduler cannot go while it is running the caller.
  const bool may_be_gone = anchor_ && (running_scheduler() == nullptr || running_scheduler()->anchor != anchor_);
  if (!may_be_gone || !anchor_->try_add_job(slot_)) {
    if (may_be_gone) target_ = &scheduler_state::of(default_scheduler());
    target_->threads.add_job(slot_);
  }
  job_.emplace(nullptr, *target_, false).mode = mode_;
  if (const std::exception_ptr error = target_->threads.staff()) std::rethrow_exception(error);
}

void submitted_scope::launch(loose_task& first, const cancel_flag& flag) noexcept {
  scheduler_state& target = *target_;
  // The job may end, and destroy the scheduler, before it has been announced.
  const bool is_outsider = running_scheduler() != &target;
  if (is_outsider) target.threads.add_job(slot_);
  const scope_guard announced([&, slot = slot_] { is_outsider ? target.threads.remove_job(slot) : void(); });
  outer_.context = {&*job_, &cancel_scope_.emplace(nullptr, flag)};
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
