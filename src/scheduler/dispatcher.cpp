#include "fiber/wait_note.hpp"
#include "scheduler/promoter.hpp"
#include "scheduler/scheduler_state.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

bool fiber::wake() noexcept {
  worker& target = owner;                           // The fiber may be gone once its thread has it.
  is_woken.store(true, std::memory_order_relaxed);  // Needs no pair: only a debugger reads it.
  const auto list = reinterpret_cast<std::uintptr_t>(home);
  const bool is_idle =
      target.inlet.try_claim([list](std::uintptr_t key) { return (key & ~worker::takes_tasks) == list; });
  if (is_idle) {
    target.inlet.fill({this});
  } else {
    home->add_woken(*this);
    target.queue.limit.raise();
  }
  target.sleeper.unpark();
  return is_idle;
}

void latch::set() noexcept {
  sanitizer::release(this);
  void* waiter = state_.exchange(this);
  assert(waiter != this);
  if (waiter == nullptr) return;
  sanitizer::acquire(waiter);
  static_cast<fiber*>(waiter)->wake();
}

void latch::wait() noexcept {
  dispatcher& fibers = worker::here().fibers;
  void* unset = nullptr;
  if (state_ == unset && state_.compare_exchange_strong(unset, &fibers.running())) fibers.suspend(wait_kind::join);
  assert(state_ == this);
  sanitizer::acquire(this);
}

/// All that a fiber has of its thread. This takes it away, and gives it back when the fiber runs again.
class dispatcher::fiber_locals {
 public:
  explicit fiber_locals(dispatcher& fibers) noexcept : fibers_(fibers) {
    fibers.self_.exceptions->assign({});
    fibers.self_.observed->set_task(nullptr);
  }
  fiber_locals(const fiber_locals&) = delete;
  fiber_locals& operator=(const fiber_locals&) = delete;

  ~fiber_locals() {
    fibers_.running_ = own_;
    fibers_.loan_ = loan_;
    fibers_.self_.locals = front_ends_;
    fibers_.self_.queue.limit.exchange_threshold(stack_limit_);
    mode_.apply();
    task_.restore();
  }

 private:
  dispatcher& fibers_;
  const context_scope no_context_{fibers_.self_, {}};
  fiber* const own_ = fibers_.running_;
  loan* const loan_ = fibers_.loan_;
  const front_end_locals front_ends_ = fibers_.self_.locals;
  const std::uintptr_t stack_limit_ = fibers_.self_.queue.limit.threshold();
  const float_mode mode_ = float_mode::current();
  const task_locals task_{fibers_.self_};
};

void dispatcher::yield() noexcept {
  if (!confinement_->turns.is_due() && !self_.is_alerted) return;
  running_->note_job(self_.context.its_job);
  const choice next = confinement_->turns.at_fork(*running_);
  if (next.runnable == running_) return;
  promote_all();
  const wait_note note(wait_note::reason::turn, nullptr, running_->is_woken);
  switch_to(next);
}

void dispatcher::give_way() noexcept {
  const unobserved paused(observed());
  promote_all();
  return_loan(true);
  fiber& own = *running_;
  own.note_job(self_.context.its_job);
  own.awaits = wait_kind::join;  // So what it has forked counts as new work.
  const choice next = confinement_->turns.at_yield(own);
  const wait_note note(wait_note::reason::turn, nullptr, own.is_woken);
  if (next.runnable != &own) switch_to(next);
  own.awaits.reset();
}

void dispatcher::suspend(wait_kind why, const void* object) noexcept {
  const unobserved paused(observed());
  const job* its_job = self_.context.its_job;
  const time_point began = observed_thread::is_traced() && its_job != nullptr ? time_point::clock::now() : time_point{};
  if (its_job != nullptr) promote_all();
  return_loan(true);
  fiber& own = *running_;
  own.note_job(its_job);
  own.awaits = why;
  confinement_->waiting.begin(why);
  if (why == wait_kind::lock) own.is_exempt = false;
  const wait_note note(its_job != nullptr ? static_cast<wait_note::reason>(why) : wait_note::reason::idle, object,
                       own.is_woken);
  if (const choice next = confinement_->turns.at_stop(own); next.runnable != &own) switch_to(next);
  confinement_->waiting.end(why);
  own.awaits.reset();
  own.is_woken.store(false, std::memory_order_relaxed);
  if (began == time_point{}) return;
  self_.observed->report(why == wait_kind::join ? event_kind::join : event_kind::wait,
                         std::chrono::nanoseconds(began.time_since_epoch()).count());
}

bool dispatcher::lend(const taken_task& bundle, const front_end_locals& initial) noexcept {
  loan lent{*running_};
  running_->note_job(self_.context.its_job);
  const wait_note note(wait_note::reason::turn, nullptr, running_->is_woken);
  switch_to({nullptr, bundle}, initial, &lent);
  return !lent.has_waited;
}

void dispatcher::return_loan(bool is_waiting) noexcept {
  if (loan_ == nullptr) return;
  loan_->has_waited = is_waiting;
  fiber& lender = std::exchange(loan_, nullptr)->lender;
  lender.home->current().interrupt(lender);
}

void dispatcher::switch_to(const choice& next, const front_end_locals& initial, loan* lent) noexcept {
  assert(self_.newest() == nullptr && (next.runnable != nullptr) != static_cast<bool>(next.fresh));
  assert(next.runnable == nullptr || next.runnable->home == &confinement_->turns.ready);
  execution_context& from = running_->saved;
  const unobserved paused(observed());
  const fiber_locals saved(*this);
  if (next.runnable != nullptr) return from.switch_to(next.runnable->saved);
  self_.locals = initial;
  loan_ = lent;
  stack& own = self_.stacks.take();
  own.link_to(confinement_->maker.saved);
  own.launch(from, [&]() -> execution_context& { return help(own, next); });
}

// A helper runs tasks for as long as the policy picks tasks, and ends when it picks a fiber.
execution_context& dispatcher::help(stack& own, choice next) noexcept {
  confinement& here = *confinement_;
  fiber helper(self_, &here.turns.ready);
  running_ = &helper;
  self_.queue.limit.exchange_threshold(own.limit());
  for (++here.helpers; next.runnable == nullptr;) {
    helper.turns_ended = 0;
    helper.is_overdue = next.is_overdue;
    helper.is_exempt = next.is_exempt;
    run(next.fresh);
    self_.scheduler->indices.give_back(helper.index);
    self_.locals = {};
    return_loan(false);
    // After the last task of a confinement that is closing, its job may be gone, so the policy must not be asked.
    next = here.helpers == 1 && here.is_closing ? choice{&here.maker} : here.turns.at_stop(helper);
  }
  assert(confinement_ == &here && here.helpers > 0);
  --here.helpers;
  self_.stacks.give(own);
  return next.runnable->saved;
}

void dispatcher::run(const taken_task& taken) noexcept {
  worker_indices& indices = self_.scheduler->indices;
  if (taken.entry->type->kind == task_kind::job) {
    indices.return_ticket(self_.held);
    return taken.entry->type->run(*taken.entry, true);
  }
  const bool is_bundle = taken.entry->type->kind == task_kind::loose;
  const job& its_job = is_bundle ? taken.finish->shared.get().own.its_job() : *taken.context.its_job;
  assert(its_job.is_within(confinement_->turns.bound) && &its_job.runs_on == self_.scheduler);
  indices.begin_task(self_, its_job);
  const bool needs_ticket = worker_indices::needs_ticket(self_, its_job);
  needs_ticket ? void(++self_.held.tasks) : indices.return_ticket(self_.held);
  its_job.mode.apply();
  change_label(is_bundle ? taken.finish->shared.get().label : branch_outcome::of(*taken.entry).label);
  std::optional<confinement> confined;
  if (its_job.isolated && &its_job != confinement_->turns.bound) confined.emplace(self_, &its_job);
  is_bundle ? run_bundle(taken) : run_branch(taken);
  if (needs_ticket) --self_.held.tasks;
  indices.return_ticket(self_.held);
}

void dispatcher::run_branch(const taken_task& taken) noexcept {
  branch_outcome& outcome = branch_outcome::of(*taken.entry);
  const cancel_scope shield(taken.context.scopes, outcome.shielded);
  std::optional<context_scope> inside;
  inside.emplace(self_, task_context{taken.context.its_job, outcome.shielded ? &shield : taken.context.scopes},
                 taken.finish);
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
  task_scope& tasks = inside->tasks;
  auto guard = self_.queue.lock_as_owner();
  if (self_.newest() == nullptr && tasks.vertex.finish == nullptr) {
    guard.unlock();
    inside.reset();
    return outcome.ended.set();
  }
  shared_finish& shared = taken.finish->shared.get();
  if (tasks.vertex.finish == nullptr) tasks.vertex = place::enter(shared.counter, self_.env);
  self_.context = tasks.context = shared.context;
  guard.unlock();
  cancel_scope::join_audience(shared.context.scopes, self_.slot());
  outcome.ended.set();
  self_.raise_if_needed();
  taken.finish->drain_all();
  const place vertex = tasks.vertex;
  inside.reset();
  taken.finish->release(vertex);
}

void dispatcher::run_bundle(const taken_task& taken) noexcept {
  place vertex = static_cast<loose_task*>(taken.entry)->vertex;
  {
    context_scope inside(self_, taken.finish->shared.get().context, taken.finish);
    inside.tasks.vertex = vertex;
    self_.set_top(taken.entry);
    taken.finish->drain_all();
    vertex = inside.tasks.vertex;
  }
  taken.finish->release(vertex);
}

void dispatcher::call_on_new_stack(action body, float_mode mode) {
  stack& fresh = take_stack();
  const scope_guard spent([&] { give_stack(fresh); });
  call_on(fresh, body, mode);
}

void dispatcher::call_on(stack& other, action body, float_mode mode) {
  const std::uintptr_t stack_limit = exchange_stack_limit(other.limit());
  execution_context caller;
  other.link_to(caller);
  std::exception_ptr error;
  float_mode final_mode;
  other.launch(caller, [&]() -> execution_context& {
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
  exchange_stack_limit(stack_limit);
  if (error) std::rethrow_exception(error);
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
