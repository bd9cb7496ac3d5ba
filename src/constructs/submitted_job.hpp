// The two kinds of job behind a future. Each calls the future's body, and publishes the future when it ends.
#pragma once

#include <spdag/detail/future_core.hpp>

#include "scheduler/front_end.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

/// A job that ends when the body returns.
class submitted_job final : public submitted_call {
 public:
  /// See submission for the arguments. Throws std::bad_alloc or usage_error.
  static std::unique_ptr<submitted_job> make(const scheduler* target, bool is_for_later,
                                             std::optional<priority> level = {}) {
    static_assert(alignof(submitted_job) <= alignof(void*));
    void* memory = job_memory::allocate(sizeof(submitted_job), !is_for_later && running_scheduler() == nullptr);
    scope_guard undo([memory] { job_memory::deallocate(memory, sizeof(submitted_job)); });
    std::unique_ptr<submitted_job> made(::new (memory) submitted_job(target, is_for_later, level));
    undo.dismiss();
    return made;
  }

  static void* operator new(std::size_t) = delete;
  static void operator delete(void* memory) noexcept { job_memory::deallocate(memory, sizeof(submitted_job)); }

  /// Throws if the scheduler has no thread and cannot start one. Otherwise it takes `state`.
  static void start(std::unique_ptr<submitted_job> self, future_core::ptr& state) {
    const unobserved paused(observed_thread::current().task());
    self->admit();
    self->state_ = std::move(state);
    submitted_job& own = *self.release();
    own.launch(own.state_->cancel_);
  }

 private:
  using submitted_call::submitted_call;

  void call() override { state_->run_body_as_task(); }
  void on_end(std::exception_ptr error) noexcept override { future_core::end_job(std::move(state_), std::move(error)); }

  future_core::ptr state_;
};

/// A job that is a finish, so that the body may leave tasks behind or hold it open.
class submitted_finish final : public submitted_scope {
 public:
  using submitted_scope::submitted_scope;

  /// As for submitted_job.
  static void start(std::unique_ptr<submitted_finish> self, future_core::ptr& state) {
    const unobserved paused(observed_thread::current().task());
    self->admit();
    self->state_ = std::move(state);
    self->observed = self->state_->observed_.get();
    submitted_finish& own = *self.release();
    own.launch(own.first_, own.state_->cancel_);
  }

 private:
  static void run_body(task& /*first*/, bool execute) {
    auto& self = static_cast<submitted_finish&>(*current_finish());
    self.report_start();
    if (execute) self.state_->run_body_as_task();
  }
  static constexpr task_type first_type{task_kind::loose, run_body};

  void on_end() noexcept override { future_core::end_job(std::move(state_), errors.take()); }

  future_core::ptr state_;
  loose_task first_{first_type};
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
