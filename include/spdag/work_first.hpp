/// @addtogroup topic_work_first
/// Continuation stealing on fibers: a child runs at once, and the rest of its parent can be stolen.
///
/// Code that has called spawn or sync may go on on another thread, and so may its callers up to the strand's start. So
/// hold no OS lock across either, and no address of a thread_local, errno included.
#pragma once

#include <spdag/detail/hide_macros.hpp>

#include <spdag/check.hpp>
#include <spdag/detail/failure.hpp>
#include <spdag/detail/split_counter.hpp>
#include <spdag/detail/worker_state.hpp>

namespace spdag {
inline namespace v1 {
namespace work_first {
class strand;
}  // namespace work_first
namespace detail {

class dag_point;
class stack;
struct suspension;
struct strand_access;

SPDAG_API void resume_frame(task& stolen, bool execute);

/// A frame's continuation, as a deque entry.
struct frame_state : loose_task {
  static constexpr task_type its_type{task_kind::loose, resume_frame};

  explicit frame_state(work_first::strand& its_owner) noexcept : loose_task(its_type), owner(its_owner) {}

  bool is_settled() const noexcept { return !children.has_steals() && !errors.happened() && observed == nullptr; }

  work_first::strand& owner;
  split_counter children;
  failure errors;
  dag_point* observed = nullptr;  ///< If it is being observed, where its children end, from a spawn to the next sync.
  suspension* waiting;
};

/// Takes the callable, pushes `parent`, sets `has_pushed`, and calls the callable.
using child_body = void (*)(void* callable, work_first::strand& child, frame_state& parent, bool& has_pushed);

SPDAG_API void spawn_child(frame_state& parent, child_body body, void* callable);
SPDAG_API void sync_frame(frame_state& parent, bool is_leaving);
SPDAG_API void run_work_first(function_ref<void(work_first::strand&)> root);

}  // namespace detail
namespace work_first {

/// The right to spawn, which each task is handed and passes down its own calls, through any plain code. Using it from
/// another task, or inside the callable of another construct, throws usage_error.
class strand {
 public:
  strand(const strand&) = delete;
  strand& operator=(const strand&) = delete;

 private:
  friend struct detail::strand_access;

  explicit strand(detail::stack& own) noexcept : stack_(own) {}

  detail::stack& stack_;
};

/// The children of one function call. Declare it after the variables that they use.
class frame {
 public:
  /// Makes a frame with no children. `owner` must be the calling task's own strand.
  explicit frame(strand& owner) noexcept : state_(owner) {}

  /// Waits as sync does, and throws as it does unless an exception is in flight.
  SPDAG_INLINE ~frame() noexcept(false) {
    if (SPDAG_UNLIKELY(!state_.is_settled())) SPDAG_CONTAINED(detail::sync_frame(state_, true));
  }

  /// Calls a copy of `f` with a new strand, at once, unless an earlier child has failed.
  ///
  /// Each level of spawns takes a stack, and past their limit this throws std::bad_alloc. Before throwing that or
  /// `cancelled`, it waits for the other children.
  template <class F>
  SPDAG_INLINE void spawn(F&& f) {
    using body = std::decay_t<F>;
    static_assert(std::is_invocable_v<body&, strand&>, "a spawned callable must take a spdag::work_first::strand&");
    static_assert(std::is_void_v<std::invoke_result_t<body&, strand&>>,
                  "a spawned callable has nowhere to put a result: return void");
    using source = std::remove_reference_t<F>;
    const detail::child_body start = [](void* callable, strand& child, detail::frame_state& parent, bool& has_pushed) {
      // The parent cannot go on until the push, though in the dag it is already beside the child.
      SPDAG_IF_CHECKED(std::optional<check::ignore> as_parent(std::in_place));
      body own(std::forward<F>(*reinterpret_cast<source*>(callable)));  // The original dies if the parent is stolen.
      detail::worker_state& worker = detail::this_worker();
      has_pushed = true;
      worker.push(parent);
      SPDAG_IF_CHECKED(as_parent.reset());
      if (SPDAG_UNLIKELY(worker.is_raised())) detail::attend_after_push();
      own(child);
    };
    SPDAG_CONTAINED(detail::spawn_child(state_, start,
                                        reinterpret_cast<void*>(reinterpret_cast<std::uintptr_t>(std::addressof(f)))));
  }

  /// Waits for the children so far, and rethrows one of their exceptions. The frame can then spawn again.
  SPDAG_INLINE void sync() {
    if (SPDAG_UNLIKELY(!state_.is_settled())) SPDAG_CONTAINED(detail::sync_frame(state_, false));
  }

 private:
  detail::frame_state state_;
};

/// Calls `root` with a strand, and returns its result on the calling thread. One worker runs everything in serial
/// order. If `root` returns a reference, the result is a copy. Return a std::ref to avoid that.
template <class F>
detail::result_t<F&, strand&> run(F&& root) {
  if constexpr (std::is_void_v<detail::result_t<F&, strand&>>) {
    detail::run_work_first([&](strand& first) { root(first); });
  } else {
    std::optional<detail::result_t<F&, strand&>> result;
    detail::run_work_first([&](strand& first) { result.emplace(root(first)); });
    return std::move(*result);
  }
}

}  // namespace work_first
}  // namespace v1
}  // namespace spdag

#include <spdag/detail/restore_macros.hpp>
