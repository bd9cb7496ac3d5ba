#include "scheduler/scheduler_state.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

bool is_new_work(const task_scope& scope) noexcept { return scope.owner == nullptr || scope.owner->awaits; }

/// Picks the tasks of one priority. It gives up among many of another, since a look must not cost more as they pile up.
struct level_filter {
  selection operator()(const task_scope& scope) noexcept {
    if (scope.its_job().level == wanted) return selection::take;
    return --patience > 0 ? selection::skip : selection::stop;
  }

  priority wanted;
  std::size_t patience = 16;
};

}  // namespace

void policy::expire() noexcept {
  attention& limit = self_.queue.limit;  // This object may be gone once the flag is set.
  turn_is_over_ = true;
  limit.raise();
}

choice policy::at_fork(fiber& running) noexcept {
  const bool is_new_turn = end_turn(running, true);
  lane& own = ready.current();
  is_new_turn&& running.is_long() ? own.retire(running) : own.interrupt(running);
  const choice chosen = pick(true, is_new_turn);
  time_turn_if_needed(chosen, is_new_turn);
  return chosen;
}

choice policy::at_yield(fiber& running) noexcept {
  const bool is_new_turn = end_turn(running, true);
  lane& own = ready.current();
  own.rotate(false);
  own.retire(running);
  // New work gets one start in each round of yields. With more, tasks that all yield would all be begun at once.
  const bool opens = ++yields_ >= own.size();
  if (opens) {
    yields_ = own_wait_ = 0;
    own.oldest_is_due = true;
  }
  const std::size_t closed_for = std::exchange(own.closed_for, opens ? 0 : 1);
  const choice chosen = pick(true, is_new_turn);
  own.closed_for = closed_for;
  time_turn_if_needed(chosen, is_new_turn);
  return chosen;
}

choice policy::at_stop(fiber& current) noexcept {
  const bool is_new_turn = end_turn(current, false);
  if (!current.awaits && std::exchange(current.is_overdue, false)) {
    assert(overdue_ > 0);
    --overdue_;
    lane& own = ready.current();
    own_wait_ = 0;
    own.oldest_is_due = own.closed_for == 0;  // So a line of short tasks is served in order for the rest of the turn.
  }
  choice chosen = pick(current.awaits.has_value(), is_new_turn);
  if (chosen.runnable == nullptr && !chosen.fresh) {
    precedence_.end_favour();
    chosen = search_for_work(self_, current);
    ready.change_lane(chosen.fresh ? chosen.fresh.context.its_job->level : chosen.runnable->level);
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
  precedence_.end_turn(ready.level());
  ready.sort_woken();
  lane& own = ready.current();
  const bool was_new = !current.is_long();
  if (was_new) ++current.turns_ended;
  // A task may have begun just before the turn ended, so it keeps the thread until it has had a whole one.
  const bool keeps_thread = can_go_on && !current.is_long();
  if (!keeps_thread) own.rotate(!can_go_on && ran_woken_);
  if (own.closed_for > 0) {
    --own.closed_for;
  } else if (was_new && !own.oldest_is_due) {
    own.closed_for = own.size() + (keeps_thread ? 1 : 0);  // New work has had its turn, and now waits for the others.
  }
  if (own_wait_ > 0) --own_wait_;
  own.oldest_is_due = own.closed_for == 0;
  return true;
}

bool policy::sees_priorities() const noexcept {
  return bound == nullptr && self_.scheduler->inbox.has_mixed_priorities();
}

// Returns neither a fiber nor a task if no fiber is ready and no task is overdue or outranks others.
choice policy::pick(bool needs_stack, bool is_new_turn) noexcept {
  ready.sort_woken();
  if (SPDAG_LIKELY(!sees_priorities())) {
    precedence_.end_favour();
    ready.change_lane(priority::normal);
    return pick_in_lane(needs_stack);
  }
  const job_inbox& jobs = self_.scheduler->inbox;
  const priority last = ready.level();
  for (const priority level : precedence_.order()) {
    precedence_.note_offer(level);
    ready.change_lane(level);
    if (const choice chosen = pick_in_lane(needs_stack); chosen.runnable != nullptr || chosen.fresh) return chosen;
    // The lowest priority in use is left to the search, unless it is to go ahead of a higher one.
    const bool is_favoured = precedence_.favours(level);
    const bool is_wanted = level == priority::high     ? jobs.has_high_jobs()
                           : level == priority::normal ? jobs.has_low_jobs() || is_favoured
                                                       : jobs.has_low_jobs() && is_favoured;
    if (const taken_task found =
            is_wanted ? seek(needs_stack, is_new_turn || level == last, is_new_turn || is_favoured) : taken_task{})
      return {nullptr, found};
  }
  return {};
}

choice policy::pick_in_lane(bool needs_stack) noexcept {
  fiber* woken = ready.current().take_woken();
  ran_woken_ = woken != nullptr;
  if (woken != nullptr) return {woken};
  const choice admitted = admit_new_work(needs_stack);
  return admitted.fresh ? admitted : choice{ready.current().take_next()};
}

bool policy::may_start_task(bool needs_stack) noexcept {
  const scheduler_state& scheduler = *self_.scheduler;
  if (scheduler.idle.has_idle_worker() || scheduler.threads.has_spare()) return false;
  return !needs_stack || self_.stacks.try_reserve();
}

// Finds a task for the current lane, which has no fiber to run, so that lower priorities have to wait for it.
taken_task policy::seek(bool needs_stack, bool may_steal, bool is_thorough) noexcept {
  constexpr int victims = 4;
  scheduler_state& scheduler = *self_.scheduler;
  if (!scheduler.threads.is_on_duty(self_) || !may_start_task(needs_stack)) return {};
  level_filter filter{ready.level()};
  if (is_thorough) filter.patience = SIZE_MAX;  // Otherwise a task could lie for ever under those of other priorities.
  const auto select = [&](const task_scope& scope) {
    if (const selection verdict = filter(scope); verdict != selection::take) return verdict;
    if (scheduler.backlog.holds_back(scope.its_job())) return selection::stop;
    return scheduler.indices.admit(self_, scope.its_job()) ? selection::take : selection::skip;
  };
  taken_task found = self_.queue.take(list_end::newest, nullptr, select);
  for (const task_inbox::rank rank : {task_inbox::rank::urgent, task_inbox::rank::normal}) {
    if (!found) found = scheduler.inbox.of(ready.level()).take(rank, nullptr, select);
  }
  if (found || !may_steal) return found;
  const time_point now = time_point::clock::now();
  self_.stealing.begin(now);
  for (int tried = 0; tried < victims && !found; ++tried) {
    filter = {ready.level()};
    found = self_.stealing.steal(self_, select, now);
  }
  self_.stealing.end();
  if (!found) scheduler.indices.return_ticket(self_.held);
  return found;
}

choice policy::admit_new_work(bool needs_stack) noexcept {
  lane& own = ready.current();
  if (own.closed_for > 0 || own.owes_turn() || (own.size() == 0 && !own.oldest_is_due)) return {};
  const bool wants_oldest = std::exchange(own.oldest_is_due, false);
  scheduler_state& scheduler = *self_.scheduler;
  task_inbox& inbox = scheduler.inbox.of(ready.level());
  if (self_.queue.public_size() == 0 && (bound != nullptr || inbox.is_empty())) return {};
  if (!may_start_task(needs_stack)) return {};

  level_filter filter{ready.level()};
  choice found{nullptr, {}, wants_oldest};
  const auto select = [&](const task_scope& scope) {
    if (!is_new_work(scope)) return selection::skip;
    if (const selection verdict = bound == nullptr ? filter(scope) : selection::take; verdict != selection::take)
      return verdict;
    // Except when it is overdue, a job's new work does not go ahead of that job's own fiber.
    if (!wants_oldest && scope.its_job().root == own.next()->root_job) return selection::stop;
    const bool is_held_back = scheduler.backlog.holds_back(scope.its_job());
    if (is_held_back && !scheduler.backlog.times_out(time_point::clock::now())) return selection::stop;
    if (!scheduler.indices.admit(self_, scope.its_job())) return selection::skip;
    found.is_exempt = is_held_back;
    return selection::take;
  };
  const auto from_inbox = [&](task_inbox::rank which) {
    if (!found.fresh && bound == nullptr && scheduler.threads.is_on_duty(self_))
      found.fresh = inbox.take(which, bound, select);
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
  const lane& own = ready.current();
  bool is_needed = own.has_rotation() || sees_priorities() ||
                   (bound == nullptr && !self_.scheduler->inbox.is_empty()) ||
                   (own.size() != 0 && competes(own.next()->root_job));
  self_.queue.take(list_end::newest, bound, [&](const task_scope& scope) {
    if (!is_needed && !is_new_work(scope)) return selection::skip;
    is_needed = is_needed || competes(scope.its_job().root);
    return selection::stop;
  });
  if (is_needed) time_turn();
}

bool policy::time_turn() noexcept {
  try {
    if (!is_timing_) set(time_point::clock::now() + turn_length);
    is_timing_ = true;
  } catch (const std::exception&) {  // With no thread for the timer, the turn lasts until the next choice.
  }
  return is_timing_;
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
