#include "scheduler/submission.hpp"

#include "scheduler/scheduler_state.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

priority priority_of_caller() noexcept {
  const worker* self = worker::current();
  return self != nullptr && self->context.its_job != nullptr ? self->context.its_job->root->level : priority::normal;
}

}  // namespace

submission::submission(const scheduler* target, bool is_for_later, std::optional<priority> level)
    : target_(target != nullptr ? &scheduler_state::of(*target) : &current_scheduler()),
      slot_(worker_base::here().env.index),
      anchor_(is_for_later ? target_->anchor_for(slot_) : nullptr),
      level_(level ? *level : priority_of_caller()) {
  if (level_ > priority::high) throw std::invalid_argument("spdag: a priority must be low, normal or high");
}

submission::~submission() {
  if (!job_) return;
  target_->inbox.forget_job(level_);
  target_->threads.remove_job(slot_);
}

void submission::admit() {
  assert(!job_);
  // A scheduler cannot go while it is running the caller.
  const bool may_be_gone = anchor_ && (running_scheduler() == nullptr || running_scheduler()->anchor != anchor_);
  if (!may_be_gone || !anchor_->try_add_job(slot_)) {
    if (may_be_gone) target_ = &scheduler_state::of(default_scheduler());
    target_->threads.add_job(slot_);
  }
  job_.emplace(nullptr, *target_, false).mode = mode_;
  job_->level = level_;
  is_first_of_level_ = target_->inbox.count_job(level_);
  if (const std::exception_ptr error = target_->threads.staff()) std::rethrow_exception(error);
}

void submission::queue(task& first, task_scope& home) noexcept {
  if (SPDAG_UNLIKELY(observed_thread::is_traced()))
    queued_at_ = std::chrono::nanoseconds(time_point::clock::now().time_since_epoch()).count();
  scheduler_state& target = *target_;
  // The job may end, and destroy the scheduler, before it has been announced.
  const bool is_outsider = running_scheduler() != &target;
  if (is_outsider) target.threads.add_job(slot_);
  const scope_guard announced([&, slot = slot_] { is_outsider ? target.threads.remove_job(slot) : void(); });
  worker* self = worker::current();
  // Threads that have met only normal work may not be timing their turns, and then would never look for this job's.
  const scope_guard timed([&target, is_first = is_first_of_level_] { is_first ? target.alert_threads() : void(); });
  const policy* own = self != nullptr && self->scheduler == &target ? &self->fibers.confined().turns : nullptr;
  // A job that outranks its submitter goes where every thread looks. But while threads hold back, only its submitter's
  // own thread would start it.
  if (own == nullptr || own->bound != nullptr || !target.threads.is_on_duty(*self) ||
      (level_ > own->ready.level() && !target.backlog.is_full())) {
    const bool holds_thread = self != nullptr && current_job().borrower != nullptr;
    return target.enqueue(first, home, holds_thread ? task_inbox::rank::urgent : task_inbox::rank::normal);
  }
  // A worker takes its own tasks newest first, so a recursion through futures needs stacks for its depth only. For the
  // same reason the job must count as newer than what the submitter has forked so far.
  promote_all();
  self->queue.publish(first, home);
  self->is_alerted = true;
  self->queue.limit.raise();
  target.idle.wake_free_worker();
}

void submitted_call::launch(const cancel_flag& flag) noexcept {
  flag_ = &flag;
  home_.context.its_job = &submission_.its_job();
  submission_.queue(*this, home_);
}

void submitted_call::run(task& erased, bool /*execute*/) noexcept {
  const std::unique_ptr<submitted_call> self(static_cast<submitted_call*>(&erased));
  const job& its_job = self->submission_.its_job();
  its_job.mode.apply();
  change_label(self->submission_.label());
  self->submission_.report_start();
  // The user's destructors may use constructs, so on_end is inside the job too.
  const context_scope inside(worker::here(), {&its_job, nullptr});
  std::exception_ptr error;
  try {
    const cancel_scope scope(nullptr, *self->flag_);
    const context_scope cancellable(worker::here(), {&its_job, &scope});
    throw_if_cancelled();
    self->call();
  } catch (...) {
    error = std::current_exception();
  }
  self->on_end(std::move(error));
}

void submitted_scope::launch(loose_task& first, const cancel_flag& flag) noexcept {
  const job& its_job = submission_.its_job();
  outer_.context = {&its_job, &cancel_scope_.emplace(nullptr, flag)};
  with_env(its_job.runs_on, [&](thread_env& env) {
    shared.construct_from(
        [&] { return shared_finish(*this, nullptr, outer_, outer_.context.scopes, env, false, submission_.label()); });
  });
  task_scope& own = shared.get().own;
  first.below = nullptr;
  first.vertex = own.vertex;
  submission_.queue(first, own);
}

void submitted_scope::end() noexcept {
  const std::unique_ptr<submitted_scope> owned(this);
  // The user's destructors may use constructs.
  std::optional<context_scope> inside;
  if (worker* self = worker::current(); self != nullptr && self->context.its_job == nullptr)
    inside.emplace(*self, task_context{&submission_.its_job(), nullptr});
  on_end();
  shared.destroy();
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
