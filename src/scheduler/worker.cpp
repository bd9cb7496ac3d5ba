// How a thread becomes a worker, and how a worker enters a job.
#include "platform/memory.hpp"
#include "scheduler/scheduler_state.hpp"

namespace {

// What every thread outside a scheduler has for a worker. Its limit is always raised, so a first call needs no test of
// its own.
spdag::detail::worker_base outside;

}  // namespace

extern "C" {
[[gnu::used]] __thread spdag::detail::worker_state* spdag_v1_worker = &outside;
}

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

worker_state* exchange_this_worker(worker_state* next) noexcept {
  worker_state* previous = std::exchange(spdag_v1_worker, next);
  asm volatile("" : : : "memory");  // The compiler does not know that this_worker() reads the variable.
  return previous;
}

/// What is slow to find out about a thread, and never changes.
struct thread_facts {
  SPDAG_INLINE static const thread_facts& current() noexcept {
    [[gnu::tls_model("initial-exec")]] static thread_local thread_facts own;
    if (SPDAG_UNLIKELY(own.exceptions == nullptr)) {
      own = {&exception_state::of_this_thread(), &observed_thread::current()};
      thread_stack::current().range = find_thread_stack();
    }
    return own;
  }

  exception_state* exceptions = nullptr;
  observed_thread* observed = nullptr;
};

/// Below this address the thread's own stack counts as low, for code that begins at `top`.
SPDAG_INLINE std::uintptr_t limit_of_thread_stack(const worker& self, std::uintptr_t top) noexcept {
  const std::uintptr_t lowest = thread_stack::current().range.low + self.scheduler->settings.stack_size + runtime_slack;
  // ThreadSanitizer has room for 65,536 frames on each stack, and megabytes of nested constructs would overrun that.
  constexpr std::uintptr_t checked_nesting = std::uintptr_t{512} << 10;
  return sanitizer::checks_threads() ? std::max(lowest, top - checked_nesting) : lowest;
}

/// Calls the body of a job that has brought its thread into a scheduler. That stays on the thread's own stack if it is
/// on it now, and enough is left.
SPDAG_INLINE void call_as_guest(worker& self, action body, float_mode mode) {
  const std::uintptr_t here = stack_address(), limit = limit_of_thread_stack(self, here);
  if (SPDAG_UNLIKELY(here < limit + runtime_slack || here >= thread_stack::current().range.high))
    return self.fibers.call_on_new_stack(body, mode);
  if (self.queue.limit.threshold() != limit) self.queue.limit.exchange_threshold(limit);
  body();
}

SPDAG_INLINE void run_as_guest(job& fresh, const cancel_scope* scopes, action body) {
  worker_table& workers = fresh.runs_on.workers;
  worker& self = *(fresh.caller = &workers.occupy());
  const scope_guard leave([&] { workers.vacate(self); });
  const thread_binding binding(self, &fresh);
  const context_scope inside(self, {&fresh, scopes});
  call_as_guest(self, body, fresh.mode);
}

/// Out of line, so that an outermost call does not pay for its frame.
[[gnu::noinline]] void run_nested(worker& caller, job& fresh, action body, bool is_isolate) {
  promote_all();
  const cancel_scope* scopes = caller.context.scopes;
  if (!is_isolate && caller.fibers.confined().turns.bound == nullptr) fresh.borrower = &fresh;
  const scope_guard settle([&] {
    if (fresh.has_stand_in) fresh.parent->runs_on.threads.dismiss_stand_in(*fresh.parent);
    if (fresh.owns_scheduler) delete &fresh.runs_on;
  });
  if (caller.scheduler != &fresh.runs_on) return run_as_guest(fresh, scopes, body);
  fresh.caller = &caller;
  const confinement confined(caller, &fresh);
  const context_scope inside(caller, {&fresh, scopes});
  call_with_stack(body);
}

}  // namespace

void program_observer::install(listener hears) noexcept {
  installed = hears;
  tell(happening::runtime_memory, &outside, sizeof outside);
}

observed_task* program_observer::exchange_task(observed_task* running) noexcept {
  worker* const self = worker::current();
  observed_thread& thread = self != nullptr ? *self->observed : observed_thread::current();
  observed_task* const last = thread.task();
  self != nullptr ? set_observed(running) : thread.set_task(running);
  return last;
}

void program_observer::run_as(observed_task& paused, action body) {
  observed_task* const own = exchange_task(&paused);
  const scope_guard restore([&] {
    paused.pause();
    exchange_task(own);
  });
  paused.resume();
  body();
}

confinement::confinement(worker& its_worker, const job* bound) noexcept
    : self(its_worker),
      maker(self.fibers.running()),
      outer(std::exchange(self.fibers.confinement_, this)),
      turns(self, bound) {
  maker.home = &turns.ready;
}

confinement::~confinement() {
  assert(&self.fibers.confined() == this);
  if (helpers > 0) {
    is_closing = true;
    self.fibers.suspend(wait_kind::join);
  }
  assert(helpers == 0 && !waiting.any_may_wake());
  self.fibers.confinement_ = outer;
  if (outer == nullptr) return;
  maker.home = &outer->turns.ready;
  if (turns.took_alert()) self.is_alerted = true;
  self.raise_if_needed();
}

thread_binding::thread_binding(worker& self, const job* bound) noexcept
    : previous_(exchange_this_worker(&self)), first_(self, nullptr) {
  assert(self.context.its_job == nullptr && self.newest() == nullptr);
  self.locals = {};
  self.exceptions = thread_facts::current().exceptions;
  self.observed = thread_facts::current().observed;
  self.track.store(self.observed->track, std::memory_order_relaxed);  // Needs no pair: it only names a track.
  previous_scheduler_ = std::exchange(self.observed->scheduler, self.scheduler);
  self.report(activity::running);
  self.fibers.adopt(first_);
  confined_.emplace(self, bound);
}

thread_binding::~thread_binding() {
  confined_.reset();
  observed_thread& thread = *first_.owner.observed;
  first_.owner.report(activity::away);
  thread.scheduler = previous_scheduler_;
  if (thread.scheduler != nullptr || thread.label != no_label) thread.report(activity::running);
  exchange_this_worker(previous_);
}

task_scope* context_scope::enter(task_context context, task_scope* base, finish_scope* finish) noexcept {
  assert((context.its_job == nullptr) == (base == nullptr));
  task_scope* previous = self_.queue.enter(base, self_.scheduler->idle);
  if (context.scopes != nullptr) cancel_scope::join_audience(context.scopes, self_.slot());
  self_.context = context;
  self_.finish = finish;
  if (base != nullptr) self_.raise_if_needed();
  return previous;
}

// The confinement resumes no fiber that is older than itself. So whatever lies higher on the thread's stack stays
// suspended until `body` has returned.
void call_on_thread_stack(action body) {
  worker& self = worker::here();
  assert(&self.fibers.confined().maker == &self.fibers.running() && self.context.its_job->isolated);
  const thread_stack& own = thread_stack::current();
  const bool is_there = own.range.holds(stack_address());
  if (!is_there && own.lowest == nullptr)
    throw usage_error(
        "spdag: on_thread_stack cannot find the thread's stack, since the program has switched away from it");
  const std::uintptr_t top = is_there ? stack_address() : own.lowest->stack_pointer();
  if (top < own.range.low + runtime_slack) throw no_stack("spdag: on_thread_stack has used up the thread's own stack");
  if (is_there) return body();
  stack::with_rest_of_thread_stack(limit_of_thread_stack(self, top),
                                   [&](stack& rest) { self.fibers.call_on(rest, body); });
}

// A short loop pays for all of an outermost call, so that is made one function.
[[gnu::flatten]] void run_job(scheduler_state& scheduler, action body, bool is_isolate) {
  if (worker* caller = worker::current(); SPDAG_UNLIKELY(caller != nullptr)) {
    job nested(caller->context.its_job, scheduler, is_isolate);
    return run_nested(*caller, nested, body, is_isolate);
  }
  job fresh(nullptr, scheduler, is_isolate);
  const scope_guard settle([&] {
    if (fresh.owns_scheduler) delete &scheduler;
  });
  run_as_guest(fresh, nullptr, body);
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
