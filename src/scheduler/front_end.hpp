// All that a construct may ask of the scheduler. Code in src/constructs/ includes no other header of the scheduler,
// and never sees a worker.
//
//   Tasks     push, pop, take_back and await_thief move entries on the calling task's deque.
//   Finishes  finish_scope counts loose tasks, and submitted_scope does so for a job that nobody is inside.
//   Contexts  run_job, run_cancel_scope and run_detached change the job or the cancellation scopes of what follows.
//   Requests  serve and yield answer a raised limit, and throw_if_cancelled acts on one of its causes.
//   Waiting   wait_on and wake_on suspend and resume tasks and plain threads alike.
//   Stacks    call_with_stack, and the means for a construct to run code on stacks of its own.
//
// Unless it says otherwise, an operation may be called only from a task. None keeps hold of the calling thread, so they
// can be used by code that changes threads between two calls.
#pragma once

#include <spdag/detail/block.hpp>
#include <spdag/options.hpp>

#include "fiber/exception_state.hpp"
#include "fiber/stack_pool.hpp"
#include "platform/topology.hpp"
#include "scheduler/attention.hpp"
#include "scheduler/finish_scope.hpp"
#include "scheduler/parking_lot.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

/// The part of a worker that the inlined operations below read.
struct worker_base : worker_state {
  scheduler_state* scheduler = nullptr;  ///< Null for the threads that are outside any scheduler.
  exception_state* exceptions = nullptr;
  observed_thread* observed = nullptr;
  task_context context;  ///< Only its own thread uses it.
  thread_env env;

  static worker_base& here() noexcept { return static_cast<worker_base&>(this_worker()); }
};

/// What never changes about a scheduler.
struct scheduler_traits {
  const options settings;
  const topology& machine;
  const bool has_heavy_fence;
};

const scheduler_traits& traits_of(const scheduler_state& scheduler) noexcept;

/// From any thread: the scheduler that is running it, or null.
inline scheduler_state* running_scheduler() noexcept { return worker_base::here().scheduler; }

/// From any thread: the scheduler that a construct would use, which may have to be started.
scheduler_state& current_scheduler();

/// From any thread: a number that differs between any two live threads.
inline std::uintptr_t thread_number() noexcept { return reinterpret_cast<std::uintptr_t>(&spdag_v1_worker); }

/// The state that front ends keep for the running fiber.
inline front_end_locals& locals() noexcept { return this_worker().locals; }

/// The running task, or null unless a tool is observing it.
inline observed_task* observed() noexcept { return worker_base::here().observed->task(); }

/// Says which observed task, if any, is running from now on.
void set_observed(observed_task* running) noexcept;

/// From any thread: makes a T in memory from its cache. block_for<T>::destroy frees it.
template <class T, class... Args>
SPDAG_INLINE T& make_block(Args&&... args) {
  return block_for<T>::make(this_worker(), std::forward<Args>(args)...);
}

// Requests.

inline bool is_raised() noexcept { return this_worker().is_raised(); }

/// From any thread: whether the limit is raised or the stack is low.
SPDAG_INLINE bool needs_attention() noexcept { return this_worker().needs_attention(); }

/// Lets other fibers and new jobs run first, if the policy says that they should.
void yield() noexcept;

/// Lets the thread's other fibers run first in any case.
void give_way() noexcept;

/// Whether the running task should skip work now. Once true, it stays so until the task throws.
bool is_cancelled(cancel_scope::purpose why = cancel_scope::peek) noexcept;

/// True if the task is cancelled, and then the caller must skip work and report that.
inline bool must_skip() noexcept { return is_cancelled() && is_cancelled(cancel_scope::skip); }

inline void throw_if_cancelled() {
  if (must_skip()) throw cancelled();
}

// Tasks.

void push_slowly(task& entry) noexcept;

/// Pushes a task, and runs no other. A loose one belongs to current_finish().
SPDAG_INLINE void push(task& entry) noexcept {
  worker_state& self = this_worker();
  if (SPDAG_UNLIKELY(self.is_raised())) return push_slowly(entry);
  self.push(entry);
  if (SPDAG_UNLIKELY(self.is_raised())) serve();
}

bool pop_slowly(const task& entry) noexcept;

/// Pops `entry` if it is the newest and still private. If not, it is not read, since a thief may have freed it.
SPDAG_INLINE bool pop(task& entry) noexcept {
  worker_state& self = this_worker();
  return SPDAG_LIKELY(self.newest() == &entry && self.try_pop_loose(&entry)) || pop_slowly(entry);
}

/// Pops a branch if it is the newest and the limit is not raised.
SPDAG_INLINE bool try_pop(branch_task& pushed) noexcept { return this_worker().try_pop(pushed); }

/// Pops the newest task of the current finish, if that needs neither the lock nor any other work. Otherwise null.
SPDAG_INLINE task* try_pop_loose(const finish_scope& current) noexcept {
  worker_state& self = this_worker();
  task* entry = self.newest();
  return entry != &current && entry != nullptr && self.try_pop_loose(entry) ? entry : nullptr;
}

inline bool has_private_tasks() noexcept { return this_worker().newest() != nullptr; }

/// Takes a branch back, wherever it lies. False if another fiber has it.
bool take_back(branch_task& pushed) noexcept;

/// Waits for a branch that could not be taken back, and returns what it threw.
std::exception_ptr await_thief(branch_task& stolen) noexcept;

/// Gives a branch to the idle worker that begins the upper half of the `ways` slots from the caller's on. False, with
/// nothing changed, if that worker is not waiting for one. The caller is not being observed.
bool deal(branch_task& given, unsigned ways) noexcept;

/// Whether such a branch has ended.
bool has_ended(branch_task& given) noexcept;

/// await_thief for such a branch, which is expected to end at about the same time as its sibling.
std::exception_ptr await_dealt(branch_task& given) noexcept;

/// Makes all the private tasks public.
void promote_all() noexcept;

/// For a construct that has queues of its own, to keep the statistics whole.
void count_steal(track_id victim) noexcept;
void count_seizure() noexcept;

void count_nodes_made_outside(scheduler_state& scheduler, std::uint64_t count) noexcept;

/// What the dag model needs of the calling thread.
SPDAG_INLINE thread_env& own_env() noexcept { return worker_base::here().env; }

/// From any thread: calls `use` with such an environment, to count vertices of `scheduler`.
template <class Use>
SPDAG_INLINE auto with_env(scheduler_state& scheduler, Use use) {
  if (worker_base& self = worker_base::here(); SPDAG_LIKELY(self.scheduler == &scheduler)) return use(self.env);
  thread_env visitor;
  visitor.seed = rough_nanoseconds();
  const scope_guard report([&] { count_nodes_made_outside(scheduler, visitor.nodes.get()); });
  return use(visitor);
}

// Contexts.

/// From any thread: runs `body` as a new job, which the calling thread is confined to.
void run_job(scheduler_state& scheduler, action body, bool is_isolate = false);

/// Runs `body` in a new scope that `flag` cancels, and outside any finish.
void run_cancel_scope(const cancel_flag& flag, function_ref<void(const cancel_scope&)> body);

void enter_detached_slowly(bool has_submitted) noexcept;
void leave_detached_slowly() noexcept;

/// Runs `body` in place, but as if it were a job that had just been started: `flag` alone cancels it, and it is in a
/// hidden finish that refuses asyncs. A caller that `has_submitted` jobs has them wait for the end of the turn, rather
/// than for the next fork. `body` does not throw, and looks at the flag before it works. The flag's audience is
/// everyone, unless it is never set. The caller is not unwinding or being observed.
template <class Body>
SPDAG_INLINE void run_detached(const cancel_flag& flag, bool has_submitted, Body body) noexcept {
  worker_base& self = worker_base::here();
  detached_finish inside(flag);
  const cancel_scope* const outer = std::exchange(self.context.scopes, &inside.scope);
  if (SPDAG_UNLIKELY(self.is_raised() || has_submitted)) enter_detached_slowly(has_submitted);
  auto whole = [&]() __attribute__((always_inline)) { body(inside.scope); };
  inside.run_unobserved(self, whole);
  self.context.scopes = outer;
  // A raise that was meant for the outer scopes may have been used up meanwhile.
  if (outer != nullptr && SPDAG_UNLIKELY(outer->parent() != nullptr || outer->has_changed())) leave_detached_slowly();
}

/// From any thread: whether `flag` is that of a scope round the running task.
SPDAG_INLINE bool is_under(const cancel_flag& flag) noexcept {
  const cancel_scope* each = worker_base::here().context.scopes;
  while (each != nullptr && each->flag_address() != &flag) each = each->parent();
  return each != nullptr;
}

inline const job& current_job() noexcept { return *worker_base::here().context.its_job; }

/// The thread whose call from outside any scheduler the running task is a part of. Null in a submitted job.
const observed_thread* outermost_caller() noexcept;

/// A job's workers are numbered from its caller, and then through the scheduler's threads.
unsigned worker_number() noexcept;

/// Whether the calling thread has this number. Throws std::invalid_argument if no worker has.
bool is_worker_number(unsigned number);

/// From any thread: gives the running task, and what it forks from now on, another label.
void change_label(label_id name) noexcept;

/// Tells `note` what each of the scheduler's threads is doing.
void for_each_activity(function_ref<void(track_id, activity)> note);

// Stacks.

/// Calls `body`, on a fresh stack if this one is low. Throws std::bad_alloc if there is none.
void call_with_stack(action body);

/// Calls `body` on the stack that the system gave the thread. It is to be the whole body of an isolate. Throws
/// std::bad_alloc if that stack is used up.
void call_on_thread_stack(action body);

/// Throws std::bad_alloc.
stack& take_stack();
void give_stack(stack& idle) noexcept;

/// Sets the address below which the running fiber's stack counts as low, and returns the last one.
std::uintptr_t exchange_stack_limit(std::uintptr_t lowest) noexcept;

/// What a task has of its thread, and takes along when it is suspended.
class task_locals {
 public:
  SPDAG_INLINE explicit task_locals(const worker_base& from = worker_base::here()) noexcept
      : exceptions_(*from.exceptions),  // NOLINT(bugprone-throw-keyword-missing): not an exception.
        observed_(from.observed->task()),
        label_(from.observed->label) {}

  /// Puts it all back, on whichever thread this is.
  void restore() const noexcept;

  label_id label() const noexcept { return label_; }
  bool has_exceptions() const noexcept { return exceptions_.uncaught != 0 || exceptions_.caught != nullptr; }
  /// Gives the running code no exceptions and no observer, until restore().
  static void clear() noexcept {
    worker_base::here().exceptions->assign({});
    set_observed(nullptr);
  }

  /// A child that is called on another stack must not see its parent's handlers. This pair is quicker than restore().
  static void hide_handlers() noexcept { worker_base::here().exceptions->caught = nullptr; }
  void restore_handlers() const noexcept { worker_base::here().exceptions->caught = exceptions_.caught; }

 private:
  exception_state exceptions_;
  observed_task* observed_;
  label_id label_;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
