#include "scheduler/scheduler_state.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

shared_finish::shared_finish(finish_scope& scope, worker* its_owner, task_scope& its_outer, const cancel_scope* scopes,
                             thread_env& env, bool unwinding, label_id its_label) noexcept
    : owner(its_owner),
      outer(its_outer),
      shielded(unwinding),
      label(its_label),
      shield(scopes, shielded),
      context{outer.context.its_job, unwinding ? &shield : scopes},
      counter(outer.its_job().runs_on.finish_rules, env),
      own({outer.context.its_job, scopes}, &scope, outer.owner, place::source(counter)) {}

SPDAG_INLINE void finish_scope::drain() noexcept {
  while (task* next = next_task()) run_task(*next);
}

void finish_scope::note_exception() noexcept { errors.set(std::current_exception()); }

void finish_scope::abandon() {
  close(this_worker());
  rethrow();
}

void finish_scope::rethrow() { std::rethrow_exception(errors.take()); }

void finish_scope::run(action body) {
  worker& self = worker::here();
  if (end_rule == ends::when_released) self.stacks.reserve();
  const auto run_here = [&] {
    // Seized entries are known by their addresses, so they are dropped before the marker is pushed.
    if (self.is_raised()) self.queue.lock_as_owner();
    run_unobserved(self, body);
  };
  observed_task* caller = detail::observed();
  if (caller == nullptr) return run_here();
  caller->run_construct([&](dag_point& whole) {
    observed = &whole;
    run_here();
  });
}

task* finish_scope::next_task_slowly() noexcept {
  yield();
  task* entry = worker::here().queue.pop_if([this](const task* top) { return top != this; });
  if (entry == nullptr) return nullptr;
  assert(entry->type->kind == task_kind::loose);
  serve();
  // The tasks of a finish that asyncs pass through are not the user's, and notice a cancellation themselves.
  if (rule != async_rule::passes_through && !errors.happened() && must_skip()) errors.set_cancelled();
  return entry;
}

task* finish_scope::next_public_task() noexcept {
  worker& self = worker::here();
  while (self.newest() == nullptr) {
    auto* bundle = static_cast<loose_task*>(self.queue.take_bundle(self.queue.base()));
    if (bundle == nullptr) break;
    signal_place(bundle->vertex);  // Never the last: the scope has a vertex too.
    self.set_top(bundle);
    if (task* entry = next_task()) return entry;
  }
  return nullptr;
}

void finish_scope::drain_all() noexcept {
  drain();
  for (; task* next = next_public_task(); drain()) run_task(*next);
}

void finish_scope::close_slowly() noexcept {
  assert(current_finish() == this);
  drain();
  if (this_worker().try_pop(*this) || pop_slowly(*this)) return;
  worker& self = worker::here();
  shared_finish& state = shared.get();
  if (self.exceptions->in_flight() == 0) cancel_scope::lift(state.shielded);
  drain_all();
  if (!signal_place(state.own.vertex)) {
    if (end_rule == ends::when_released) call_stand_ins(current_job());
    state.ended.wait();
  }
  self.queue.rebase(&state.outer);
  assert(state.own.newest == nullptr);
  shared.destroy();
}

place finish_scope::hold() noexcept {
  assert(current_finish() == this && end_rule == ends::when_released);
  promote_all();
  return place::enter(shared.get().counter, worker::here().env);
}

void finish_scope::release(const place& vertex) noexcept {
  if (!signal_place(vertex)) return;
  shared.get().owner != nullptr ? shared.get().ended.set() : static_cast<submitted_scope*>(this)->end();
}

void finish_scope::post(loose_task& added) noexcept {
  shared_finish& state = shared.get();
  scheduler_state& scheduler = state.own.its_job().runs_on;
  // The second vertex keeps the job and its scheduler alive until the task has been announced.
  const place pending = with_env(scheduler, [&](thread_env& env) {
    added.vertex = place::enter(state.counter, env);
    return place::enter(state.counter, env);
  });
  added.below = nullptr;
  if (state.owner != nullptr) {
    state.owner->queue.publish(added, state.own);
    scheduler.idle.announce(state.own.its_job());
    state.owner->alert();
  } else {
    scheduler.enqueue(added, state.own, task_inbox::rank::normal);
  }
  release(pending);
}

void finish_scope::mail(loose_task& added, task_scope& envelope, unsigned worker_number) noexcept {
  added.vertex = hold();
  added.below = nullptr;
  envelope.context = shared.get().context;
  envelope.finish = this;
  worker& addressee = *running_scheduler()->threads.find_worker(current_job(), worker_number);
  addressee.mailbox.add(added, envelope);
  addressee.sleeper.unpark();
}

bool finish_scope::run_pending(const front_end_locals& initial) noexcept {
  worker& self = worker::here();
  if (!self.stacks.try_reserve()) return true;
  promote_all();
  work_queue<task_scope>& holder = self.finish == this ? self.queue : shared.get().owner->queue;
  task_scope& scope = self.finish == this ? self.queue.base() : shared.get().own;
  // The bundles become one, newest task first.
  task* const all = holder.take_bundle(scope);
  for (task* oldest = all; oldest != nullptr; oldest = oldest->below) {
    while (oldest->below != nullptr) oldest = oldest->below;
    oldest->below = holder.take_bundle(scope);
    if (oldest->below != nullptr) signal_place(static_cast<loose_task*>(oldest->below)->vertex);  // Never the last.
  }
  return all == nullptr || self.fibers.lend({all, {}, this}, initial);
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
