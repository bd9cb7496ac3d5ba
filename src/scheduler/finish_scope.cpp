#include "scheduler/finish_scope.hpp"

#include "scheduler/core.hpp"
#include "scheduler/with_env.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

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
  errors.rethrow_if_set();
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
  if (self.reclaim_marker(*this)) return self.serve();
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
  if (signal_place(vertex)) shared.get().ended.set();
}

void finish_scope::post(loose_task& added) noexcept {
  shared_finish& state = shared.get();
  core& scheduler = state.owner.scheduler();
  // The second vertex keeps the job and its scheduler alive until the task has been announced.
  const place pending = with_env(scheduler, [&](thread_env& env) {
    added.ticket = place::enter(state.counter, env);
    return place::enter(state.counter, env);
  });
  added.below = nullptr;
  state.owner.publish(added, state.own);
  scheduler.sleepers.announce(*state.context.its_job);
  release(pending);
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
