// The operations of front_end.hpp that only pass a call on to a part of the calling thread's worker.
#include "scheduler/promoter.hpp"
#include "scheduler/scheduler_state.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

const scheduler_traits& traits_of(const scheduler_state& scheduler) noexcept { return scheduler; }

const observed_thread* outermost_caller() noexcept {
  const worker* caller = current_job().root->caller;
  return caller != nullptr ? caller->observed : nullptr;
}

void serve() noexcept {
  worker& self = worker::here();
  self.queue.serve(promoter(self), self.scheduler->idle);
  self.raise_if_needed();
}

void yield() noexcept { worker::here().fibers.yield(); }

void give_way() noexcept { worker::here().fibers.give_way(); }

bool is_cancelled(cancel_scope::purpose why) noexcept {
  const worker& self = worker::here();
  if (self.context.scopes == nullptr || (why != cancel_scope::poll && self.exceptions->in_flight() != 0)) return false;
  return cancel_scope::is_cancelled(self.context.scopes, why);
}

void push_slowly(task& entry) noexcept {
  worker::here().queue.push(entry);
  serve();
}

bool pop_slowly(const task& entry) noexcept {
  // Only the owner changes the top, so a child learns without the lock that its parent has been promoted.
  if (this_worker().newest() != &entry) return false;
  const bool found = worker::here().queue.pop_if([&](const task* top) { return top == &entry; }) != nullptr;
  if (is_raised()) serve();
  return found;
}

bool take_back(branch_task& pushed) noexcept { return worker::here().queue.take_back(pushed); }

std::exception_ptr await_thief(branch_task& stolen) noexcept {
  branch_outcome& outcome = branch_outcome::of(stolen);
  if (worker::here().exceptions->in_flight() == 0) cancel_scope::lift(outcome.shielded);
  outcome.ended.wait();
  const scope_guard cleanup([&] { outcome.error.destroy(); });
  return std::move(outcome.error.get());
}

bool deal(branch_task& given, unsigned ways) noexcept {
  return worker::here().dealing.deal(worker::here(), given, ways);
}

bool has_ended(branch_task& given) noexcept { return branch_outcome::of(given).ended.is_set(); }

std::exception_ptr await_dealt(branch_task& given) noexcept {
  if (!has_ended(given)) spin_until([&] { return has_ended(given); }, worker::here().dealing.patience());
  return await_thief(given);
}

void promote_all() noexcept {
  worker& self = worker::here();
  if (self.is_raised()) serve();
  self.queue.promote_all(promoter(self));
}

void count_steal(track_id victim) noexcept {
  worker::here().counts.steals.add();
  worker::here().observed->report(event_kind::steal, victim);
}

void count_seizure() noexcept { worker::here().counts.seizures.add(); }

void count_nodes_made_outside(scheduler_state& scheduler, std::uint64_t count) noexcept {
  if (count != 0) scheduler.nodes_made_outside += count;
}

void run_cancel_scope(const cancel_flag& flag, function_ref<void(const cancel_scope&)> body) {
  worker& self = worker::here();
  promote_all();
  const cancel_scope scope(self.context.scopes, flag);
  const context_scope inside(self, {self.context.its_job, &scope});
  body(scope);
}

void enter_detached_slowly(bool has_submitted) noexcept {
  worker& self = worker::here();
  self.queue.lock_as_owner();  // Seized entries are known by their addresses, so they go before the marker is pushed.
  policy& turns = self.fibers.confined().turns;
  if (!has_submitted || turns.bound != nullptr || !self.is_alerted || !turns.time_turn()) return;
  self.is_alerted = false;
  for (const priority level : {priority::normal, priority::high}) {
    if (level > turns.ready.level() && !self.scheduler->inbox.of(level).is_empty()) self.alert();
  }
}

void leave_detached_slowly() noexcept { worker::here().raise_if_needed(); }

unsigned worker_number() noexcept {
  const worker& self = worker::here();
  return &self == current_job().entry->caller ? 0 : (self.thread_index + 1) % self.scheduler->settings.workers;
}

bool is_worker_number(unsigned number) {
  if (const worker* found = running_scheduler()->threads.find_worker(current_job(), number))
    return found == &worker::here();
  throw std::invalid_argument("spdag: there is no worker " + std::to_string(number) + " to resume on");
}

void change_label(label_id name) noexcept {
  worker* self = worker::current();
  observed_thread& thread = self != nullptr ? *self->observed : observed_thread::current();
  if (SPDAG_LIKELY(thread.label == name)) return;
  // Promotion gives a task the label of the moment, so nothing that was forked under the old one may stay private.
  if (self != nullptr && self->newest() != nullptr) promote_all();
  thread.label = name;
  thread.report(self != nullptr || name != no_label ? activity::running : activity::away);
}

void for_each_activity(function_ref<void(track_id, activity)> note) {
  running_scheduler()->workers.for_each([&](const worker& each) { note(each.track, each.doing); });
}

void call_with_stack(action body) {
  worker& self = worker::here();
  const bool is_low = stack_address() < self.queue.limit.threshold();
  is_low ? self.fibers.call_on_new_stack(body) : body();
}

stack& take_stack() {
  worker::here().stacks.reserve();
  return worker::here().stacks.take();
}

void give_stack(stack& idle) noexcept { worker::here().stacks.give(idle); }

std::uintptr_t exchange_stack_limit(std::uintptr_t lowest) noexcept {
  return worker::here().queue.limit.exchange_threshold(lowest);
}

void set_observed(observed_task* running) noexcept {
  worker::here().observed->set_task(running);
  if (running != nullptr) worker::here().queue.limit.raise();
}

void task_locals::restore() const noexcept {
  worker::here().exceptions->assign(exceptions_);
  set_observed(observed_);
  change_label(label_);
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
