#include "scheduler/finish_scope.hpp"

#include "scheduler/core.hpp"
#include "scheduler/with_env.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

shared_finish::shared_finish(finish_scope& scope, core& its_scheduler, worker* its_owner, stake& its_outer,
                             thread_env& env, bool unwinding) noexcept
    : scheduler(its_scheduler),
      owner(its_owner),
      outer(its_outer),
      shielded(unwinding),
      shield(its_outer.context.scopes, shielded, true),
      context{its_outer.context.its_job, unwinding ? &shield : its_outer.context.scopes},
      counter(its_scheduler.finish_rules, env),
      own{its_outer.context, &scope, place::source(counter)} {}

void finish_scope::run(worker& self, action body) {
  const bool took_asyncs = std::exchange(self.takes_asyncs, takes_asyncs());
  enclosing = std::exchange(self.finish, this);
  self.push_and_serve(*this);
  try {
    body();
  } catch (...) {
    errors.set(std::current_exception());
  }
  drain(self);
  if (SPDAG_UNLIKELY(!self.try_pop(*this))) close_slowly(self);
  self.finish = enclosing;
  self.takes_asyncs = took_asyncs;
  if (SPDAG_UNLIKELY(errors.happened())) std::rethrow_exception(errors.take());
}

void finish_scope::drain(worker& self) noexcept {
  while (task* next = self.next_loose(*this)) {
    try {
      next->type->run(*next, !errors.happened());
    } catch (...) {
      errors.set(std::current_exception());
    }
  }
}

void finish_scope::drain_all(worker& self, stake& share) noexcept {
  drain(self);
  while (loose_task* bundle = self.reclaim_bundle(share)) {
    signal_place(bundle->ticket);  // Never the last: the stake has a vertex too.
    self.set_top(bundle);
    drain(self);
  }
}

void finish_scope::close_slowly(worker& self) noexcept {
  if (self.reclaim_newest(*this)) return self.serve();
  shared_finish& state = shared.get();
  if (self.exceptions_in_flight() == 0) region::lift(state.shielded);
  drain_all(self, state.own);
  for (bool ended = signal_place(state.own.vertex); !ended && !state.ended.wait(self);) {
    // A task has been posted, and there is no other stack to run it on.
    loose_task* posted = self.reclaim_bundle(state.own);
    if (posted == nullptr) continue;
    state.own.vertex = posted->ticket;
    self.set_top(posted);
    drain_all(self, state.own);
    ended = signal_place(state.own.vertex);
  }
  self.set_base(state.outer);
  shared.destroy();
}

place finish_scope::hold(worker& self) noexcept {
  self.promote_all();
  return place::enter(shared.get().counter, self.env);
}

void finish_scope::release(const place& vertex) noexcept {
  if (!signal_place(vertex)) return;
  shared_finish& state = shared.get();
  state.owner != nullptr ? state.ended.set() : state.on_end(*this);
}

void finish_scope::post(loose_task& added) noexcept {
  shared_finish& state = shared.get();
  core& scheduler = state.scheduler;
  // The second vertex keeps the job and its scheduler alive until the task has been announced.
  const place pending = with_env(scheduler, [&](thread_env& env) {
    added.ticket = place::enter(state.counter, env);
    return place::enter(state.counter, env);
  });
  added.below = nullptr;
  if (state.owner != nullptr) {
    state.owner->publish(added, state.own);
    scheduler.sleepers.announce(*state.context.its_job);
  } else {
    scheduler.inbox.add(added, state.own);
    scheduler.announce_submitted();
  }
  release(pending);
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
