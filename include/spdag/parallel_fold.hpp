#pragma once

/// @addtogroup topic_loops

#include <spdag/detail/hide_macros.hpp>

#include <functional>
#include <spdag/parallel_reduce.hpp>

namespace spdag {
inline namespace v1 {
namespace detail {

template <class F, class... Listed>
inline constexpr bool is_one_of = (std::is_same_v<F, Listed> || ...);

/// A braced argument binds to no mutable reference. It also rules out a generic callable without compiling its body.
template <class F, class T, class Other>
using result_from_copy = decltype(std::declval<const F&>()({std::declval<T>()}, std::declval<Other>()));

/// Whether `F` cannot update its first argument, and returns the new value instead.
template <class F, class T, class Other, class = void>
inline constexpr bool returns_new_value =
    is_one_of<F, std::plus<>, std::multiplies<>, std::bit_and<>, std::bit_or<>, std::bit_xor<>>;
template <class F, class T, class Other>
inline constexpr bool returns_new_value<F, T, Other, std::void_t<result_from_copy<F, T, Other>>> =
    (std::is_same_v<result_from_copy<F, T, Other>, T> && std::is_move_assignable_v<T>) ||
    std::conjunction_v<std::is_arithmetic<result_from_copy<F, T, Other>>, std::is_arithmetic<T>>;

template <class F, class T, class Other>
SPDAG_INLINE void accumulate_with(const F& f, T& total, Other&& other) {
  if constexpr (returns_new_value<F, T, Other>) {
    total = static_cast<T>(f(std::move(total), std::forward<Other>(other)));
  } else {
    f(total, std::forward<Other>(other));
  }
}

}  // namespace detail

/// Builds a result in place, for accumulators such as maps and histograms that are costly to copy.
///
/// `make()` gives an empty accumulator, `add(T&, i)` adds one index to it, and `merge(T&, T&&)` appends the one that
/// follows. At most 512 are made, and how they divide [first, last) depends on its length alone. Indices and exceptions
/// are as for parallel_for.
///
/// An `add` or `merge` may instead take the accumulator by value and return the new one, as for std::accumulate, unless
/// it is a generic lambda.
template <class First, class Last, class Make, class Add, class Merge>
SPDAG_PER_MODE auto parallel_fold(First first, Last last, Make&& make, Add&& add, Merge&& merge) {
  using detail::extent;
  static_assert(std::is_invocable_v<const std::decay_t<Make>&>,
                "the make of parallel_fold must take no arguments and be callable as const");
  using value = detail::result_t<const std::decay_t<Make>&>;
  static_assert(std::is_invocable_v<const std::decay_t<Add>&, value&, std::common_type_t<First, Last>>,
                "the add of parallel_fold must take an accumulator and an index, and be callable as const");
  static_assert(std::is_invocable_v<const std::decay_t<Merge>&, value&, value>,
                "the merge of parallel_fold must take two accumulators, as in (T&, T&&), and be callable as const");
  const detail::index_range range(first, last);
  const std::decay_t<Make>& shared_make = make;
  const detail::callable_t<Add>& shared_add = add;
  const detail::callable_t<Merge>& shared_merge = merge;
  if (range.length() == 0) return value(shared_make());

  std::atomic<bool> has_failed{false};
  const auto fold = [&, range](extent lo, extent hi, detail::pace& /*speed*/) {
    detail::scope_guard report([&] { has_failed = true; });
    value total = shared_make();
    // A leaf can be long, so it looks up now and then for a failure, a cancellation or a woken task.
    for (extent next = 0; lo < hi && !has_failed; lo = next) {
      if (SPDAG_UNLIKELY(detail::this_worker().is_raised())) SPDAG_CONTAINED(detail::attend());
      next = lo + std::min(hi - lo, std::clamp<extent>((hi - lo) / 32, 4, 8192));
      range.for_each(lo, next, [&](auto i) { detail::accumulate_with(shared_add, total, i); });
    }
    report.dismiss();
    return total;
  };
  const auto join = [&](value&& left, value&& right) {
    detail::scope_guard report([&] { has_failed = true; });
    if (!has_failed) detail::accumulate_with(shared_merge, left, std::move(right));
    report.dismiss();
    return std::move(left);
  };
  return detail::reduction_tree((range.length() - 1) / 256 + 1, fold, join).run(range.length());
}

}  // namespace v1
}  // namespace spdag

#include <spdag/detail/restore_macros.hpp>
