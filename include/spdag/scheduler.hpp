#pragma once

/// @addtogroup topic_scheduler

#include <spdag/detail/hide_macros.hpp>

#include <spdag/detail/result.hpp>
#include <spdag/errors.hpp>
#include <spdag/future.hpp>
#include <spdag/options.hpp>

namespace spdag {
inline namespace v1 {
namespace detail {
struct scheduler_state;
}  // namespace detail

class scheduler;

/// The scheduler of constructs that are called outside any other. It is made on first use and never destroyed.
SPDAG_API scheduler& default_scheduler();

/// Chooses the options of the default scheduler, here and in the child of a fork(). The last call counts. Throws
/// std::invalid_argument for a bad option, and usage_error once that scheduler has started, which default_scheduler(),
/// or a construct or worker_count() outside any other scheduler, makes it do. A call that throws changes nothing.
SPDAG_API void configure_default_scheduler(options settings);

/// A set of workers. Programs that need no settings can do without one: constructs fall back on default_scheduler().
class SPDAG_API scheduler {
 public:
  /// Makes a scheduler with the default options. Throws std::invalid_argument for a bad SPDAG_WORKERS.
  scheduler();
  /// Makes a scheduler with this value of options::workers, and defaults for the rest. Throws std::invalid_argument for
  /// more than 4096 workers, or if `workers` is 0 and SPDAG_WORKERS is bad.
  explicit scheduler(unsigned workers);
  /// Makes a scheduler with these settings. Throws std::invalid_argument, naming the cause, for a bad option or a bad
  /// SPDAG_WORKERS.
  explicit scheduler(options settings);

  scheduler(const scheduler&) = delete;
  scheduler& operator=(const scheduler&) = delete;

  /// Waits for submitted jobs, then joins its threads. Called from one of its own tasks, it returns at once
  /// and the scheduler goes when its jobs have ended.
  ~scheduler();

  /// Calls `f` as a job of this scheduler, on the calling thread, and returns its result or throws its exception.
  /// If `f` returns a reference, the result is a copy. Return a std::ref to avoid that.
  template <class F>
  detail::result_t<F&> run(F&& f) {
    return detail::call_through([this](detail::action body) { run_job(body); }, f);
  }

  /// Starts a job of this scheduler and returns its future at once, as spdag::submit does for the current one. If `f`
  /// returns a reference, the result is a copy. Return a std::ref to avoid that.
  template <class F, class... Args>
  auto submit(F&& f, Args&&... args) {
    return detail::submit_to(this, std::nullopt, std::forward<F>(f), std::forward<Args>(args)...);
  }

  /// Submits a job of this scheduler with the priority `level`. Throws std::invalid_argument if `level` is not one of
  /// the three priorities.
  template <class F, class... Args>
  auto submit(priority level, F&& f, Args&&... args) {
    return detail::submit_to(this, level, std::forward<F>(f), std::forward<Args>(args)...);
  }

  /// Returns how many threads may run this scheduler's tasks at once. It is never 0.
  unsigned workers() const;

  /// Returns the counts of steals, sleeps and other events since the scheduler was made.
  statistics stats() const;

 private:
  friend struct detail::scheduler_state;
  friend scheduler& default_scheduler();

  struct default_tag {};
  explicit scheduler(default_tag /*tag*/) noexcept : state_(nullptr) {}

  void run_job(detail::action body);

  detail::scheduler_state* state_;
};

/// The number of workers of the scheduler that a construct called here would use.
SPDAG_API unsigned worker_count();

/// A number below worker_count() that no other thread of the running job has, so it can index an array that the job
/// owns. It stays the same while the task stays on its thread. Throws usage_error outside a task, or if a nested run
/// that waits, or resume_on, has brought more threads to the job than there are workers. Prefer per_thread in new code.
SPDAG_API unsigned worker_index();

}  // namespace v1
}  // namespace spdag

#include <spdag/detail/restore_macros.hpp>
