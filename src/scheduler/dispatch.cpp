// Which fiber a thread runs.
//
// Invariant: the private deque holds only the running fiber's entries, so a fiber promotes them all before it leaves.
// A suspending fiber looks for the next thing to do on its own stack. It resumes a fiber directly, but starts a task on
// a new one, a helper, so that nothing is buried under unrelated work. Fibers never change threads, which is why a
// wake may come before the suspension that it ends.
#include <spdag/detail/scope_guard.hpp>
#include <spdag/errors.hpp>

#include "scheduler/core.hpp"
#include "scheduler/worker.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

void fiber::wake() noexcept {
  worker& target = owner;  // The fiber may be gone once the lock is released.
  {
    const std::lock_guard guard(target.lock_);
    home->woken.push_back(*this);
    home->has_woken = true;
  }
  target.control_.raise();
  target.sleeper_.bed.unpark();
}

void latch::set() noexcept {
  sanitizer::release(this);
  if (void* waiter = state_.exchange(this)) {
    sanitizer::acquire(waiter);
    static_cast<fiber*>(waiter)->wake();
  }
}

bool latch::wait(worker& self) noexcept {
  void* unset = nullptr;
  if (state_ == unset && state_.compare_exchange_strong(unset, &self.running())) self.suspend();
  if (state_ != this) return false;
  sanitizer::acquire(this);
  return true;
}

fiber* latch::interrupt(const level& at) noexcept {
  void* waiter = state_;
  if (waiter == nullptr || waiter == this || static_cast<fiber*>(waiter)->home != &at) return nullptr;
  return state_.compare_exchange_strong(waiter, nullptr) ? static_cast<fiber*>(waiter) : nullptr;
}

level::level(worker& its_worker, const job* its_bound) noexcept
    : bound(its_bound), worker_(its_worker), outer_(std::exchange(its_worker.level_, this)) {
  worker_.running_->home = this;
}

level::~level() {
  if (helpers > 0) {
    closer = worker_.running_;
    worker_.suspend();
  }
  worker_.running_->home = worker_.level_ = outer_;
  if (outer_ != nullptr && (outer_->has_woken || worker_.is_turn_due())) worker_.control_.raise();
}

void worker::enter_context(task_context context, stake* base, finish_scope* scope) noexcept {
  {
    const auto guard = lock_own();
    context_ = context;
    base_ = base;
  }
  finish = scope;
  takes_asyncs = scope != nullptr && scope->takes_asyncs();
  if (context.its_job == nullptr) return;
  // A sleeper's request may have been dropped in another context, or made before this thread took its seat.
  if (core_->sleepers.anyone_sleeps()) control_.raise(sleeper_asks);
  raise_if_needed();
}

void worker::attend() noexcept {
  yield_to_woken();
  serve();
}

void worker::throw_if_cancelled() const {
  if (must_stop()) throw cancelled();
}

fiber* worker::take_woken() noexcept {
  if (!level_->has_woken) return nullptr;
  const std::lock_guard guard(lock_);
  fiber& first = level_->woken.front();
  level_->woken.pop_front();
  if (level_->woken.empty()) level_->has_woken = false;
  return &first;
}

void worker::take_label(label_id name) noexcept {
  change_label(name);
  observed_->show(name);
}

template <class Switch>
void worker::leave_fiber(Switch switch_away) noexcept {
  fiber& self = *running_;
  self.family = context_.its_job != nullptr ? context_.its_job->root : nullptr;
  const std::uintptr_t stack_limit = control_.stack_limit();
  const float_mode mode = float_mode::current();
  const exception_state exceptions = std::exchange(*exceptions_, {});
  strand* timed = recorded();
  const label_id label = observed_->label;
  void* const strands = host;
  const coro_state frames = std::exchange(coroutines, {});
  const off_the_clock paused(timed);
  const context_scope restore(*this, {});
  observed_->set_running(nullptr);
  switch_away(self.saved);
  host = strands;
  coroutines = frames;
  observed_->set_running(timed);
  take_label(label);
  running_ = &self;
  control_.set_stack_limit(stack_limit);
  mode.apply();
  *exceptions_ = exceptions;
}

void worker::resume(fiber& next) noexcept {
  leave_fiber([&](execution_context& from) { from.switch_to(next.saved); });
}

void worker::yield_to_woken() noexcept {
  if (is_turn_due()) take_turns();
  fiber* woken = take_woken();
  if (woken == nullptr) return;
  promote_all();
  level_->yielded.push_front(*running_);
  if (woken->family != context_.its_job->root) request_slice();
  resume(*woken);
}

void worker::yield_to(loose_task& bundle, finish_scope& scope) noexcept {
  level_->yielded.push_front(*running_);
  // A helper that produces asyncs in its turn has twice the cap, so helpers cannot nest deeply.
  start_helper({&bundle, {}, &scope}, 2 * running_->least_async_cap);
}

void worker::suspend(event_kind why) noexcept {
  const off_the_clock paused(recorded());
  const std::int64_t began = timeline::any() && context_.its_job != nullptr ? timeline::now() : 0;
  if (context_.its_job != nullptr) promote_all();
  const choice next = choose(true);
  if (next.runnable == nullptr) {
    start_helper(next.fresh, fiber::first_async_cap);
  } else if (next.runnable != running_) {
    resume(*next.runnable);
  }
  if (began != 0) observed_->report(why, began);
}

void worker::start_helper(const taken_task& first, std::size_t async_cap) noexcept {
  stack& own = stacks_.take();
  leave_fiber([&](execution_context& from) {
    own.launch(from, [&]() -> execution_context& { return help(own, first, async_cap); });
  });
}

execution_context& worker::help(stack& own, taken_task next, std::size_t async_cap) noexcept {
  fiber self(*this, level_);
  self.async_cap = self.least_async_cap = async_cap;
  running_ = &self;
  control_.set_stack_limit(own.limit());
  ++level_->helpers;
  for (;;) {
    run_taken(next);
    if (level_->helpers == 1 && level_->closer != nullptr) std::exchange(level_->closer, nullptr)->wake();
    const choice chosen = choose(false);
    if (chosen.runnable != nullptr) {
      --level_->helpers;
      give_stack(own);
      return chosen.runnable->saved;
    }
    next = chosen.fresh;
    self.async_cap = self.least_async_cap = fiber::first_async_cap;
  }
}

void worker::run_taken(const taken_task& taken) noexcept {
  const task_kind kind = taken.entry->type->kind;
  const job* its_job = kind == task_kind::loose ? taken.finish->shared.get().context.its_job : taken.context.its_job;
  its_job->mode.apply();
  take_label(kind == task_kind::loose ? taken.finish->shared.get().label : branch_outcome::of(*taken.entry).label);
  std::optional<level> confined;
  if (its_job->isolated && its_job != level_->bound) confined.emplace(*this, its_job);
  kind == task_kind::loose ? run_bundle(taken) : run_branch(taken);
}

void worker::run_branch(const taken_task& taken) noexcept {
  branch_outcome& outcome = branch_outcome::of(*taken.entry);
  const region shield(taken.context.scopes, outcome.shielded, true);
  std::optional<context_scope> inside;
  inside.emplace(*this, task_context{taken.context.its_job, outcome.shielded ? &shield : shield.parent}, taken.finish);
  outcome.error.construct_from([&]() -> std::exception_ptr {
    try {
      throw_if_cancelled();
      taken.entry->type->run(*taken.entry, true);
      return nullptr;
    } catch (...) {
      return std::current_exception();
    }
  });

  // The join must not wait for the asyncs that the branch has left, so they go on under a vertex of their finish.
  stake& share = inside->share;
  auto guard = lock_own();
  if (newest() == nullptr && share.vertex.finish == nullptr) {
    guard.unlock();
    inside.reset();
    return outcome.ended.set();
  }
  shared_finish& shared = taken.finish->shared.get();
  if (share.vertex.finish == nullptr) share.vertex = place::enter(shared.counter, env);
  context_ = share.context = shared.context;
  guard.unlock();
  outcome.ended.set();
  raise_if_needed();
  taken.finish->drain_all(*this, share);
  const place vertex = share.vertex;
  inside.reset();
  taken.finish->release(vertex);
}

void worker::run_bundle(const taken_task& taken) noexcept {
  finish_scope& scope = *taken.finish;
  place vertex = static_cast<loose_task*>(taken.entry)->ticket;
  {
    context_scope inside(*this, scope.shared.get().context, &scope);
    inside.share.vertex = vertex;
    set_top(taken.entry);
    scope.drain_all(*this, inside.share);
    vertex = inside.share.vertex;
  }
  scope.release(vertex);
}

void worker::reserve_stack() { stacks_.reserve(core_->stacks); }

bool worker::try_reserve_stack() noexcept { return stacks_.try_reserve(core_->stacks); }

stack& worker::take_stack() {
  reserve_stack();
  return stacks_.take();
}

void worker::give_stack(stack& idle) noexcept { stacks_.give(idle, core_->stacks); }

std::uintptr_t worker::exchange_stack_limit(std::uintptr_t lowest) noexcept {
  const std::uintptr_t previous = control_.stack_limit();
  control_.set_stack_limit(lowest);
  return previous;
}

void worker::hop(action body, float_mode mode) {
  stack& fresh = take_stack();
  const std::uintptr_t stack_limit = exchange_stack_limit(fresh.limit());
  execution_context caller;
  std::exception_ptr error;
  float_mode final_mode;
  fresh.launch(caller, [&]() -> execution_context& {
    mode.apply();
    try {
      body();
    } catch (...) {
      error = std::current_exception();
    }
    final_mode = float_mode::current();
    return caller;
  });
  if (final_mode != mode) final_mode.apply();
  control_.set_stack_limit(stack_limit);
  give_stack(fresh);
  if (error) std::rethrow_exception(error);
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
