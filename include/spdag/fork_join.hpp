#pragma once

/// @addtogroup topic_spawning

#include <spdag/detail/hide_macros.hpp>

#include <spdag/detail/failure.hpp>
#include <spdag/detail/fork.hpp>
#include <spdag/errors.hpp>

namespace spdag {
inline namespace v1 {
namespace detail {

/// Forks the callables at positions [Lo, Hi) of a tuple, by halves.
template <std::size_t Lo, std::size_t Hi, class Callables>
SPDAG_PER_MODE SPDAG_INLINE auto fork_each(failure& first_error, const Callables& callables) {
  if constexpr (Hi - Lo == 1) {
    auto& f = std::get<Lo>(callables);
    return first_error.run_task([&] { return std::tuple<decltype(value_of(f))>(value_of(f)); });
  } else {
    constexpr std::size_t middle = (Lo + Hi) / 2;
    auto halves = fork([&] { return fork_each<Lo, middle>(first_error, callables); },
                       [&] { return fork_each<middle, Hi>(first_error, callables); });
    return std::tuple_cat(std::move(std::get<0>(halves)), std::move(std::get<1>(halves)));
  }
}

template <class... Fs>
SPDAG_PER_MODE SPDAG_INLINE auto fork_all(Fs&&... fs) {
  if constexpr (sizeof...(Fs) == 2) {
    return fork(std::forward<Fs>(fs)...);
  } else {
    failure first_error;
    return first_error.run_construct([&] { return fork_each<0, sizeof...(Fs)>(first_error, std::tie(fs...)); });
  }
}

}  // namespace detail

/// Calls two or more callables, in parallel if workers are idle, and waits for all of them.
///
/// Returns a std::tuple of their results, with std::monostate for void, or nothing if all are void. If one throws,
/// those not yet started are skipped, those running are waited for, and one exception is rethrown.
/// If a callable returns a reference, its result is a copy. Return a std::ref to avoid that.
template <class... Fs>
SPDAG_INLINE auto fork_join(Fs&&... fs) {
  static_assert(sizeof...(Fs) >= 2, "fork_join needs at least two callables");
  static_assert((std::is_invocable_v<Fs&> && ...), "the callables of fork_join must take no arguments");
  if constexpr ((std::is_void_v<detail::result_t<Fs&>> && ...)) {
    detail::fork_all(std::forward<Fs>(fs)...);
  } else {
    return detail::fork_all(std::forward<Fs>(fs)...);
  }
}

}  // namespace v1
}  // namespace spdag

#include <spdag/detail/restore_macros.hpp>
