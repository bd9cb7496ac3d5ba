// How a submitted job gets into its scheduler, and out again.
//
// Invariant: the scheduler counts the job from its admission until the submission is destroyed, and so outlives it.
#pragma once

#include <memory>
#include <optional>

#include "observer/observer.hpp"
#include "scheduler/job.hpp"
#include "scheduler/job_memory.hpp"

namespace spdag {
inline namespace v1 {

class scheduler;

namespace detail {

struct scheduler_anchor;

class submission {
 public:
  /// Notes the scheduler, which is the current one if `target` is null, and the caller's floating-point mode. A job
  /// that `is_for_later` goes to the default scheduler if its own has been destroyed by then.
  /// With no `level` it has the priority of the caller's job. Throws std::invalid_argument for a bad one.
  submission(const scheduler* target, bool is_for_later, std::optional<priority> level = {});
  submission(const submission&) = delete;
  submission& operator=(const submission&) = delete;
  ~submission();

  /// Makes sure that a thread will run the job, or throws.
  void admit();

  /// Only once it has been admitted.
  const job& its_job() const noexcept {
    assert(job_);
    return *job_;  // NOLINT(bugprone-unchecked-optional-access)
  }

  /// Queues the first task of an admitted job. The submission may have been destroyed by the time that this returns.
  void queue(task& first, task_scope& home) noexcept;

  /// The label that was round the call which made it, if anything was tracing.
  label_id label() const noexcept { return label_; }
  /// Called as its first task starts: tells a trace how long the job has queued.
  void report_start() const noexcept {
    if (SPDAG_UNLIKELY(queued_at_ != 0)) observed_thread::current().report(event_kind::queue, queued_at_);
  }

 private:
  scheduler_state* target_;
  const std::size_t slot_;                    // See thread_pool::add_job.
  std::shared_ptr<scheduler_anchor> anchor_;  // Only for a job that is for later.
  const float_mode mode_ = float_mode::current();
  const priority level_;
  bool is_first_of_level_ = false;
  const label_id label_ = SPDAG_UNLIKELY(observed_thread::is_traced()) ? observed_thread::current().label : no_label;
  std::int64_t queued_at_ = 0;  // In nanoseconds of the steady clock, if anything was tracing.
  std::optional<job> job_;
};

/// A submitted job that is one call. It ends when that returns, so it needs no finish, and all else that it needs lies
/// on the stack where it runs. That keeps a long line of jobs small.
class submitted_call : task {
 public:
  submitted_call(const scheduler* target, bool is_for_later, std::optional<priority> level = {})
      : task(its_type), submission_(target, is_for_later, level) {}
  virtual ~submitted_call() = default;

  void admit() { submission_.admit(); }

  /// Queues an admitted job, which then owns itself. `flag` cancels it.
  void launch(const cancel_flag& flag) noexcept;

 private:
  static void run(task& erased, bool execute) noexcept;
  static constexpr task_type its_type{task_kind::job, run};

  virtual void call() = 0;
  /// Called in the job, but outside its cancellation scope, whether or not the call was made.
  virtual void on_end(std::exception_ptr error) noexcept = 0;

  const cancel_flag* flag_ = nullptr;
  task_scope home_;
  submission submission_;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
