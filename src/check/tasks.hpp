// The checker as an observer: its tasks, and its points of the dag.
#pragma once

#include <optional>
#include <spdag/detail/checked.hpp>
#include <string_view>
#include <variant>
#include <vector>

#include "check/call_stack.hpp"
#include "check/lock_set.hpp"
#include "check/thread_state.hpp"

namespace spdag {
inline namespace v1 {
namespace detail::checker {

class point;

/// A thread's first task, a task of a construct or a future, or one iteration of a loop. Changes need the turn.
class task_state final : public observed_task {
 public:
  /// The first task of the program's thread with this number.
  task_state(std::uint32_t its_thread, strand_set start) noexcept;
  task_state(const point& its_scope, const strand_set& start, lock_set held) noexcept;

  /// The running task, even if it is paused.
  static task_state* running(const thread_state& self) noexcept {
    if (self.active != nullptr) return self.active;
    observed_task* const found = self.runtime->task();
    return found != nullptr && found->is_of_program() ? static_cast<task_state*>(found) : nullptr;
  }

  void run_construct(function_ref<void(dag_point&)> body) override;
  point_ptr make_future() noexcept override;
  bool pause() noexcept override;
  void resume() noexcept override;
  bool is_of_program() const noexcept override { return true; }

  /// A strand gets its number at its first access. One with none would only be a gap in other tasks' sets.
  void begin_strand_if_none() noexcept {
    if (strand != 0) return;
    if (std::exchange(last_family, family) != family) note_edge();
    strand = before.begin_strand();
  }
  void end_strand() noexcept { strand = 0; }

  /// Adds an edge from here to whatever has `target`.
  void lead_to(strand_set& target) noexcept {
    target.add(before);
    note_edge();
    end_strand();
  }

  /// Adds an edge to here from whatever has `source`.
  void follow(const strand_set& source) noexcept {
    if (before.add(source)) end_strand();
  }

  /// Whether anything that comes to follow that earlier strand is sure to follow this one too. It is so in a loop whose
  /// iterations have no edges of their own, since they all lead to the one task that runs them.
  bool shares_fate_with(strand_id earlier) const noexcept { return family == last_family && earlier > last_edge; }

  static void note_edge() noexcept { last_edge = strand_set::newest(); }

  site_id site_at(std::uintptr_t return_address) const {
    return intern_site(return_address, calls, thread, is_submitted);
  }

  strand_id strand = 0;
  strand_set before;  ///< It includes `strand`.
  lock_set locks = no_locks;
  int ignoring = 0;  ///< How many check::ignore it is in.
  const std::uint32_t thread;
  const bool is_submitted = false;
  bool has_successor = false;  ///< Whether its path has gone on at some point, which leaves the rest of it loose.
  std::optional<std::uint64_t> private_use;  ///< Its thread's count of accesses when it last used that thread's memory.
  const point* const scope = nullptr;        ///< The construct or future that it is a task of.
  const volatile void* last_lock = nullptr;  ///< The mutex that it has last locked or unlocked.
  strand_set at_last_fence;                  ///< What its relaxed stores release.
  strand_set for_next_fence;                 ///< What its relaxed loads would have acquired.
  const task_state* family = this;           ///< For an iteration, the task that runs it.
  call_stack calls;

 private:
  const thread_state* paused_on_ = nullptr;

  // Every strand after `last_edge` is of `last_family`, and no edge has left that since.
  static inline strand_id last_edge = 0;
  static inline const task_state* last_family = nullptr;
};

/// Says which task the thread is running, or that it is running none.
inline void activate(thread_state& self, task_state* task) noexcept {
  self.active = task;
  self.is_in_construct.set(task != nullptr && task->scope != nullptr);
  self.watched = task != nullptr && task->ignoring == 0 ? task : nullptr;
}

class point : public dag_point {
 public:
  /// A future, which `maker` makes now.
  explicit point(task_state& maker) noexcept : point(maker, true) {}
  /// A part of `whole`, which nothing leads to yet.
  explicit point(const point* whole) noexcept : whole_(whole) {}
  ~point() override;

  point_ptr fork(after_fork rest) noexcept override;
  void signal(dag_point* source) noexcept override;
  void join() noexcept override;
  void run_task(const task_route& route, action body) override;
  void note_loss() noexcept override;

  /// Null unless this is a whole construct.
  virtual const construct* as_construct() const noexcept { return nullptr; }

 protected:
  point(task_state& maker, bool is_future) noexcept;

  /// What precedes a task that names no other start.
  virtual const strand_set& start() const noexcept { return reached_; }
  virtual void note_start(std::string_view /*name*/) {}

  strand_set reached_;  // What precedes any of the edges to it so far.
  lock_set locks_ = no_locks;

 private:
  friend class task_state;

  const point* whole_ = this;  // The construct or future that it is a part of, which may be gone.
  std::uint32_t thread_ = 0;
  int ignoring_ = 0;
  bool is_submitted_ = false;
};

/// One call of a construct, which its caller does not outlive.
class construct final : public point {
 public:
  /// An iteration's index, or a node's name.
  using task_name = std::variant<std::monostate, std::int64_t, std::uint64_t, std::string_view>;

  /// `in_frame` lies in the frame of the call. These three need the turn.
  construct(task_state& its_caller, const void* its_frame, bool has_signed_indices = false) noexcept;
  ~construct() override;
  void end() noexcept;

  /// Runs one iteration of a loop. It follows only the loop's start, and the running task goes on after it.
  void iterate(std::uint64_t index, action body);

  const construct* as_construct() const noexcept override { return this; }

  /// The task that began last before this strand did, which is the strand's own unless tasks have waited.
  task_name name_at(strand_id strand) const noexcept;

  task_state& caller;
  const void* const in_frame;
  const strand_id last_before;  ///< All its tasks have later strands.

 private:
  /// Tasks whose first strands and whose indices both rise evenly, as those of a simple loop do.
  struct series {
    strand_id first_strand;
    std::uint64_t first_index;  ///< For a name, that is its address.
    std::uint32_t stride, count;
  };

  const strand_set& start() const noexcept override { return origin_; }
  void note_start(std::string_view name) override;
  void note_index(std::uint64_t index);

  strand_set origin_;
  std::vector<series> begun_;
  loan_id loan_ = 0;
  const bool is_signed_;
  bool has_names_ = false;
};

}  // namespace detail::checker
}  // namespace v1
}  // namespace spdag
