#include "scheduler/scheduler_state.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

bool is_new_work(const task_scope& scope) noexcept { return scope.owner == nullptr || scope.owner->awaits; }

}  // namespace

void policy::expire() noexcept {
  attention& limit = self_.queue.limit;  // This object may be gone once the flag is set.
  turn_is_over_ = true;
  limit.raise();
}

choice policy::at_fork(fiber& running) noexcept {
  const bool is_new_turn = end_turn(running, true);
  is_new_turn&& running.is_long() ? ready.retire(running) : ready.interrupt(running);
  const choice chosen = pick(true);
  time_turn_if_needed(chosen, is_new_turn);
  return chosen;
}

choice policy::at_stop(fiber& current) noexcept {
  const bool is_new_turn = end_turn(current, false);
  if (!current.awaits && std::exchange(current.is_overdue, false)) {
    assert(overdue_ > 0);
    --overdue_;
    own_wait_ = 0;
    oldest_is_due_ = closed_for_ == 0;  // So a line of short tasks is served in order for the rest of the turn.
  }
  choice chosen = pick(current.awaits.has_value());
  if (chosen.runnable == nullptr && !chosen.fresh) {
    chosen = search_for_work(self_, current);
    ran_woken_ = chosen.runnable != nullptr;
    if (turn_is_over_) turn_is_over_ = is_timing_ = false;  // It ended while the thread was idle.
  }
  time_turn_if_needed(chosen, is_new_turn);
  return chosen;
}

// False, with nothing changed, if the turn is not over yet.
bool policy::end_turn(fiber& current, bool can_go_on) noexcept {
  if (!turn_is_over_) return false;
  assert(is_timing_);
  turn_is_over_ = is_timing_ = false;
  const bool was_new = !current.is_long();
  if (was_new) ++current.turns_ended;
  // A task may have begun just before the turn ended, so it keeps the thread until it has had a whole one.
  const bool keeps_thread = can_go_on && !current.is_long();
  if (!keeps_thread) ready.rotate(!can_go_on && ran_woken_);
  if (closed_for_ > 0) {
    --closed_for_;
  } else if (was_new && !oldest_is_due_) {
    closed_for_ = ready.size() + (keeps_thread ? 1 : 0);  // New work has had its turn, and now waits for the others.
  }
  if (own_wait_ > 0) --own_wait_;
  oldest_is_due_ = closed_for_ == 0;
  return true;
}

// Returns neither a fiber nor a task if no fiber is ready and no task is overdue.
choice policy::pick(bool needs_stack) noexcept {
  fiber* woken = ready.take_woken();
  ran_woken_ = woken != nullptr;
  if (woken != nullptr) return {woken};
  const choice admitted = admit_new_work(needs_stack);
  return admitted.fresh ? admitted : choice{ready.take_next()};
}

choice policy::admit_new_work(bool needs_stack) noexcept {
  if (closed_for_ > 0 || ready.owes_turn() || (ready.size() == 0 && !oldest_is_due_)) return {};
  const bool wants_oldest = std::exchange(oldest_is_due_, false);
  scheduler_state& scheduler = *self_.scheduler;
  if (self_.queue.public_size() == 0 && (bound != nullptr || scheduler.inbox.is_empty())) return {};
  if (scheduler.idle.has_idle_worker() || scheduler.threads.has_spare()) return {};
  if (needs_stack && !self_.stacks.try_reserve()) return {};

  choice found{nullptr, {}, wants_oldest};
  const auto select = [&](const task_scope& scope) {
    if (!is_new_work(scope)) return selection::skip;
    // Except when it is overdue, a job's new work does not go ahead of that job's own fiber.
    if (!wants_oldest && scope.its_job().root == ready.next()->root_job) return selection::stop;
    const bool is_held_back = scheduler.backlog.holds_back(scope.its_job());
    if (is_held_back && !scheduler.backlog.times_out(time_point::clock::now())) return selection::stop;
    if (!scheduler.indices.admit(self_, scope.its_job())) return selection::skip;
    found.is_exempt = is_held_back;
    return selection::take;
  };
  const auto from_inbox = [&](task_inbox::rank which) {
    if (!found.fresh && bound == nullptr && scheduler.threads.is_on_duty(self_))
      found.fresh = scheduler.inbox.take(which, bound, select);
  };
  if (wants_oldest) inbox_first_ = !inbox_first_;
  if (wants_oldest && inbox_first_) from_inbox(task_inbox::rank::normal);
  if (!found.fresh && (!wants_oldest || own_wait_ == 0)) {
    found.fresh = self_.queue.take(wants_oldest ? list_end::oldest : list_end::newest, bound, select);
    // In a recursion each such start leaves a path of fibers waiting, so they come ever more rarely until they end.
    if (found.fresh && wants_oldest) own_wait_ = overdue_ + 1;
  }
  from_inbox(task_inbox::rank::urgent);
  from_inbox(task_inbox::rank::normal);
  if (found.fresh && wants_oldest) ++overdue_;
  return found;
}

// The fibers and tasks of one job are usually best run depth first, and then no timer is needed. They count as waiting
// only if there is some sign of competition: a turn has just ended, there is an alert, or tasks wake one another.
void policy::time_turn_if_needed(const choice& chosen, bool is_new_turn) noexcept {
  const bool is_alerted = self_.is_alerted && self_.is_alerted.exchange(false);
  took_alert_ = took_alert_ || is_alerted;
  if (is_timing_) return;
  const job* winner = chosen.fresh ? chosen.fresh.context.its_job->root : chosen.runnable->root_job;
  const auto competes = [&](const job* root) {
    return root != winner || is_new_turn || is_alerted || self_.fibers.confined().waiting.any_may_wake();
  };
  bool is_needed = ready.has_rotation() || (bound == nullptr && !self_.scheduler->inbox.is_empty()) ||
                   (ready.size() != 0 && competes(ready.next()->root_job));
  self_.queue.take(list_end::newest, bound, [&](const task_scope& scope) {
    if (!is_needed && !is_new_work(scope)) return selection::skip;
    is_needed = is_needed || competes(scope.its_job().root);
    return selection::stop;
  });
  try {
    if (is_needed) set(time_point::clock::now() + turn_length);
    is_timing_ = is_needed;
  } catch (const std::exception&) {  // With no thread for the timer, the turn lasts until the next choice.
  }
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
