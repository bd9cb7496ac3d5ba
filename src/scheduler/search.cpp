// What a thread does when it has no fiber to run: take a task, steal one, wait to be given one, hold back, or sleep.
//
// A searcher writes to what others read as little as it can. Between its tries it only peeks, ever less often the more
// workers there are, and it counts itself as searching only once somebody may depend on that.
#include "scheduler/scheduler_state.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

using namespace std::chrono_literals;
using clock = time_point::clock;

// A searcher keeps its processor, and stays uncounted, for this long and a little more for each core in use. A loop
// that is repeated leaves its workers idle for less than that.
constexpr std::chrono::nanoseconds brief_idleness = 20us, brief_idleness_for_each = 700ns;
// After that it offers its processor to other threads this often.
constexpr std::chrono::nanoseconds between_yields = 5us;
// The longest pause between two peeks, for each worker that is awake. With all idle, each is then peeked at as often as
// that pause.
constexpr std::chrono::nanoseconds pause_for_each = 10ns;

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
    set_spare(false);
    set_searching(false);
    self_.stealing.end();
    self_.report(activity::running);
  }

  choice run() noexcept {
    if (self_.dealing.take_expectation()) linger();
    for (; !given_; now_ = clock::now()) {
      if (fiber* woken = here_.turns.ready.take_woken()) return {woken};
      const bool is_off_duty = is_free() && !scheduler_.threads.is_on_duty(self_) && self_.queue.public_size() == 0;
      const bool has_stack = is_off_duty || !needs_stack_ || self_.stacks.try_reserve();
      const bool defers = defers_to_spare();
      has_refused_ = is_barred_ = false;
      if (const taken_task found = has_stack && !is_off_duty ? find_task(defers) : taken_task{}) {
        // Where one sleeper has found work, two more may. So P of them wake in log P steps.
        if (has_slept_) scheduler_.idle.wake_free_workers(2, self_.env.random());
        return {nullptr, found, false, is_exempt_};
      }

      scheduler_.indices.return_ticket(self_.held);  // Another thief may have beaten it to a task that it could take.
      set_spare(is_free() && !has_unfinished_fibers() && !is_barred_);
      if (is_off_duty) {
        set_searching(false);
        scheduler_.threads.rest(self_, !has_unfinished_fibers());
        idle_since_ = clock::now();
      } else if (has_refused_ && scheduler_.backlog.times_out(now_)) {
        is_exempt_ = true;
      } else if (has_refused_ || is_barred_ || (!has_stack && sees_work())) {
        hold_back();
      } else if (!has_stack || has_spun_enough()) {
        sleep();
      } else {
        spin(defers);
      }
    }
    if (!given_->fresh) return {given_->runnable};
    self_.dealing.set_reach(given_->reach, given_->is_one_of_many);
    count_steal(given_->giver);
    return {nullptr, given_->fresh};
  }

 private:
  bool is_free() const noexcept { return bound_ == nullptr; }
  bool has_unfinished_fibers() const noexcept { return here_.helpers > (needs_stack_ ? 0U : 1U); }
  bool has_spun_enough() const noexcept {
    return std::chrono::duration_cast<std::chrono::microseconds>(now_ - idle_since_) >= scheduler_.settings.spin;
  }
  bool is_briefly_idle() const noexcept { return now_ - idle_since_ < brief_; }
  bool is_called() const noexcept { return here_.turns.ready.has_woken() || self_.inlet.is_filled(); }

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
      if (!is_exempt_ && backlog.holds_back(scope.its_job())) {
        has_refused_ = true;
        return selection::stop;
      }
      if (scheduler_.indices.admit(self_, scope.its_job())) return selection::take;
      is_barred_ = true;
      return selection::skip;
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
    if (!found && is_free()) found = scheduler_.inbox.try_take(select_needed, select);
    if (found && scheduler_.inbox.is_empty()) has_slept_ = false;  // Nothing suggests that there is more.
    if (found) return found;
    // The count keeps sleepers asleep and tells submitters that a worker is idle. One that holds back does neither.
    const bool is_counted_on = scheduler_.idle.anyone_sleeps() || scheduler_.threads.has_jobs() || !is_briefly_idle();
    if (is_counted_on && !backlog.is_full()) set_searching(true);
    return self_.stealing.steal(self_, select, now_);
  }

  void set_spare(bool is_spare) noexcept {
    if (is_spare != std::exchange(is_spare_, is_spare)) scheduler_.threads.set_engaged(self_, !is_spare);
  }

  void set_searching(bool searching) noexcept {
    if (!is_free() || searching == std::exchange(is_searching_, searching)) return;
    if (searching) return scheduler_.idle.begin_search(self_.sleeper);
    scheduler_.idle.end_search(self_.sleeper);
    // Whoever queued these jobs was counting on an idle worker.
    if (!scheduler_.inbox.is_empty() && !scheduler_.idle.has_idle_worker()) scheduler_.alert_threads();
  }

  /// Calls `wait` with the worker's inlet open. A fiber of this confinement is always welcome there.
  template <class Wait>
  void with_inlet_open(bool takes_tasks, Wait wait) noexcept {
    // The giver does not get a ticket for this thread. Tickets are scarce, so only residents wait with one.
    worker_indices& indices = scheduler_.indices;
    takes_tasks = takes_tasks && self_.thread_index < scheduler_.settings.workers - 1 && indices.take_ticket(self_);
    self_.inlet.open(reinterpret_cast<std::uintptr_t>(&here_.turns.ready) | (takes_tasks ? worker::takes_tasks : 0));
    wait();
    given_ = self_.inlet.close();
    if (!given_ || !given_->fresh) indices.return_ticket(self_.held);
    if (given_ && !given_->fresh && given_->runnable == nullptr) given_.reset();
  }

  /// Waits a moment for the next part of a repeated loop, touching nothing that its giver uses.
  void linger() noexcept {
    if (!is_free() || here_.waiting.any_may_wake() || has_own_business()) return;
    if (needs_stack_ && !self_.stacks.try_reserve()) return;
    with_inlet_open(true, [this] { spin_until([this] { return is_called(); }, self_.dealing.patience()); });
  }

  bool has_own_business() const noexcept {
    if (!self_.mailbox.is_empty() || self_.queue.public_size() != 0) return true;
    return is_free() && (!scheduler_.threads.is_on_duty(self_) || !scheduler_.inbox.is_empty());
  }

  /// Returns when there may be something to do, or when the thread has been idle for long enough to change its ways.
  void spin(bool defers) noexcept {
    // A thread that gives up its processor might keep a task waiting for a long time, so its inlet is shut meanwhile.
    if (!is_briefly_idle()) {
      yield_processor();
      now_ = clock::now();
    }
    const time_point until = std::max(idle_since_ + brief_, now_ + between_yields);
    const std::chrono::nanoseconds longest_pause = scheduler_.workers.count_awake() * pause_for_each;
    with_inlet_open(is_free() && !here_.waiting.any_may_wake(), [&] {
      for (time_point next_peek = now_; !is_called() && !has_spun_enough() && now_ < until;) {
        relax();
        now_ = clock::now();
        if (now_ < next_peek) continue;
        if (defers || has_own_business() || self_.stealing.peek(self_, now_)) return;
        pause_ = std::min<std::chrono::nanoseconds>(2 * pause_ + pause_for_each, longest_pause);
        next_peek = now_ + pause_;
      }
    });
  }

  /// Leaves alone the work that it can see, and looks again after a turn.
  void hold_back() noexcept {
    set_searching(false);
    self_.report(activity::sleeping);
    with_inlet_open(false, [this] { self_.sleeper.park(now_ + policy::turn_length); });
    self_.report(activity::searching);
  }

  bool sees_work() noexcept {
    return (is_free() && !scheduler_.inbox.is_empty()) || self_.mailbox.has_task_within(bound_) ||
           self_.stealing.aim(self_, [this](worker& each) { return each.queue.has_work(bound_); });
  }

  void sleep() noexcept {
    set_searching(true);
    has_slept_ = false;
    const auto last_look = [this] {
      if (sees_work()) return true;
      attention::alert_owners([this](auto alert) {
        scheduler_.workers.for_each(
            [&](worker& each) { &each != &self_&& each.queue.is_in_job() ? alert(each.queue.limit) : void(); });
      });
      return sees_work();
    };
    const auto park = [this] {
      if (is_called() || self_.mailbox.has_task_within(bound_)) return false;
      self_.counts.sleeps.add();
      self_.report(activity::sleeping);
      // Thieves pass over a sleeper, so one that leaves tasks for them must not look like one.
      worker_table::set_asleep(self_, self_.queue.public_size() == 0);
      self_.sleeper.park();
      worker_table::set_asleep(self_, false);
      return has_slept_ = true;
    };
    with_inlet_open(false,
                    [&] { scheduler_.idle.sleep(self_.sleeper, bound_, has_unfinished_fibers(), last_look, park); });
    self_.report(activity::searching);
    self_.stealing.note_cpu();
    idle_since_ = clock::now();
    pause_ = 0ns;
  }

  worker& self_;
  scheduler_state& scheduler_ = *self_.scheduler;
  confinement& here_ = self_.fibers.confined();
  const job* const bound_ = here_.turns.bound;
  const unsigned cores_ = std::min(scheduler_.settings.workers, static_cast<unsigned>(scheduler_.machine.cpus()));
  const std::chrono::nanoseconds brief_ = brief_idleness + cores_ * brief_idleness_for_each;
  const bool needs_stack_;
  time_point now_ = clock::now(), idle_since_ = now_;
  std::chrono::nanoseconds pause_{};
  std::optional<gift> given_;
  bool is_exempt_;
  bool is_searching_ = false;
  bool is_spare_ = false;
  bool has_slept_ = false;
  bool has_refused_ = false;  // Whether the last look passed over a task because of the backlog.
  bool is_barred_ = false;    // Whether it passed over one because its job has enough threads; see worker_indices.
};

}  // namespace

choice search_for_work(worker& self, const fiber& current) noexcept { return search(self, current).run(); }

}  // namespace detail
}  // namespace v1
}  // namespace spdag
