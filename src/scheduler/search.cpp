// What a thread does when it has no fiber to run: take a task, steal one, hold back, or sleep.
#include <thread>

#include "scheduler/scheduler_state.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

using clock = time_point::clock;

// From then on a searcher lets other threads have its processor.
constexpr std::chrono::microseconds polite_after{20};

class search {
 public:
  search(worker& self, const fiber& current) noexcept
      : self_(self), needs_stack_(current.awaits.has_value()), is_exempt_(!current.awaits && current.is_exempt) {
    self.stealing.begin(now_);
    self.report(activity::searching);
  }
  search(const search&) = delete;
  search& operator=(const search&) = delete;
  ~search() {
    if (is_spare_) scheduler_.threads.set_engaged(true);
    set_searching(false);
    self_.stealing.end();
    self_.report(activity::running);
  }

  choice run() noexcept {
    for (time_point start = now_;; now_ = clock::now()) {
      if (fiber* woken = here_.turns.ready.take_woken()) return {woken};
      const bool is_off_duty = is_free() && !scheduler_.threads.is_on_duty(self_) && self_.queue.public_size() == 0;
      const bool has_stack = is_off_duty || !needs_stack_ || self_.stacks.try_reserve();
      const bool defers = defers_to_spare();
      has_refused_ = false;
      if (const taken_task found = has_stack && !is_off_duty ? find_task(defers) : taken_task{})
        return {nullptr, found, false, is_exempt_};

      if (is_free() && !has_unfinished_fibers() && !std::exchange(is_spare_, true))
        scheduler_.threads.set_engaged(false);
      if (is_off_duty) {
        set_searching(false);
        scheduler_.threads.rest(self_, !has_unfinished_fibers());
        start = clock::now();
      } else if (has_refused_ && scheduler_.backlog.times_out(now_)) {
        is_exempt_ = true;
      } else if (has_refused_ || (!has_stack && sees_work())) {
        hold_back();
      } else if (!has_stack ||
                 std::chrono::duration_cast<std::chrono::microseconds>(now_ - start) >= scheduler_.settings.spin) {
        sees_work() ? scheduler_.idle.wake_free_worker() : sleep();
        start = clock::now();
      } else {
        now_ - start < polite_after ? relax() : std::this_thread::yield();
      }
    }
  }

 private:
  bool is_free() const noexcept { return bound_ == nullptr; }
  bool has_unfinished_fibers() const noexcept { return here_.helpers > (needs_stack_ ? 0U : 1U); }

  /// Fibers cannot change threads, and a task that is started here might not fork for a long time. So a thread leaves
  /// new jobs to a spare thread while it has any fiber to come back to, and all tasks while one could wake at any time.
  bool defers_to_spare() const noexcept {
    const bool has_cause =
        here_.waiting.any_may_wake() || (is_free() && has_unfinished_fibers() && !scheduler_.inbox.is_empty());
    return has_cause && scheduler_.threads.has_spare() && !scheduler_.backlog.is_full();
  }

  taken_task find_task(bool defers) noexcept {
    const auto take_any = [](const task_scope&) { return selection::take; };
    if (const taken_task mail = self_.mailbox.take(task_inbox::rank::normal, bound_, take_any)) return mail;
    if (defers) {
      set_searching(false);
      if (self_.queue.public_size() != 0 || !scheduler_.inbox.is_empty()) scheduler_.idle.wake_free_worker();
      return {};
    }
    const wait_backlog& backlog = scheduler_.backlog;
    const auto select = [&](const task_scope& scope) {
      if (is_exempt_ || !backlog.holds_back(scope.its_job())) return selection::take;
      has_refused_ = true;
      return selection::stop;
    };
    // These tasks may be what some waiter needs, so they start until the backlog is at twice its bound.
    const auto select_needed = [&](const task_scope& scope) {
      if (scope.owner != nullptr && scope.owner->awaits == wait_kind::lock) return selection::skip;
      is_exempt_ = is_exempt_ || (backlog.holds_back(scope.its_job()) && !backlog.is_full(2));
      return select(scope);
    };
    if (here_.waiting.has_pass() || is_exempt_) {
      if (const taken_task needed = self_.queue.take(list_end::newest, bound_, select_needed)) {
        here_.waiting.use_pass();
        return needed;
      }
    }
    taken_task found = self_.queue.take(list_end::newest, bound_, select);
    if (!found && is_free()) found = scheduler_.inbox.take(task_inbox::rank::urgent, bound_, select_needed);
    if (!found && is_free()) found = scheduler_.inbox.take(task_inbox::rank::normal, bound_, select);
    if (found) return found;
    // A searcher that is holding back would keep others asleep, and would wake one each time that it stopped.
    if (!backlog.is_full()) set_searching(true);
    return self_.stealing.steal(self_, select, now_);
  }

  void set_searching(bool searching) noexcept {
    if (!is_free() || searching == std::exchange(is_searching_, searching)) return;
    if (searching) return scheduler_.idle.begin_search();
    scheduler_.idle.end_search();
    // Whoever queued these jobs was counting on an idle worker.
    if (!scheduler_.inbox.is_empty() && !scheduler_.idle.has_idle_worker()) scheduler_.alert_threads();
  }

  /// Leaves alone the work that it can see, and looks again after a turn.
  void hold_back() noexcept {
    set_searching(false);
    self_.report(activity::sleeping);
    self_.sleeper.park(now_ + policy::turn_length);
    self_.report(activity::searching);
  }

  bool sees_work() const noexcept {
    bool found = (is_free() && !scheduler_.inbox.is_empty()) || self_.mailbox.has_task_within(bound_);
    scheduler_.workers.for_each([&](worker& each) { found = found || each.queue.has_work(bound_); });
    return found;
  }

  void sleep() noexcept {
    set_searching(true);
    const auto last_look = [this] {
      attention::alert_owners(scheduler_.has_heavy_fence, [this](auto alert) {
        scheduler_.workers.for_each([&](worker& each) { &each != &self_ ? alert(each.queue.limit) : void(); });
      });
      if (sees_work()) return true;
      self_.counts.sleeps.add();
      self_.report(activity::sleeping);
      return false;
    };
    scheduler_.idle.sleep(self_.sleeper, bound_, has_unfinished_fibers(), last_look,
                          [this] { return here_.turns.ready.has_woken() || self_.mailbox.has_task_within(bound_); });
    self_.report(activity::searching);
    self_.stealing.note_cpu();
  }

  worker& self_;
  scheduler_state& scheduler_ = *self_.scheduler;
  confinement& here_ = self_.fibers.confined();
  const job* const bound_ = here_.turns.bound;
  const bool needs_stack_;
  time_point now_ = clock::now();
  bool is_exempt_;
  bool is_searching_ = false;
  bool is_spare_ = false;
  bool has_refused_ = false;  // Whether the last look passed over a task because of the backlog.
};

}  // namespace

choice search_for_work(worker& self, const fiber& current) noexcept { return search(self, current).run(); }

}  // namespace detail
}  // namespace v1
}  // namespace spdag
