// Fibers, and the lists in which a thread keeps those that could run.
//
// Invariant: a fiber is on at most one list, and only on those of its `home`. Any thread may add a woken fiber, under
// the lock. The other two lists belong to the fibers' own thread.
#pragma once

#include <mutex>

#include "fiber/context.hpp"
#include "platform/spin_lock.hpp"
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

  /// A task that has seen two turns end has had at least one whole turn.
  bool is_long() const noexcept { return turns_ended >= 2; }

  worker& owner;
  ready_list* home;
  execution_context saved;
  const job* root_job = nullptr;  ///< That of its task when it last gave up the thread. Only for comparing.
  unsigned turns_ended = 0;
  std::optional<wait_kind> awaits;    ///< Set from the start of a wait until the fiber runs again.
  std::optional<index_claim> index;   ///< Once its task has asked for worker_index() in a submitted job.
  std::atomic<bool> is_woken{false};  ///< From wake() until the fiber runs again.
  bool is_overdue = false;            ///< Its task was started for being the oldest; see policy.
  bool is_exempt = false;             ///< It may start tasks in spite of the wait_backlog, until it joins that itself.
};

class ready_list {
 public:
  ready_list() noexcept = default;
  ready_list(const ready_list&) = delete;
  ready_list& operator=(const ready_list&) = delete;
  ~ready_list() { assert(!has_woken_ && size() == 0); }

  /// From any thread.
  void add_woken(fiber& woken) noexcept {
    const std::lock_guard guard(lock_);
    assert(woken.home == this);
    woken_.push_back(woken);
    has_woken_ = true;
  }

  bool has_woken() const noexcept { return has_woken_; }

  fiber* take_woken() noexcept {
    if (!has_woken_) return nullptr;
    const std::lock_guard guard(lock_);
    if (woken_.size() == 1) has_woken_ = false;
    return pop_front(woken_);
  }

  /// Sets a fiber aside in the middle of its turn. It goes on before those that were set aside earlier.
  void interrupt(fiber& running) noexcept {
    assert(running.home == this && !running.awaits);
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

  spin_lock lock_;
  std::atomic<bool> has_woken_{false};
  hooked_list<fiber> woken_, interrupted_, rotation_;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
