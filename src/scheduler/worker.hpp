// One thread's seat in one scheduler.
//
// Its operations are in four files: promotion.cpp (how work leaves the deque), dispatch.cpp (which fiber runs),
// search.cpp (stealing and sleeping) and time_slice.cpp (turns between jobs).
// Unless it says otherwise, only the seat's own thread calls an operation.
#pragma once

#include <spdag/detail/worker_state.hpp>

#include "fiber/exception_state.hpp"
#include "fiber/stack_pool.hpp"
#include "platform/alarm.hpp"
#include "profile/recording.hpp"
#include "scheduler/deque_control.hpp"
#include "scheduler/finish_scope.hpp"
#include "scheduler/public_list.hpp"
#include "scheduler/sleep_registry.hpp"
#include "scheduler/victims.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

/// What every thread outside a scheduler has for a worker.
extern worker_state outside;

/// Workers are recycled and never freed, so a late waker or a signal handler may always touch one.
class worker : public worker_state {
 public:
  /// The calling thread's worker, or null outside a scheduler.
  static worker* current() noexcept { return &this_worker() == &outside ? nullptr : &here(); }
  /// The same where the caller knows that there is one.
  static worker& here() noexcept { return static_cast<worker&>(this_worker()); }

  /// Throws std::bad_alloc.
  static worker& acquire(core& scheduler, unsigned index);
  void recycle() noexcept;
  /// Calls every worker of the process out of line. Safe in a signal handler.
  static void raise_all() noexcept;

  core& scheduler() const noexcept { return *core_; }
  const task_context& context() const noexcept { return context_; }
  fiber& running() const noexcept { return *running_; }
  level& current_level() const noexcept { return *level_; }
  exception_state& exceptions() const noexcept { return *exceptions_; }
  unsigned exceptions_in_flight() const noexcept { return exceptions_->in_flight(); }

  /// The running task's strand, or null unless it is being recorded.
  strand* recorded() const noexcept { return observed_->running_strand(); }
  observed_thread& observed() const noexcept { return *observed_; }
  void report(activity now) noexcept {
    doing.store(now, std::memory_order_relaxed);  // Needs no pair: a timeline may start from a stale state.
    observed_->report(now);
  }

  // promotion.cpp

  /// Answers thieves and sleepers, and lowers the limit unless something still needs it raised. Runs no other task.
  void serve() noexcept;
  /// Drops whatever a thief has seized.
  void reconcile() noexcept;
  void promote_all() noexcept;
  /// Promotes all under the old label, and has what follows promoted under the new.
  void change_label(label_id name) noexcept;
  /// Takes a branch back from the deque or the public list. False if another fiber has it.
  bool reclaim(task& branch) noexcept;
  /// Pops `entry`, without reading it otherwise. False if it is not the newest, or has been promoted.
  bool reclaim_newest(const task& entry) noexcept;
  /// Takes one of the bundles of `share` off the public list. From any thread.
  loose_task* reclaim_bundle(stake& share) noexcept;
  /// From any thread.
  void publish(task& added, stake& home) noexcept;
  /// From any thread: a task that only this worker may take, when it next looks for work.
  void mail(task& added, stake& home) noexcept;
  /// Only while the private deque is empty.
  stake& base() const noexcept { return *base_; }
  void set_base(stake& share) noexcept { base_ = &share; }

  /// Pops the next task of `scope`, or returns null at its marker or the bottom of the deque.
  SPDAG_INLINE task* next_loose(finish_scope& scope) noexcept {
    task* entry = newest();
    if (entry == &scope || entry == nullptr) return nullptr;
    return try_pop_loose(entry) ? entry : next_loose_slowly(scope);
  }

  /// Pushes a task without running any other.
  SPDAG_INLINE void push_and_serve(task& entry) noexcept {
    push(entry);
    if (SPDAG_UNLIKELY(is_raised())) serve();
  }

  // dispatch.cpp

  /// Lets woken fibers run, then serves.
  void attend() noexcept;
  void yield_to_woken() noexcept;
  /// Whether the running task should skip work now. Once true, it stays so until the task throws.
  bool is_cancelled(bool acting = false) const noexcept {
    return context_.scopes != nullptr && exceptions_in_flight() == 0 && region::is_cancelled(context_.scopes, acting);
  }
  /// The same for a caller that will then skip work, and report that.
  bool must_stop() const noexcept { return is_cancelled(true); }
  void throw_if_cancelled() const;
  /// Returns after running().wake(). Until then the thread does other work.
  void suspend(event_kind why = event_kind::join) noexcept;
  /// Runs `bundle`, whose tasks belong to `scope`, on a new fiber. Returns when that ends, or sooner if it has to wait.
  void yield_to(loose_task& bundle, finish_scope& scope) noexcept;
  /// Makes sure that there is a stack for the next fiber. Throws std::bad_alloc.
  void reserve_stack();
  bool try_reserve_stack() noexcept;
  /// Throws std::bad_alloc.
  stack& take_stack();
  void give_stack(stack& idle) noexcept;
  std::uintptr_t exchange_stack_limit(std::uintptr_t lowest) noexcept;
  /// Makes `name` the label of the running task.
  void take_label(label_id name) noexcept;

  bool is_stack_low() const noexcept {
    return reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)) < control_.stack_limit();
  }
  /// Calls `body` on a fresh stack, as part of the same fiber. `mode` is the current one, which is slow to read.
  void hop(action body, float_mode mode = float_mode::current());

  /// Makes the thread this seat's until it is destroyed, with the running code as its first fiber.
  class occupant;
  /// Runs what follows in another context, until it is destroyed. The private deque is empty at both ends.
  class context_scope;

  void park() noexcept { sleeper_.bed.park(); }

  // Any thread may use these.
  void unpark() noexcept { sleeper_.bed.unpark(); }
  /// Says that another job may be waiting for this thread.
  void request_slice() noexcept;
  unsigned thread_index = 0;  ///< Among the scheduler's own threads.
  std::atomic<bool> is_occupied{false};
  std::atomic<int> cpu{-1};  ///< Where it last looked for work.
  std::atomic<activity> doing{activity::away};
  std::atomic<track_id> track{0};
  tally steals, seizures, sleeps;
  thread_env env;
  void* host = nullptr;  ///< Of work_first strands: the innermost on the running fiber.

 private:
  friend struct fiber;
  friend class level;
  friend class search;

  /// What the thread does next: resume a fiber, or else start a task.
  struct choice {
    fiber* runnable = nullptr;
    taken_task fresh;
  };

  /// How a thief paces its requests.
  struct manners {
    time_point left_search{};
    time_point next_request{};
    std::chrono::nanoseconds gained{};      ///< Time spent working since the last request.
    std::chrono::nanoseconds worthwhile{};  ///< What would have repaid that request.
    std::chrono::nanoseconds pause{};
    bool has_asked = false;
    unsigned picks = 0;
  };

  enum class slice : unsigned char { none, wanted, running, over };

  struct slice_alarm final : alarm {
    explicit slice_alarm(worker& its_owner) noexcept : owner(its_owner) {}
    void ring() noexcept override;
    worker& owner;
  };

  worker() noexcept = default;

  bool is_turn_due() const noexcept {
    const slice state = slice_;
    return (state == slice::wanted || state == slice::over) && level_->bound == nullptr;
  }
  taken_task take_newcomer() noexcept;
  void take_turns() noexcept;
  void resume(fiber& next) noexcept;

  std::unique_lock<spin_lock> lock_own() noexcept;
  task* promote(task* highest, bool only_half, bool unwinding, thread_env& promoter) noexcept;
  void promote_own(bool only_half) noexcept;
  place vertex_for_bundle(thread_env& promoter) noexcept;
  task* next_loose_slowly(finish_scope& scope) noexcept;
  void raise_if_needed() noexcept;
  bool unwinds_in_scope() const noexcept { return context_.scopes != nullptr && exceptions_in_flight() > 0; }

  void enter_context(task_context context, stake* base, finish_scope* scope) noexcept;
  fiber* take_woken() noexcept;
  choice choose(bool needs_stack) noexcept;
  template <class Switch>
  void leave_fiber(Switch switch_away) noexcept;
  void start_helper(const taken_task& first, std::size_t async_cap) noexcept;
  execution_context& help(stack& own, taken_task next, std::size_t async_cap) noexcept;
  void run_taken(const taken_task& taken) noexcept;
  void run_branch(const taken_task& taken) noexcept;
  void run_bundle(const taken_task& taken) noexcept;

  // Shared with thieves and wakers.
  alignas(cache_line) spin_lock lock_;
  public_list public_;
  public_list mailbox_;
  deque_control<task> control_{*this};
  task_context context_;
  label_id label_ = no_label;  // That of the private entries, for timelines.
  stake* base_ = nullptr;      // The home of the oldest private entry.
  exception_state* exceptions_ = nullptr;
  observed_thread* observed_ = nullptr;
  time_point spared_since_{};  // When a thief first declined to seize, since the owner last took the lock.
  sleep_registry<job>::sleeper sleeper_;

  alignas(cache_line) core* core_ = nullptr;
  fiber* running_ = nullptr;
  level* level_ = nullptr;
  stack_cache stacks_;
  victim_table victims_;
  manners manners_;
  std::atomic<slice> slice_{slice::none};
  slice_alarm slice_alarm_{*this};
  std::atomic<bool> in_use_{true};
  worker* next_in_process_ = nullptr;
};

class worker::occupant {
 public:
  occupant(worker& seat, const job* bound) noexcept;
  occupant(const occupant&) = delete;
  occupant& operator=(const occupant&) = delete;
  ~occupant();

 private:
  worker_state* previous_;
  const void* previous_scheduler_;
  fiber first_;
  std::optional<level> level_;
};

class worker::context_scope {
 public:
  context_scope(worker& self, task_context context, finish_scope* scope = nullptr) noexcept
      : share{context, scope}, self_(self), context_(self.context_), base_(self.base_), finish_(self.finish) {
    self.enter_context(context, &share, scope);
  }
  context_scope(const context_scope&) = delete;
  context_scope& operator=(const context_scope&) = delete;
  ~context_scope() { self_.enter_context(context_, base_, finish_); }

  stake share;

 private:
  worker& self_;
  task_context context_;
  stake* base_;
  finish_scope* finish_;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
