/// @addtogroup topic_coro
/// A forked coroutine runs at once, and the rest of its parent can be stolen. This header needs C++20.
///
/// After a co_await, a task may be on another thread. So hold no OS lock across one, and no address of a thread_local.
#pragma once

#ifndef __cpp_impl_coroutine
#error "<spdag/coro.hpp> needs C++20 coroutines"
#endif

#include <spdag/detail/hide_macros.hpp>

#include <spdag/detail/coro_promise.hpp>

namespace spdag {
inline namespace v1 {
namespace coro {

/// The return type of a coroutine that fork, call or run can start. Calling one directly throws usage_error.
/// Such a coroutine may also `co_await` a future, which gives that future's value.
template <class T = void>
class [[nodiscard]] task {
  static_assert(std::is_same_v<T, std::decay_t<T>>,
                "a coro::task gives a plain value or void, not a reference or const");

 public:
  /// The promise that the language needs for a coroutine. Programs do not use it.
  using promise_type = detail::coro_promise<T>;
  /// The type of the value that the coroutine gives to `co_return`.
  using value_type = T;

 private:
  friend promise_type;
  friend struct detail::task_access;

  explicit task(promise_type& promise) noexcept : promise_(&promise) {}

  promise_type* promise_;
};

}  // namespace coro
namespace detail {

template <class T>
inline constexpr bool is_task_v = false;
template <class T>
inline constexpr bool is_task_v<coro::task<T>> = true;

template <class F, class... Args>
concept makes_task = is_task_v<std::invoke_result_t<F, Args...>>;

template <class F, class... Args>
using task_value_t = typename std::invoke_result_t<F, Args...>::value_type;

/// Whether a parameter would refer to a temporary, which dies when the parent goes on.
template <class Parameter, class Arg>
inline constexpr bool dangles_v =
    std::is_reference_v<Parameter> &&
    !(std::is_lvalue_reference_v<Arg> &&
      std::is_convertible_v<std::remove_reference_t<Arg>*, std::remove_reference_t<Parameter>*>);

template <class... Args, class R, class... Parameters>
constexpr bool any_dangles(R (* /*function*/)(Parameters...)) noexcept {
  return (dangles_v<Parameters, Args> || ...);
}

template <class F, class... Args>
constexpr void require_lasting() noexcept {
  using callable = std::decay_t<F>;
  static_assert(
      std::is_lvalue_reference_v<F> || !std::is_class_v<callable> || std::is_empty_v<callable>,
      "a forked task would outlive the captures of this temporary: give the callable a name, or pass arguments");
  if constexpr (requires { +std::declval<callable>(); }) {
    static_assert(
        !any_dangles<Args...>(decltype(+std::declval<callable>()){}),
        "a forked task would outlive the temporary that its reference parameter is bound to: take it by value");
  }
}

template <bool IsFork, class Slot, class F, class... Args>
SPDAG_INLINE child_request<IsFork, Slot, F, Args...> request_child(Slot* slot, F&& f, Args&&... args) noexcept {
  using value = value_t<task_value_t<F, Args...>>;
  constexpr bool has_result = !std::is_void_v<task_value_t<F, Args...>>;
  if constexpr (std::is_void_v<Slot>) {
    static_assert(!has_result, "this task has a result: give fork or call a variable for it first");
  } else {
    static_assert(has_result && (std::is_same_v<Slot, std::optional<value>> || std::is_assignable_v<Slot&, value>),
                  "the task's result cannot be assigned to this variable");
  }
  if constexpr (IsFork) require_lasting<F, Args...>();
  return child_request<IsFork, Slot, F, Args...>(slot, std::forward<F>(f), std::forward<Args>(args)...);
}

}  // namespace detail
namespace coro {

/// `co_await fork(result, f, args...)` runs `f(args...)` at once, and lets the rest of the caller be stolen. `result`
/// is assigned by the next join, which also rethrows a failure. After one, forks are skipped until that join. `result`
/// must last until that join, also if an exception is caught on the way.
template <class Slot, class F, class... Args>
  requires detail::makes_task<F, Args...>
SPDAG_INLINE auto fork(Slot& result, F&& f, Args&&... args) {
  return detail::request_child<true>(std::addressof(result), std::forward<F>(f), std::forward<Args>(args)...);
}

/// `co_await fork(f, args...)` forks a `task<void>`, which needs no variable for a result.
template <class F, class... Args>
  requires detail::makes_task<F, Args...>
SPDAG_INLINE auto fork(F&& f, Args&&... args) {
  return detail::request_child<true, void>(nullptr, std::forward<F>(f), std::forward<Args>(args)...);
}

/// `co_await call(result, f, args...)` runs `f(args...)` to its end, and assigns its value to `result`. If it throws,
/// this joins and rethrows.
template <class Slot, class F, class... Args>
  requires detail::makes_task<F, Args...>
SPDAG_INLINE auto call(Slot& result, F&& f, Args&&... args) {
  return detail::request_child<false>(std::addressof(result), std::forward<F>(f), std::forward<Args>(args)...);
}

/// `co_await call(f, args...)` calls a `task<void>`, which needs no variable for a result.
template <class F, class... Args>
  requires detail::makes_task<F, Args...>
SPDAG_INLINE auto call(F&& f, Args&&... args) {
  return detail::request_child<false, void>(nullptr, std::forward<F>(f), std::forward<Args>(args)...);
}

/// `co_await join()` waits for the task's forks so far, and rethrows one of their exceptions. A task that ends without
/// it still waits, but its locals are gone by then, and its forks' results may be dropped.
inline detail::join_request join() noexcept { return {}; }

/// `co_await scratch<T>(count)` gives a std::span of value-initialised T, on the stack that holds the frames. It lasts
/// until the task and all its children have ended.
template <class T>
detail::scratch_request<T> scratch(std::size_t count) noexcept {
  return {count};
}

/// Returns the calling thread's number, which is below worker_count(). That of the job's caller is 0. While other jobs
/// are submitted, their extra threads repeat these numbers, so keep scratch in a per_thread. Throws usage_error outside
/// a task.
inline unsigned worker_index() { return detail::coroutine_worker_index(); }

/// `co_await resume_on(index)` goes on on that worker once it is idle, and stays there until the next co_await. Throws
/// std::invalid_argument if there is no such worker, and usage_error for a move inside `isolate`.
inline detail::move_request resume_on(unsigned index) noexcept { return {index}; }

/// Runs the coroutine `f(args...)`, and returns its result on the calling thread or throws its exception. One worker
/// runs everything in serial order. Throws std::bad_alloc, before it begins, if there is no stack left to wait with.
template <class F, class... Args>
  requires detail::makes_task<F, Args...>
detail::task_value_t<F, Args...> run(F&& f, Args&&... args) {
  using value = detail::task_value_t<F, Args...>;
  std::optional<detail::value_t<value>> result;
  detail::run_coroutines([&]() -> detail::coro_frame& {
    auto& root = detail::task_access::make(std::forward<F>(f), std::forward<Args>(args)...);
    root.parent = nullptr;
    root.traits = detail::coro_frame::is_root;
    if constexpr (!std::is_void_v<value>) root.aim_at(result);
    return root;
  });
  if constexpr (!std::is_void_v<value>) return std::move(*result);
}

}  // namespace coro
}  // namespace v1
}  // namespace spdag

#include <spdag/detail/restore_macros.hpp>
