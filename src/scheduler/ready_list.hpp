// Fibers, and the lists in which a thread keeps those that could run.
//
// Invariant: a fiber is on at most one list, and only on those of its `home`. Any thread, or a signal handler, may add
// a woken fiber. The fibers' own thread sorts those into *lanes*, one for each priority, which nobody else touches.
#pragma once

#include "fiber/context.hpp"
#include "scheduler/arrival_list.hpp"
#include "scheduler/job.hpp"
#include "scheduler/parking_lot.hpp"
#include "scheduler/worker_indices.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

class ready_list;

/// A line of execution that can be suspended. It stays on one thread, and may span several stacks.
struct fiber : list_hook<0> {
  fiber(worker& its_owner, ready_list* its_home) noexcept : owner(its_owner), home(its_home) {}

  /// Lets a fiber that waits, or is about to, go on. Any thread may call it, once for each wait.
  /// True if its thread is idle, and will resume it before it does anything else.
  bool wake() noexcept;

  /// Called before it gives up the thread. `its_job` is null if it has no task.
  void note_job(const job* its_job) noexcept {
    root_job = its_job != nullptr ? its_job->root : nullptr;
    level = its_job != nullptr ? its_job->level : priority::normal;
  }

  /// A task that has seen two turns end has had at least one whole turn.
  bool is_long() const noexcept { return turns_ended >= 2; }

  worker& owner;
  ready_list* home;
  execution_context saved;
  const job* root_job = nullptr;      ///< That of its task when it last gave up the thread. Only for comparing.
  priority level = priority::normal;  ///< Of the same task.
  fiber* next_arrival = nullptr;
  unsigned turns_ended = 0;
  std::optional<wait_kind> awaits;    ///< Set from the start of a wait until the fiber runs again.
  index_claim index;                  ///< That of its task, in a submitted job that uses worker_index().
  std::atomic<bool> is_woken{false};  ///< From wake() until the fiber runs again.
  bool is_overdue = false;            ///< Its task was started for being the oldest; see policy.
  bool is_exempt = false;             ///< It may start tasks in spite of the wait_backlog, until it joins that itself.
};

/// The fibers of one priority that could run, and how new work of that priority stands among them.
class lane {
 public:
  lane() noexcept = default;
  lane(const lane&) = delete;
  lane& operator=(const lane&) = delete;
  ~lane() { assert(!has_woken() && size() == 0); }

  bool oldest_is_due = false;  ///< Whether new work is owed a start from its oldest end.
  std::size_t closed_for = 0;  ///< How many turns must end before new work may go ahead of a fiber again.

  void add_woken(fiber& woken) noexcept { woken_.push_back(woken); }
  bool has_woken() const noexcept { return !woken_.empty(); }
  fiber* take_woken() noexcept { return has_woken() ? pop_front(woken_) : nullptr; }

  /// Sets a fiber aside in the middle of its turn. It goes on before those that were set aside earlier.
  void interrupt(fiber& running) noexcept {
    assert(!running.awaits);
    interrupted_.push_front(running);
  }

  /// Ends a turn: the interrupted fibers go to the back of the rotation, and so do the woken ones if `with_woken`.
  void rotate(bool with_woken) noexcept {
    rotation_.splice(rotation_.end(), interrupted_, interrupted_.begin(), interrupted_.end());
    while (fiber* woken = with_woken ? take_woken() : nullptr) rotation_.push_back(*woken);
  }

  /// Puts a fiber whose turn is over behind all the others.
  void retire(fiber& running) noexcept { rotation_.push_back(running); }

  // The rest leave out the woken fibers.

  std::size_t size() const noexcept { return interrupted_.size() + rotation_.size(); }
  bool has_rotation() const noexcept { return !rotation_.empty(); }

  /// Whether the next fiber was interrupted before it had had a whole turn.
  bool owes_turn() const noexcept { return !interrupted_.empty() && !interrupted_.front().is_long(); }

  const fiber* next() const noexcept {
    return size() == 0 ? nullptr : &(interrupted_.empty() ? rotation_ : interrupted_).front();
  }
  fiber* take_next() noexcept {
    return size() == 0 ? nullptr : pop_front(interrupted_.empty() ? rotation_ : interrupted_);
  }

 private:
  static fiber* pop_front(hooked_list<fiber>& list) noexcept {
    assert(!list.empty());
    fiber& first = list.front();
    list.pop_front();
    return &first;
  }

  hooked_list<fiber> woken_, interrupted_, rotation_;
};

class ready_list {
 public:
  /// A thread that is confined to one job meets only one priority, and needs only one lane.
  explicit ready_list(bool is_confined) noexcept {
    if (!is_confined) others_.emplace();
  }
  ready_list(const ready_list&) = delete;
  ready_list& operator=(const ready_list&) = delete;
  ~ready_list() { assert(arrivals_.is_empty()); }

  void add_woken(fiber& woken) noexcept {
    assert(woken.home == this);
    arrivals_.add(woken);
  }

  /// Moves the fibers that have been woken to their lanes, in the order in which they came.
  void sort_woken() noexcept {
    arrivals_.drain([this](fiber& woken) { lane_of(woken.level).add_woken(woken); });
  }

  /// It leaves out those that have been sorted into other lanes than the current one.
  bool has_woken() const noexcept { return !arrivals_.is_empty() || current_->has_woken(); }

  /// For a thread that has nothing else to run: the first woken fiber of the highest priority.
  fiber* take_woken() noexcept {
    if (arrivals_.is_empty()) return nullptr;
    sort_woken();
    lane& high = lane_of(priority::high);
    return (high.has_woken() ? high : normal_.has_woken() ? normal_ : lane_of(priority::low)).take_woken();
  }

  /// The lane of the running fiber, or while the policy is choosing, the one that it is looking at.
  lane& current() const noexcept { return *current_; }
  priority level() const noexcept { return level_; }
  void change_lane(priority level) noexcept { current_ = &lane_of(level_ = level); }

 private:
  lane& lane_of(priority level) noexcept {
    if (level == priority::normal || !others_) return normal_;
    return level == priority::high ? others_->high : others_->low;
  }

  struct other_lanes {
    other_lanes() noexcept {}  // NOLINT(modernize-use-equals-default): Clang needs it for emplace in a nested class.
    lane low, high;
  };

  arrival_list<fiber> arrivals_;
  lane normal_;
  lane* current_ = &normal_;
  priority level_ = priority::normal;
  std::optional<other_lanes> others_;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
