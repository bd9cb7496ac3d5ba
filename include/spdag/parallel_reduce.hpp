#pragma once

#include <algorithm>
#include <spdag/detail/index_range.hpp>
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

/// The fixed tree of a reduction: `fold(lo, hi)` on each leaf, `merge` at each inner node.
template <class Fold, class Merge>
class reduction_tree {
 public:
  using value = std::invoke_result_t<const Fold&, extent, extent>;

  reduction_tree(extent grain, Fold fold, Merge merge) : grain_(grain), fold_(fold), merge_(merge) {}

  extent grain() const noexcept { return grain_; }
  value join(value&& left, value&& right) const { return merge_(std::move(left), std::move(right)); }
  SPDAG_INLINE value leaf(extent lo, extent hi) const { return hi - lo <= grain_ ? fold_(lo, hi) : subtree(lo, hi); }

  SPDAG_INLINE value run(extent length) const { return loop<reduction_tree>::run(*this, length); }

 private:
  value subtree(extent lo, extent hi) const {
    const extent middle = middle_of(lo, hi);
    value left = leaf(lo, middle);
    return join(std::move(left), leaf(middle, hi));
  }

  extent grain_;
  Fold fold_;
  Merge merge_;
};

/// Leaves are short enough for uneven iterations to balance, and long enough to vectorise when there are many.
constexpr extent reduction_grain(extent length) noexcept { return std::clamp<extent>(length / 128, 1, 2048); }

/// Out of line, so that a short reduction's frame stays small.
template <class First, class Last, class T, class Map, class Combine>
__attribute__((noinline)) T reduce_by_tree(First first, Last last, T identity, const Map& map, const Combine& combine) {
  const index_range range(first, last);
  const auto merge = [&](T&& left, T&& right) { return static_cast<T>(combine(std::move(left), std::move(right))); };
  const auto fold = [&, range](extent lo, extent hi) {
    auto total = static_cast<T>(map(range[lo]));
    range.for_each(lo + 1, hi, [&](auto i) { total = merge(std::move(total), static_cast<T>(map(i))); });
    return total;
  };
  const reduction_tree tree(reduction_grain(range.length()), fold, merge);
  return merge(std::move(identity), tree.run(range.length()));
}

}  // namespace detail

/// Combines `identity` and `map(i)` for each `i` in [first, last), in that order.
///
/// `combine(T&&, T&&)` must be associative and need not commute. The grouping depends on the range's length alone, so
/// a floating-point sum has the same bits on every run. Indices and exceptions are as for parallel_for.
template <class First, class Last, class T, class Map, class Combine>
T parallel_reduce(First first, Last last, T identity, Map&& map, Combine&& combine) {
  const detail::index_range range(first, last);
  using index = std::common_type_t<First, Last>;
  static_assert(std::is_invocable_v<const std::decay_t<Map>&, index>,
                "the map of parallel_reduce must take an index and be callable as const");
  static_assert(!detail::narrows<detail::result_t<const std::decay_t<Map>&, index>, T>(),
                "the identity of parallel_reduce would narrow the values: give it their type, as in 0.0 or 0L");
  if (range.length() == 0) return identity;
  const std::decay_t<Map>& shared_map = map;
  const std::decay_t<Combine>& shared_combine = combine;
  if (range.length() > detail::short_length)
    return detail::reduce_by_tree(first, last, std::move(identity), shared_map, shared_combine);
  const auto item = [&shared_map, base = range[0]](detail::extent at) {
    return static_cast<T>(shared_map(detail::advance(base, at)));
  };
  return detail::short_loop<decltype(item)>::run(
      item, range.length(), std::move(identity), [&shared_combine](T& total, T&& next) {
        total = static_cast<T>(shared_combine(std::move(total), std::move(next)));
      });
}

}  // namespace v1
}  // namespace spdag
