#pragma once

/// @addtogroup topic_loops

#include <spdag/detail/hide_macros.hpp>

#include <algorithm>
#include <spdag/detail/callable.hpp>
#include <spdag/detail/reduction.hpp>
#include <spdag/detail/short_loop.hpp>
#include <spdag/errors.hpp>

namespace spdag {
inline namespace v1 {
namespace detail {

/// Whether some value of the arithmetic type `From` would be lost in `To`.
template <class From, class To>
constexpr bool narrows() noexcept {
  if constexpr (std::is_arithmetic_v<From> && std::is_arithmetic_v<To>) {
    if (std::is_floating_point_v<From> != std::is_floating_point_v<To>) return std::is_floating_point_v<From>;
    return sizeof(From) > sizeof(To) || (std::is_same_v<To, bool> && !std::is_same_v<From, bool>);
  } else {
    return false;
  }
}

/// Out of line, so that a short reduction's frame stays small.
template <class First, class Last, class T, class Map, class Combine>
SPDAG_PER_MODE __attribute__((noinline)) T reduce_by_tree(First first, Last last, T identity, const Map& map,
                                                          const Combine& combine) {
  const index_range range(first, last);
  T total = reduction<T, index_range<First, Last>, Map, Combine>(range, map, combine).run();
  return static_cast<T>(combine(std::move(identity), std::move(total)));
}

}  // namespace detail

/// Combines `identity` and `map(i)` for each `i` in [first, last), in that order.
///
/// `combine(T&&, T&&)` must be associative and need not commute. The grouping depends on the range's length alone, so
/// a floating-point sum has the same bits on every run. Indices and exceptions are as for parallel_for.
template <class First, class Last, class T, class Map, class Combine>
SPDAG_PER_MODE T parallel_reduce(First first, Last last, T identity, Map&& map, Combine&& combine) {
  const detail::index_range range(first, last);
  using index = std::common_type_t<First, Last>;
  static_assert(std::is_invocable_v<const std::decay_t<Map>&, index>,
                "the map of parallel_reduce must take an index and be callable as const");
  static_assert(!detail::narrows<detail::result_t<const std::decay_t<Map>&, index>, T>(),
                "the identity of parallel_reduce would narrow the values: give it their type, as in 0.0 or 0L");
  static_assert(
      detail::combines_v<T, Combine, T, T>,
      "the combine of parallel_reduce must take two values, as in (T, T), return one, and be callable as const");
  if (range.length() == 0) return identity;
  const std::decay_t<Map>& callable = map;
  const auto& shared_map = detail::iterations<index, std::decay_t<Map>>(callable);
  const detail::callable_t<Combine>& shared_combine = combine;
  if (range.length() > detail::short_length)
    return detail::reduce_by_tree(first, last, std::move(identity), shared_map, shared_combine);
  const auto item = [&shared_map, base = range[0]](detail::extent at) {
    return detail::call_repeatably<T>([&shared_map](index i) { return static_cast<T>(shared_map(i)); },
                                      detail::advance(base, at));
  };
  return detail::short_loop<decltype(item)>::run(
      item, range.length(), std::move(identity), [&shared_combine](T& total, T&& next) {
        const auto both = [&shared_combine](T&& left, T&& right) {
          return static_cast<T>(shared_combine(std::move(left), std::move(right)));
        };
        total = detail::call_repeatably<T>(both, std::move(total), std::move(next));
      });
}

}  // namespace v1
}  // namespace spdag

#include <spdag/detail/restore_macros.hpp>
