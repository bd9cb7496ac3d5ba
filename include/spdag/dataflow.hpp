/// @addtogroup topic_dataflow
/// Each task says which objects it reads and writes, and the order of the tasks follows from that.
#pragma once

#include <spdag/detail/hide_macros.hpp>

#include <array>
#include <cstddef>
#include <functional>
#include <memory>
#include <new>
#include <spdag/detail/scope_guard.hpp>
#include <spdag/detail/worker_state.hpp>
#include <spdag/errors.hpp>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

namespace spdag {
inline namespace v1 {

class task_flow;

namespace detail {

struct object_use {
  const volatile void* address;
  bool writes;
};

template <std::size_t Count>
struct use_list {
  std::array<object_use, Count> uses;
};

template <class T>
inline constexpr std::size_t use_count_v = 0;
template <std::size_t Count>
inline constexpr std::size_t use_count_v<use_list<Count>> = Count;

template <class T>
inline constexpr bool is_use_list_v = std::is_same_v<T, use_list<use_count_v<T>>>;

template <bool Writes, class... Objects>
use_list<sizeof...(Objects)> list_uses(Objects&&... objects) noexcept {
  static_assert((std::is_lvalue_reference_v<Objects> && ...),
                "reads and writes know an object by its address, so they take lvalues and not temporaries");
  return {{object_use{std::addressof(objects), Writes}...}};
}

/// What a dataflow needs to know to keep a callable in its own memory.
struct flow_callable {
  std::size_t size;
  std::size_t alignment;
  /// Destroys the callable, after calling it if `execute` is true.
  void (*run)(void* callable, bool execute);
};

template <class F>
struct SPDAG_PER_MODE flow_callable_for {
  static void run(void* callable, bool execute) {
    F& f = *static_cast<F*>(callable);
    const scope_guard cleanup([&] { f.~F(); });
    if (SPDAG_LIKELY(execute)) std::invoke(f);
  }
  static constexpr flow_callable type{sizeof(F), alignof(F), run};
};

struct flow_request {
  std::string_view name;
  const object_use* uses;
  std::size_t use_count;
  const flow_callable& type;
  function_ref<void(void*)> construct;
};

/// It reads nothing through `flow`, which may have been destroyed.
SPDAG_API void add_to_flow(const task_flow* flow, const flow_request& request);
SPDAG_API void run_dataflow(function_ref<void(task_flow&)> body);

}  // namespace detail

/// Names the objects that a dataflow task only reads, for task_flow::add. They are known by their addresses.
template <class... Objects>
[[nodiscard]] detail::use_list<sizeof...(Objects)> reads(Objects&&... objects) noexcept {
  return detail::list_uses<false>(std::forward<Objects>(objects)...);
}

/// Names the objects that a dataflow task writes, and may also read, for task_flow::add. They are known by their
/// addresses.
template <class... Objects>
[[nodiscard]] detail::use_list<sizeof...(Objects)> writes(Objects&&... objects) noexcept {
  return detail::list_uses<true>(std::forward<Objects>(objects)...);
}

/// What the body of a `dataflow` adds its tasks to. It lasts only as long as that call.
class task_flow {
 public:
  task_flow(const task_flow&) = delete;
  task_flow& operator=(const task_flow&) = delete;

  /// `add([name,] [reads(…),] [writes(…),] f)` copies or moves `f` into a task. That starts once each earlier task has
  /// ended that writes an object which this one uses, or uses an object which this one writes. The name is for
  /// profiles.
  ///
  /// It waits while many tasks are pending. It throws `cancelled` once a task has failed, so as to stop the body, and
  /// usage_error if the caller is not the body. If it throws, there is no task.
  template <class First, class... Rest>
  SPDAG_PER_MODE void add(First&& first, Rest&&... rest) {
    if constexpr (std::is_convertible_v<First, std::string_view> && sizeof...(Rest) > 0) {
      add_named(first, std::forward_as_tuple(std::forward<Rest>(rest)...),
                std::make_index_sequence<sizeof...(Rest) - 1>());
    } else {
      add_named({}, std::forward_as_tuple(std::forward<First>(first), std::forward<Rest>(rest)...),
                std::make_index_sequence<sizeof...(Rest)>());
    }
  }

 private:
  friend class detail::flow_run;

  task_flow() noexcept = default;
  ~task_flow() = default;

  template <class... Args, std::size_t... List>
  SPDAG_INLINE void add_named(std::string_view name, std::tuple<Args...> args, std::index_sequence<List...> /*lists*/) {
    add_task(name, std::get<sizeof...(List)>(std::move(args)), std::get<List>(args)...);
  }

  template <class F, class... Lists>
  SPDAG_INLINE void add_task(std::string_view name, F&& f, const Lists&... lists) {
    using callable = std::decay_t<F>;
    static_assert((detail::is_use_list_v<Lists> && ...) && std::is_invocable_v<callable&>,
                  "task_flow::add takes an optional name, then reads(...) and writes(...), then a callable with no "
                  "arguments");
    static_assert(std::is_void_v<std::invoke_result_t<callable&>>,
                  "a dataflow task has nowhere to put a result: return void");
    std::array<detail::object_use, (detail::use_count_v<Lists> + ... + 0)> uses;
    std::size_t count = 0;
    [[maybe_unused]] const auto append = [&](const auto& list) {
      for (const detail::object_use& use : list.uses) uses[count++] = use;
    };
    (append(lists), ...);
    const auto construct = [&](void* room) {
      detail::note_reuse(room, sizeof(callable));
      ::new (room) callable(std::forward<F>(f));
    };
    SPDAG_CONTAINED(
        detail::add_to_flow(this, {name, uses.data(), count, detail::flow_callable_for<callable>::type, construct}));
  }
};

/// Calls `body` with a task_flow, and returns once all the tasks that it adds have ended. The result is that of running
/// them in the order of `add`. They may outlive the body's own locals. If one throws, or the body does, those not yet
/// started are destroyed unrun and one exception is rethrown.
template <class Body>
SPDAG_PER_MODE void dataflow(Body&& body) {
  static_assert(std::is_invocable_v<Body&, task_flow&>, "the body of a dataflow must take a task_flow&");
  static_assert(std::is_void_v<std::invoke_result_t<Body&, task_flow&>>,
                "the body of a dataflow returns before its tasks have ended, so it has no result: return void");
  SPDAG_CONTAINED(detail::run_dataflow([&](task_flow& flow) { std::invoke(body, flow); }));
}

}  // namespace v1
}  // namespace spdag

#include <spdag/detail/restore_macros.hpp>
