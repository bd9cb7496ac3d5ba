// The inlined binary fork, on which fork_join and the loops are built.
#pragma once

#include <spdag/detail/scope_guard.hpp>
#include <spdag/detail/worker_state.hpp>
#include <tuple>

namespace spdag {
inline namespace v1 {
namespace detail {

/// The rest of a fork that has left the fast path: runs `first` and `pushed`. If it throws, `pushed` holds no result.
SPDAG_API void fork_slowly(action first, branch_task& pushed, action drop_result);

/// The same for a branch that has not been pushed, and is given to an idle worker if there is one in the right place.
/// The fork is the first step in spreading work over `ways` workers, of which the upper half are for the branch.
/// `note_order` is told whether a branch that was given away had ended before `first` did.
SPDAG_API void deal_slowly(action first, branch_task& second, action drop_result, unsigned ways,
                           function_ref<void(bool)> note_order);

/// Takes `pushed` back, or waits for its thief. True if the caller has yet to run it. Throws what the branch threw.
SPDAG_API bool join_slowly(branch_task& pushed);

/// The join after the first callable has thrown, called from the handler. Rethrows, and `pushed` holds no result.
[[noreturn]] SPDAG_API void abandon(branch_task& pushed, action drop_result);

/// How a fork keeps a callable: a small temporary by value, where the optimiser can see it, and any other in place.
template <class F>
using held_t = std::conditional_t<!std::is_reference_v<F> && std::is_trivially_copyable_v<F> &&
                                      std::is_move_constructible_v<F> && sizeof(std::decay_t<F>) <= 8 * sizeof(void*),
                                  F, F&>;

template <class Held>
struct branch : branch_task {
  using value = value_t<result_t<Held&>>;

  static void run(task& erased, bool /*execute*/) {
    auto& self = static_cast<branch&>(erased);
    self.result.construct_from([&] { return value_of(self.body); });
  }
  static constexpr task_type its_type{task_kind::branch, run};

  SPDAG_INLINE explicit branch(std::remove_reference_t<Held>& f) noexcept
      : branch_task(its_type), body(static_cast<Held&&>(f)) {}

  value take_result() {
    const scope_guard cleanup([this] { result.destroy(); });
    return std::move(result.get());
  }

  Held body;
  uninitialized<value> result;
};

template <class Left, class Right>
using fork_result = std::tuple<value_t<result_t<Left&>>, value_t<result_t<Right&>>>;

template <class Held>
[[noreturn]] SPDAG_COLD void abandon(branch<Held>& pushed) {
  abandon(pushed, [&] { pushed.result.destroy(); });
}

template <class Left, class Held>
SPDAG_INLINE value_t<result_t<Left&>> run_first(Left& left, branch<Held>& pushed) {
  SPDAG_TRY { return value_of(left); }
  SPDAG_CATCH(...) { abandon(pushed); }
}

template <class HeldLeft, class HeldRight>
SPDAG_PER_MODE SPDAG_ENTRY fork_result<HeldLeft, HeldRight> finish_fork_slowly(HeldLeft left,
                                                                               branch<HeldRight>& pushed) {
  std::optional<value_t<result_t<HeldLeft&>>> first;
  SPDAG_CONTAINED(fork_slowly([&] { first.emplace(value_of(left)); }, pushed, [&] { pushed.result.destroy(); }));
  return {std::move(*first), pushed.take_result()};
}

template <class Left, class Right>
SPDAG_INLINE fork_result<Left, Right> fork(Left&& left, Right&& right) {
  branch<held_t<Right>> pushed(right);
  worker_state& worker = this_worker();
  worker.push(pushed);
  if (SPDAG_UNLIKELY(worker.needs_attention())) {
    return finish_fork_slowly<held_t<Left>>(static_cast<held_t<Left>&&>(left), pushed);
  }
  auto first = run_first(left, pushed);
  if (SPDAG_UNLIKELY(!this_worker().try_pop(pushed)) && !SPDAG_CONTAINED(join_slowly(pushed))) {
    return {std::move(first), pushed.take_result()};
  }
  return {std::move(first), value_of(pushed.body)};
}

/// A fork that does not wait for a thief to ask; see deal_slowly.
template <class Left, class Right>
fork_result<Left, Right> fork_to_idle(Left left, Right right, unsigned ways, function_ref<void(bool)> note_order) {
  branch<Right> second(right);
  std::optional<value_t<result_t<Left&>>> first;
  SPDAG_CONTAINED(
      deal_slowly([&] { first.emplace(value_of(left)); }, second, [&] { second.result.destroy(); }, ways, note_order));
  return {std::move(*first), second.take_result()};
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
