#pragma once

/// @addtogroup topic_spawning

#include <spdag/detail/hide_macros.hpp>

#include <spdag/detail/block.hpp>
#include <spdag/detail/finish_scope.hpp>
#include <spdag/detail/fork.hpp>
#include <spdag/errors.hpp>

namespace spdag {
inline namespace v1 {
namespace detail {

/// The whole of a finish that has left the fast path.
SPDAG_API void run_finish(action body);

template <class Held>
SPDAG_PER_MODE SPDAG_ENTRY result_t<Held&> finish_slowly(Held body) {
  return SPDAG_CONTAINED(call_through(run_finish, body));
}

/// Out of line, so that the base case of a recursion does not pay for the scope's large frame.
template <class Held>
SPDAG_PER_MODE __attribute__((noinline)) result_t<Held&> finish_with(Held body) {
  worker_state& worker = this_worker();
  if (SPDAG_UNLIKELY(worker.needs_attention())) return finish_slowly<Held>(static_cast<Held&&>(body));
  finish_scope scope(async_rule::joins);
  return static_cast<result_t<Held&>>(scope.run_unobserved(worker, body));
}

/// The whole of an async that has left the fast path. `make` allocates the task, of `size` bytes.
SPDAG_API void async_slowly(function_ref<loose_task&()> make, std::size_t size);

template <class F>
struct SPDAG_PER_MODE async_task : loose_task {
  static void run(task& erased, bool execute) {
    auto& self = static_cast<async_task&>(erased);
    const scope_guard cleanup([&] { block_for<async_task>::destroy(self); });
    if (SPDAG_LIKELY(execute)) self.body();
  }
  static constexpr task_type its_type{task_kind::loose, run};

  template <class G>
  async_task(std::in_place_t /*tag*/, G&& f) : loose_task(its_type), body(std::forward<G>(f)) {}

  F body;
};

struct async_function {
  template <class F>
  SPDAG_INLINE void operator()(F&& f) const {
    using body = std::decay_t<F>;
    static_assert(std::is_invocable_v<body&>, "async takes one callable with no arguments");
    static_assert(std::is_void_v<std::invoke_result_t<body&>>, "an async has nowhere to put a result: return void");
    using block = block_for<async_task<body>>;
    worker_state& worker = this_worker();
    const bool takes_asyncs = worker.finish != nullptr && worker.finish->rule == async_rule::joins;
    if (SPDAG_UNLIKELY(!takes_asyncs || worker.is_raised() || !worker.blocks.has(block::size_class))) {
      return slowly<std::conditional_t<std::is_trivially_copyable_v<F>, F, F&&>>(std::forward<F>(f));
    }
    worker.push(block::make(worker, std::in_place, std::forward<F>(f)));
    if (SPDAG_UNLIKELY(worker.is_raised())) attend_after_push();
  }

 private:
  template <class Passed>
  SPDAG_PER_MODE SPDAG_COLD static void slowly(Passed f) {
    using block = block_for<async_task<std::decay_t<Passed>>>;
    SPDAG_CONTAINED(async_slowly(
        [&]() -> loose_task& { return block::make(this_worker(), std::in_place, std::forward<Passed>(f)); },
        block::size));
  }
};

}  // namespace detail

/// Calls `body` and returns its result once every async under it has ended. If any of them throws, those not yet
/// started are destroyed unrun and one exception is rethrown.
/// If `body` returns a reference, the result is a copy. Return a std::ref to avoid that.
template <class F>
SPDAG_PER_MODE detail::result_t<F&> finish(F&& body) {
  return detail::finish_with<detail::held_t<F>>(static_cast<detail::held_t<F>&&>(body));
}

/// `async(f)` copies or moves `f` into a task of the innermost enclosing finish, and throws usage_error if there is
/// none. The task may outlive its caller's locals, those of the finish's body included. If the call throws, there is no
/// task.
inline constexpr detail::async_function async{};

}  // namespace v1
}  // namespace spdag

#include <spdag/detail/restore_macros.hpp>
