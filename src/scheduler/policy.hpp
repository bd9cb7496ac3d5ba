// What a thread runs next. docs/reference/scheduling.md states the policy, and says why nothing starves under it.
//
// Within a *turn* a thread works depth first. Turns are timed only while something else is waiting for the thread, and
// at the end of one the oldest waiter goes first. *New work* means tasks that no runnable fiber will come back to: jobs
// that have not started, and the tasks of fibers that wait. All new work together counts as one member of the rotation.
// Each priority has a rotation of its own, and while a scheduler has jobs of several, all turns are timed.
//
// Invariant: while the rotation or the scheduler's inbox holds anything that this thread could run, the turn is being
// timed or the worker has been alerted. `overdue_` counts the fibers that have `is_overdue`.
#pragma once

#include "platform/timer.hpp"
#include "scheduler/precedence.hpp"
#include "scheduler/ready_list.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

/// A fiber to resume, or else a task to start and the marks that its fiber gets.
struct choice {
  fiber* runnable = nullptr;
  taken_task fresh{};
  bool is_overdue = false;
  bool is_exempt = false;
};

/// Finds a task when the thread has nothing to run, and sleeps until there is one. It also returns for a woken fiber.
/// `current` either is waiting, or has ended its task and can run another.
choice search_for_work(worker& self, const fiber& current) noexcept;

class policy final : timer {
 public:
  static constexpr std::chrono::milliseconds turn_length{2};

  policy(worker& self, const job* its_bound) noexcept : bound(its_bound), self_(self) {}
  ~policy() override {
    if (is_timing_) clear();
  }

  /// The job that the thread is confined to, or null if it is free.
  const job* const bound;
  ready_list ready{bound != nullptr};

  /// Whether the running fiber should call at_fork().
  bool is_due() const noexcept { return ready.has_woken() || turn_is_over_; }

  /// For a fiber that could go on. The result may be that fiber, and if not, it has been set aside.
  choice at_fork(fiber& running) noexcept;

  /// The same, for one that is to go behind all the others.
  choice at_yield(fiber& running) noexcept;

  /// For a fiber that cannot; see search_for_work.
  choice at_stop(fiber& current) noexcept;

  /// Has the turn timed, which does instead of an alert. False if there is no thread for the timer.
  bool time_turn() noexcept;

  /// Whether it has ever used up one of the worker's alerts, which may have been meant for an outer policy.
  bool took_alert() const noexcept { return took_alert_; }

 private:
  void expire() noexcept override;
  bool end_turn(fiber& current, bool can_go_on) noexcept;
  bool sees_priorities() const noexcept;
  choice pick(bool needs_stack, bool is_new_turn) noexcept;
  choice pick_in_lane(bool needs_stack) noexcept;
  bool may_start_task(bool needs_stack) noexcept;
  taken_task seek(bool needs_stack, bool may_steal, bool is_thorough) noexcept;
  choice admit_new_work(bool needs_stack) noexcept;
  void time_turn_if_needed(const choice& chosen, bool is_new_turn) noexcept;

  worker& self_;
  std::atomic<bool> turn_is_over_{false};
  bool is_timing_ = false;
  bool took_alert_ = false;
  bool ran_woken_ = false;    // Whether the last choice was a woken fiber.
  bool inbox_first_ = false;  // Starts from the oldest end alternate between the inbox and the worker's own queue.
  precedence precedence_;
  std::size_t yields_ = 0;  // Since one of them last opened new work.
  std::size_t overdue_ = 0;
  std::size_t own_wait_ = 0;  // How many turns must end before the own queue is next taken from its oldest end.
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
