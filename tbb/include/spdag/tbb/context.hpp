// task_group_context, and how a task finds its own.
//
// oneTBB's cancellation differs from spdag's: an algorithm that is cancelled returns normally, a context can be reset,
// and the tasks of a group inherit it. So a context is a flag of the layer's own, which each task reads before it
// starts.
#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <mutex>
#include <spdag/check.hpp>
#include <spdag/finish.hpp>
#include <spdag/tbb/config.hpp>

namespace tbb {
inline namespace spdag_v1 {

class task_group_context;

namespace impl {

/// Nonzero while a global_control asks for that.
SPDAG_TBB_SHARED inline std::atomic<std::size_t> terminates_on_exception{0};

/// Marks the calling code as a task of a context, while it exists.
///
/// A thread can have several tasks suspended, and they end in any order, so it keeps a list. The one that is running is
/// known by its innermost finish, since each algorithm and each group has a finish of its own.
class SPDAG_TBB_SHARED running_task {
 public:
  SPDAG_INLINE explicit running_task(task_group_context& its_context) noexcept : context(its_context) {
    const spdag::check::ignore list_of_thread;
    older_ = std::exchange(newest, this);
  }
  running_task(const running_task&) = delete;
  running_task& operator=(const running_task&) = delete;

  SPDAG_INLINE ~running_task() {
    const spdag::check::ignore list_of_thread;
    running_task** link = &newest;
    while (SPDAG_UNLIKELY(*link != this)) link = &(*link)->older_;
    *link = older_;
  }

  /// Null outside the layer's tasks.
  SPDAG_INLINE static const running_task* current() noexcept {
    const spdag::check::ignore list_of_thread;
    const running_task* each = newest;
    while (each != nullptr && each->finish_ != spdag::detail::current_finish()) each = each->older_;
    return each;
  }

  task_group_context& context;

 private:
  static inline thread_local running_task* newest = nullptr;

  const void* const finish_ = spdag::detail::current_finish();
  running_task* older_;
};

struct context_access;

}  // namespace impl

class SPDAG_TBB_SHARED task_group_context {
 public:
  enum kind_type { isolated, bound };
  enum traits_type { default_traits = 0 };

  task_group_context(kind_type relation = bound, std::uintptr_t /*traits*/ = default_traits) noexcept
      : is_settled_(relation == isolated) {}
  task_group_context(const task_group_context&) = delete;
  task_group_context& operator=(const task_group_context&) = delete;

  SPDAG_INLINE ~task_group_context() {
    if (SPDAG_UNLIKELY(is_listed_.load(relaxed))) leave_list();
  }

  /// False if it was cancelled already.
  bool cancel_group_execution() noexcept {
    if (is_group_execution_cancelled() || is_cancelled_.exchange(true)) return false;
    if (has_children_) ++changes;
    return true;
  }

  SPDAG_INLINE bool is_group_execution_cancelled() noexcept {
    return is_cancelled_.load(relaxed) ||
           (SPDAG_UNLIKELY(changes_seen_.load(relaxed) != changes.load(relaxed)) && inherit());
  }

  void reset() noexcept { is_cancelled_.store(false, relaxed); }
  std::uintptr_t traits() const noexcept { return default_traits; }

 private:
  friend struct impl::context_access;

  // A cancellation orders nothing, and a task that misses one by a moment merely runs.
  static constexpr std::memory_order relaxed = std::memory_order_relaxed;

  /// Makes `parent`, which may be null, that of a context that is used for the first time.
  SPDAG_INLINE void settle(task_group_context* parent, bool may_outlive_parent) noexcept {
    if (parent != nullptr) {
      if (!parent->has_children_.load(relaxed)) parent->has_children_ = true;
      SPDAG_UNLIKELY(may_outlive_parent) ? join_list(*parent) : parent_.store(parent, relaxed);
      // The count was read as this was made, so a later cancellation will be noticed.
      if (SPDAG_UNLIKELY(parent->is_group_execution_cancelled())) is_cancelled_.store(true, relaxed);
    }
    is_settled_.store(true, relaxed);
  }

  SPDAG_COLD bool inherit() noexcept {
    const spdag::check::ignore guarded;
    const std::lock_guard guard(tree_lock);
    const std::uint64_t now = changes;
    for (const task_group_context* each = parent_.load(relaxed); each != nullptr; each = each->parent_.load(relaxed)) {
      if (each->is_cancelled_) is_cancelled_ = true;
    }
    changes_seen_.store(now, relaxed);
    return is_cancelled_;
  }

  SPDAG_COLD void join_list(task_group_context& parent) noexcept {
    const spdag::check::ignore guarded;
    const std::lock_guard guard(tree_lock);
    if (parent_.load(relaxed) != nullptr) return;
    parent_.store(&parent, relaxed);
    for (task_group_context* each : {this, &parent}) {
      if (!each->is_listed_.exchange(true, relaxed)) each->first_child_ = nullptr, each->link_ = nullptr;
    }
    next_sibling_ = std::exchange(parent.first_child_, this);
    link_ = &parent.first_child_;
    if (next_sibling_ != nullptr) next_sibling_->link_ = &next_sibling_;
  }

  SPDAG_COLD void leave_list() noexcept {
    const spdag::check::ignore guarded;
    const std::lock_guard guard(tree_lock);
    for (task_group_context* child = first_child_; child != nullptr; child = child->next_sibling_) {
      child->parent_.store(nullptr, relaxed);
      child->link_ = nullptr;
    }
    if (link_ == nullptr) return;
    *link_ = next_sibling_;
    if (next_sibling_ != nullptr) next_sibling_->link_ = link_;
  }

  // The number of cancellations of contexts with children. A context looks at its ancestors only when that has changed.
  static inline std::atomic<std::uint64_t> changes{0};
  static inline std::mutex tree_lock;

  std::atomic<bool> is_cancelled_{false}, has_children_{false}, is_listed_{false}, is_settled_;
  std::atomic<std::uint64_t> changes_seen_{changes.load(relaxed)};
  std::atomic<task_group_context*> parent_{nullptr};

  // A context lists the children that may outlive it. These have values only once it is such a parent or such a child.
  task_group_context* first_child_;
  task_group_context* next_sibling_;
  task_group_context** link_;
};

namespace impl {

struct context_access {
  /// Binds a context on its first use to that of `caller`, which is the running task or null.
  SPDAG_INLINE static void settle(task_group_context& used, const running_task* caller) noexcept {
    if (used.is_settled_.load(std::memory_order_relaxed)) return;
    // A local of the calling task cannot outlive that, and what lies this near below the task's mark is on its stack.
    constexpr std::uintptr_t nearby = 32 << 10;
    const std::uintptr_t depth = reinterpret_cast<std::uintptr_t>(caller) - reinterpret_cast<std::uintptr_t>(&used);
    used.settle(caller != nullptr ? &caller->context : nullptr, depth > nearby);
  }
};

/// Calls `body` as a task of `context`, and cancels that if it throws. False if it was cancelled already.
template <class Body>
SPDAG_INLINE bool run_task(task_group_context& context, Body&& body) {
  if (SPDAG_UNLIKELY(context.is_group_execution_cancelled())) return false;
  const running_task mark(context);
  spdag::detail::scope_guard on_failure([&] {
    if (terminates_on_exception != 0) std::terminate();
    context.cancel_group_execution();
  });
  [&]() __attribute__((noinline)) { static_cast<void>(body()); }();  // Its locals must lie below the mark.
  on_failure.dismiss();
  return true;
}

}  // namespace impl

namespace task {

/// Null outside any task.
inline task_group_context* current_context() noexcept {
  const impl::running_task* const running = impl::running_task::current();
  return running != nullptr ? &running->context : nullptr;
}

}  // namespace task

inline bool is_current_task_group_canceling() noexcept {
  task_group_context* const current = task::current_context();
  return current != nullptr && current->is_group_execution_cancelled();
}

}  // namespace spdag_v1
}  // namespace tbb
