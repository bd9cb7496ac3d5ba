// What a worker does when it has nothing to run: take, steal, ask, seize, and at last sleep.
#include <algorithm>
#include <thread>

#include "platform/cpus.hpp"
#include "scheduler/await_answer.hpp"
#include "scheduler/core.hpp"
#include "scheduler/waiting_room.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

using namespace std::chrono_literals;
using clock = std::chrono::steady_clock;

// Sharing costs the owner about as much as the request costs the thief, which varies tenfold between machines. Work is
// worthwhile if it lasts for several requests, within these bounds.
constexpr std::chrono::nanoseconds least_worthwhile = 2us, always_worthwhile = 12us;
constexpr auto longest_pause = 100us;  // Between two requests of a thief that gains nothing by them.
constexpr auto polite_after = 20us;    // From then on a searcher lets other threads have its processor.
constexpr auto stack_retry = 1ms;
constexpr auto unwinding_time = 250ms;
// With this many fibers waiting for mutexes, starting more tasks would only add to them. So a worker holds back, unless
// nothing has moved for a while: the holder may need some other task to run.
constexpr std::size_t lock_waiters_in_a_crowd = 4;
constexpr auto crowd_patience = 200us, patience_per_waiter = 5us;
constexpr unsigned picks_per_table = 4096;

}  // namespace

/// One spell of looking for work.
class search {
 public:
  explicit search(worker& self) noexcept
      : self_(self), core_(*self.core_), bound_(self.level_->bound), manners_(self.manners_) {
    manners_.gained += now_ - manners_.left_search;
    self.report(activity::searching);
  }
  search(const search&) = delete;
  search& operator=(const search&) = delete;
  ~search() {
    set_searching(false);
    if (bound_ == nullptr && core_.inbox.may_have_tasks()) self_.request_slice();
    manners_.left_search = clock::now();
    self_.report(activity::running);
  }

  worker::choice run(bool needs_stack) noexcept {
    const time_point held_back_until = end_of_patience();
    for (time_point start = now_;; now_ = clock::now()) {
      if (fiber* woken = self_.take_woken()) return {woken, {}};
      if (bound_ == nullptr && !core_.is_on_duty(self_)) {
        set_searching(false);
        core_.rest_while_off_duty(self_);
        start = clock::now();
        continue;
      }
      if (now_ < held_back_until && !lock_holder_awaits_signal()) {
        stand_aside(held_back_until);
        continue;
      }
      if (needs_stack && !self_.try_reserve_stack()) {
        if (fiber* joiner = joiner_with_work()) return {joiner, {}};
        sees_work() ? stand_aside(now_ + stack_retry) : sleep();
        continue;
      }
      if (const taken_task found = find_task()) return {nullptr, found};
      if (std::chrono::duration_cast<std::chrono::microseconds>(now_ - start) >= core_.settings.spin) {
        if (!sees_work()) sleep();
        start = clock::now();
      } else if (now_ - start < polite_after) {
        relax();
      } else {
        std::this_thread::yield();
      }
    }
  }

 private:
  time_point end_of_patience() const noexcept {
    const std::size_t waiters = self_.level_->lock_waiters;
    if (waiters < lock_waiters_in_a_crowd) return {};
    return now_ + crowd_patience + patience_per_waiter * static_cast<std::int64_t>(waiters);
  }

  void set_searching(bool searching) noexcept {
    if (bound_ != nullptr || searching == searching_) return;
    searching_ = searching;
    searching ? core_.sleepers.begin_search() : core_.sleepers.end_search();
  }

  /// Blocks without offering to take work.
  void stand_aside(time_point until) noexcept {
    set_searching(false);
    self_.report(activity::sleeping);
    self_.sleeper_.bed.park(until);
    self_.report(activity::searching);
  }

  /// A fiber that waits at a finish, for a task that it could run on its own stack.
  fiber* joiner_with_work() const noexcept {
    fiber* joiner = nullptr;
    const std::lock_guard guard(self_.lock_);
    self_.public_.find(public_list::end::newest, [&](const task& entry) {
      if (entry.type->kind != task_kind::loose) return false;
      shared_finish& shared = entry.home->finish->shared.get();
      if (entry.home == &shared.own) joiner = shared.ended.interrupt(*self_.level_);
      return joiner != nullptr;
    });
    return joiner;
  }

  bool has_mail() const noexcept {
    const std::lock_guard guard(self_.lock_);
    return self_.mailbox_.find_within(public_list::end::oldest, bound_) != nullptr;
  }

  taken_task find_task() noexcept {
    if (self_.mailbox_.size() != 0) {
      const std::lock_guard guard(self_.lock_);
      if (const taken_task mailed = self_.mailbox_.take(public_list::end::oldest, bound_)) return mailed;
    }
    if (const taken_task own = take_from(self_, public_list::end::newest)) return own;
    if (const taken_task submitted = bound_ == nullptr ? core_.inbox.take() : taken_task{}) return submitted;
    set_searching(true);
    const bool asks = may_ask();
    if (std::exchange(has_looked_, true) && !asks) return {};
    const std::size_t seats = core_.seats.size();
    for (std::size_t attempt = 1; attempt < seats; ++attempt) {
      worker& victim = pick_victim(seats);
      taken_task stolen = take_from(victim, public_list::end::oldest);
      if (!stolen && asks && victim.top.load() != nullptr) {
        const time_point asked = clock::now();
        ask(victim);
        stolen = take_from(victim, public_list::end::oldest);
        manners_.worthwhile =
            std::clamp<std::chrono::nanoseconds>(4 * (clock::now() - asked), least_worthwhile, always_worthwhile);
      }
      if (!stolen) continue;
      self_.steals.add();
      self_.observed().report(event_kind::steal, victim.track);
      return stolen;
    }
    return {};
  }

  taken_task take_from(worker& source, public_list::end end) const noexcept {
    if (source.public_.size() == 0) return {};
    const std::lock_guard guard(source.lock_);
    return source.public_.take(end, bound_);
  }

  worker& pick_victim(std::size_t seats) noexcept {
    const std::size_t own = self_.env.index;
    if (seats == 2) return core_.seats[1 - own];
    if (self_.victims_.seats() != seats || ++manners_.picks % picks_per_table == 0) weigh_victims(seats);
    if (self_.victims_.seats() == seats) return core_.seats[self_.victims_.pick(self_.env.random())];
    return core_.seats[(own + 1 + self_.env.random() % (seats - 1)) % seats];
  }

  void weigh_victims(std::size_t seats) noexcept {
    self_.cpu = current_cpu();
    try {
      std::vector<int> cpus(seats);
      for (std::size_t i = 0; i < seats; ++i) cpus[i] = core_.seats[i].cpu;
      self_.victims_.rebuild(core_.machine, cpus, self_.env.index);
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the choice is uniform until there is memory.
    }
  }

  /// Even a look at a deque costs its owner a cache miss. A thief whose last request gained it little therefore waits
  /// longer and longer, which lets a run of short loops go on undisturbed.
  bool may_ask() noexcept {
    if (std::exchange(manners_.has_asked, false)) {
      manners_.pause = manners_.gained >= manners_.worthwhile
                           ? 0ns
                           : std::clamp<std::chrono::nanoseconds>(2 * manners_.pause, 500ns, longest_pause);
      manners_.next_request = now_ + manners_.pause;
    }
    return now_ >= manners_.next_request;
  }

  /// With the victim's lock held.
  bool has_private_work(const worker& victim) const noexcept {
    return victim.control_.has_entries() && victim.context_.its_job->is_within(bound_);
  }

  /// With the victim's lock held. What is seized from an owner that is unwinding has to be shielded, and would then run
  /// on in spite of a cancellation. Such an owner is almost always about to discard it, so the thief gives it time.
  bool spares(worker& victim, bool unwinding) const noexcept {
    if (!unwinding || !region::is_cancelled(victim.context_.scopes, false)) return false;
    if (victim.spared_since_ == time_point{}) victim.spared_since_ = now_;
    return now_ - victim.spared_since_ < unwinding_time;
  }

  void ask(worker& victim) noexcept {
    manners_.has_asked = true;
    manners_.gained = 0ns;
    std::unique_lock guard(victim.lock_);
    if (!has_private_work(victim)) return;
    const std::size_t offered = victim.public_.size();
    victim.control_.raise(thief_asks);
    guard.unlock();
    const bool settled = await_answer([&] {
      return !victim.control_.is_pending(thief_asks) || victim.public_.size() != offered || self_.level_->has_woken;
    });
    if (settled) return;
    guard.lock();
    if (!victim.control_.is_pending(thief_asks) || !has_private_work(victim)) return;
    if (spares(victim, victim.unwinds_in_scope())) return;
    task* top = victim.control_.seize();
    if (top == nullptr) return;
    // The owner may throw at any moment, so one look decides both whether to spare it and whether to shield its tasks.
    const bool unwinding = victim.unwinds_in_scope();
    if (spares(victim, unwinding)) return victim.control_.give_back();
    // An owner that is being recorded is about to replace such a branch with one that measures itself.
    if (victim.recorded() != nullptr && top->type->kind == task_kind::branch &&
        top->type != &recorded_branch::its_type) {
      return victim.control_.give_back();
    }
    victim.promote(top, false, unwinding, self_.env);
    self_.seizures.add();
  }

  bool sees_work() const noexcept {
    if ((bound_ == nullptr && core_.inbox.has_tasks()) || has_mail()) return true;
    for (std::size_t i = 0; i < core_.seats.size(); ++i) {
      worker& other = core_.seats[i];
      if (!other.is_occupied) continue;
      const std::lock_guard guard(other.lock_);
      if (other.public_.find_within(public_list::end::oldest, bound_) != nullptr || has_private_work(other))
        return true;
    }
    return false;
  }

  void sleep() noexcept {
    set_searching(true);
    const auto alert_owners = [this] {
      for (std::size_t i = 0; i < core_.seats.size(); ++i) {
        worker& other = core_.seats[i];
        if (&other != &self_ && other.is_occupied) other.control_.raise(sleeper_asks);
      }
      // Separates those stores of the limits from the loads of the tops, and each owner's push from its load.
      if (core_.has_heavy_fence) heavy_fence();
    };
    const auto looks_again = [this] {
      if (sees_work()) return true;
      self_.sleeps.add();
      self_.report(activity::sleeping);
      return false;
    };
    core_.sleepers.sleep(self_.sleeper_, bound_, alert_owners, looks_again,
                         [this] { return self_.level_->has_woken.load() || has_mail(); });
    self_.report(activity::searching);
    self_.cpu = current_cpu();
  }

  worker& self_;
  core& core_;
  const job* bound_;
  worker::manners& manners_;
  time_point now_ = clock::now();
  bool searching_ = false;
  bool has_looked_ = false;
};

worker::choice worker::choose(bool needs_stack) noexcept {
  if (fiber* woken = take_woken()) return {woken, {}};
  if (level_->yielded.empty()) return search(*this).run(needs_stack);
  fiber& latest = level_->yielded.front();
  level_->yielded.pop_front();
  return {&latest, {}};
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
