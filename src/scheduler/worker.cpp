// How a thread becomes a worker, and how a worker enters a job.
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

}  // namespace

thread_binding::thread_binding(worker& self, const job* bound) noexcept
    : previous_(exchange_this_worker(&self)), first_(self, nullptr) {
  assert(self.context.its_job == nullptr && self.newest() == nullptr);
  self.locals = {};
  self.exceptions = &exception_state::of_this_thread();
  self.observed = &observed_thread::current();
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
  self_.takes_asyncs = finish != nullptr && finish->rule == async_rule::joins;
  if (base != nullptr) self_.raise_if_needed();
  return previous;
}

void run_job(scheduler_state& scheduler, action body, bool is_isolate) {
  worker* caller = worker::current();
  if (caller != nullptr) promote_all();
  const task_context outer = caller != nullptr ? caller->context : task_context{};
  job fresh(outer.its_job, scheduler, is_isolate);
  if (caller != nullptr && !is_isolate && caller->fibers.confined().turns.bound == nullptr) fresh.borrower = &fresh;
  const scope_guard settle([&] {
    if (fresh.has_stand_in) fresh.parent->runs_on.threads.dismiss_stand_in(*fresh.parent);
    if (fresh.owns_scheduler) delete &scheduler;
  });
  if (caller != nullptr && caller->scheduler == &scheduler) {
    fresh.caller = caller;
    const confinement confined(*caller, &fresh);
    const context_scope inside(*caller, {&fresh, outer.scopes});
    return call_with_stack(body);
  }
  worker& self = *(fresh.caller = &scheduler.workers.occupy());
  const scope_guard leave([&] { scheduler.workers.vacate(self); });
  const thread_binding binding(self, &fresh);
  const context_scope inside(self, {&fresh, outer.scopes});
  self.fibers.call_on_new_stack(body, fresh.mode);
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
