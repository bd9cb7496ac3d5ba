#pragma once

#include <spdag/scheduler.hpp>
#include <thread>

#include "platform/topology.hpp"
#include "scheduler/inbox.hpp"
#include "scheduler/seat_table.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

/// A scheduler's state and threads.
class core {
 public:
  /// The core behind `handle`. Throws usage_error for one from before a fork(), unless it is the default.
  static core& of(const scheduler& handle);
  /// The core that a construct called here would use.
  static core& current();

  /// A submitted job's hold on its scheduler, which keeps `workers` threads on duty and the destructor waiting.
  class job_pass {
   public:
    explicit job_pass(core& target) noexcept;
    job_pass(const job_pass&) = delete;
    job_pass& operator=(const job_pass&) = delete;
    ~job_pass();

   private:
    core& core_;
  };

  /// The core with this id, and a pass for it; or null if it has gone.
  static core* find(std::uint64_t wanted, std::optional<job_pass>& pass);
  /// Destroys a core: now, or as soon as it can be if this is one of its tasks.
  static void dispose(core* doomed) noexcept;

  explicit core(options requested);
  core(const core&) = delete;
  core& operator=(const core&) = delete;
  ~core();

  /// Runs `body` as a new job, which the calling thread is confined to.
  void run_job(action body, bool is_isolate = false);

  /// Starts or wakes the threads that should be on duty. Throws only if there is no thread at all.
  void staff();
  /// Called before a task of `waiting` waits. Each scheduler that has lent a thread to that job, or to one round it,
  /// puts another on duty until the loan ends: the wait may be for a submitted job.
  static void call_stand_ins(const job& waiting) noexcept;
  /// Says that a task of a submitted job has been queued, and that it should not lie under other jobs.
  void announce_submitted() noexcept;

  /// Queues the first task of a submitted job. The caller has a pass.
  void enqueue(task& first, stake& home) noexcept;

  /// One thread fewer works while there is no submitted job, since a caller counts as a worker.
  bool is_on_duty(const worker& own) const noexcept {
    return own.thread_index + 1 < settings.workers || own.thread_index < threads_on_duty();
  }
  void rest_while_off_duty(worker& self) noexcept;

  /// A job's workers are its caller and then the scheduler's threads. With no caller, the last of those comes first.
  /// Throws std::invalid_argument if there is no such worker.
  worker& worker_for(const job& asking, unsigned index);
  unsigned index_of(const job& asking, const worker& seat) const noexcept;

  statistics stats() const noexcept;
  bool is_from_before_fork() const noexcept;

  const options settings;
  const topology& machine;
  const bool has_heavy_fence;
  const incounter_rules finish_rules;
  std::uint64_t id = 0;  ///< Never reused.
  shared_stacks stacks;
  seat_table seats{*this};
  alignas(cache_line) sleep_registry<job> sleepers;
  alignas(cache_line) job_inbox inbox;
  std::atomic<std::uint64_t> nodes_made_outside{0};

 private:
  struct own_thread {
    latch stop;
    worker* seat = nullptr;
    std::thread thread;
  };

  void list();
  void await_jobs_and_unlist() noexcept;
  std::size_t threads_on_duty() const noexcept;
  /// Returns why it could not start them all, or null.
  std::exception_ptr start_threads(std::size_t wanted) noexcept;
  void start_thread();
  void run_thread(unsigned index, worker& seat, latch& stop) const noexcept;

  const unsigned generation_;
  std::vector<int> pinned_cpus_;
  core* next_live_ = nullptr;
  std::mutex threads_lock_;
  std::vector<std::unique_ptr<own_thread>> threads_;
  std::atomic<std::size_t> thread_count_{0};
  std::atomic<std::size_t> off_duty_{0};
  std::atomic<std::size_t> passes_{0};
  std::atomic<std::size_t> stand_ins_{0};
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
