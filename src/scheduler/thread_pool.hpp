// A scheduler's own threads, and how many of them are *on duty*.
//
// A caller counts as a worker, so `workers - 1` threads are on duty while there is no submitted job. While there is
// one, `workers` are, and also a *stand-in* for each thread that waits inside a nested run, where it can start no job.
//
// Invariant: the threads on duty are those with the lowest indices, and the first `awake_` threads are not resting.
// Whoever raises the number on duty then calls staff(). A thread lowers `awake_` and then checks its duty before it
// rests, so one of the two sees the other.
#pragma once

#include "platform/striped_count.hpp"
#include "platform/thread.hpp"
#include "scheduler/worker_table.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

class thread_pool {
 public:
  explicit thread_pool(scheduler_state& its_scheduler);

  /// Starts or wakes the threads that should be on duty. If that fails and leaves none to run a job, returns the cause.
  /// Starting a thread may run the loader, so hold no lock.
  std::exception_ptr staff() noexcept;
  /// Ends and joins all the threads.
  void stop() noexcept;

  /// A submitted job is counted from before it is queued until it has been destroyed. Both calls for one job get the
  /// same `slot`, which is best that of the worker that submits it.
  void add_job(std::size_t slot) noexcept { jobs_.add(slot); }
  void remove_job(std::size_t slot) noexcept;
  bool has_jobs() const noexcept { return jobs_.any(); }
  bool surely_has_no_jobs() const noexcept { return jobs_.is_surely_zero(); }
  void await_jobs() noexcept;

  /// `lender` is the job whose task called run.
  void add_stand_in(const job& lender) noexcept;
  void dismiss_stand_in(const job& lender) noexcept;

  /// Only by that worker's own thread. One whose waiting tasks keep a ticket stays, since it has another's place.
  bool is_on_duty(const worker& own) const noexcept {
    return own.thread_index + 1 < workers_ || own.held.tasks != 0 || own.thread_index < on_duty();
  }
  /// Holds a thread that is off duty, until that may have changed or it is unparked. It blocks after a short spin.
  void rest(worker& self, bool may_hide) noexcept;

  /// A thread is *spare* if it is on duty, and has neither a task nor a fiber to come back to. Any other is engaged.
  bool has_spare() const noexcept;
  void set_engaged(const worker& own, bool is_engaged) noexcept {
    is_engaged ? engaged_.add(own.slot()) : void(engaged_.remove(own.slot()));
  }

  /// See worker_number. Null if there is no such worker.
  worker* find_worker(const job& asking, unsigned number) noexcept;

 private:
  struct own_thread {
    latch stop;
    worker* self = nullptr;
    system_thread thread;
  };

  std::size_t on_duty() const noexcept { return has_jobs() ? workers_ + stand_ins_ : workers_ - 1; }
  bool lingers_until_needed(worker& self) const noexcept;
  bool wake_threads(std::size_t wanted) noexcept;
  void start_thread();
  void run_thread(own_thread& own) noexcept;

  scheduler_state& scheduler_;
  const std::size_t workers_;
  std::vector<int> cpus_;  // As they were when the scheduler was made. If it pins, in the order for that.
  std::mutex lock_;
  std::vector<std::unique_ptr<own_thread>> threads_;  // Guarded by the lock.
  std::atomic<std::size_t> started_{0}, awake_{0}, stand_ins_{0};
  striped_count engaged_{workers_}, jobs_{workers_};
};

/// Called before a task of `waiting` waits for something that a submitted job may have to do. Each scheduler that has
/// lent a thread to that job, or to one round it, gets a stand-in until the run ends. Returns what staff() does.
std::exception_ptr call_stand_ins(const job& waiting) noexcept;

}  // namespace detail
}  // namespace v1
}  // namespace spdag
