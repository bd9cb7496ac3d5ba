// Short cuts for a range that is in order but for a short tail, or is in the opposite order.
#pragma once

#include <algorithm>
#include <atomic>
#include <spdag/parallel_for.hpp>
#include <vector>

namespace spdag {
inline namespace v1 {
namespace detail {

/// Any other order usually shows in the first few elements, and then this does not fork.
template <class Iterator, class Less>
SPDAG_PER_MODE bool is_in_order(Iterator first, Iterator last, const Less& less) {
  constexpr std::ptrdiff_t piece = 2048;
  const std::ptrdiff_t pieces = std::max<std::ptrdiff_t>((last - first) / piece - 1, 0);
  const Iterator rest = last - pieces * piece;
  if (!std::is_sorted(first, rest, less)) return false;
  if (pieces == 0) return true;
  std::atomic<bool> so_far{true};
  parallel_for(0, pieces, [&](std::ptrdiff_t index) {
    if (!so_far) return;
    // Four steps at a time cost half as much as std::is_sorted's single ones.
    for (Iterator at = rest + index * piece, end = at + piece; at != end; at += 4) {
      if (less(at[0], at[-1]) || less(at[1], at[0]) || less(at[2], at[1]) || less(at[3], at[2])) {
        so_far = false;
        return;
      }
    }
  });
  return so_far;
}

/// Merges the sorted ranges on either side of `middle`, through a buffer as large as the second.
template <class Iterator, class Less>
void merge_tail(Iterator first, Iterator middle, Iterator last, const Less& less) {
  // The wrapper avoids std::vector<bool>, whose elements have no address.
  struct held {
    typename std::iterator_traits<Iterator>::value_type element;
  };
  std::vector<held> tail;
  tail.reserve(static_cast<std::size_t>(last - middle));
  for (Iterator at = middle; at != last; ++at) tail.push_back({std::move(*at)});
  for (; !tail.empty(); tail.pop_back()) {
    auto& greatest = tail.back().element;
    const Iterator spot = std::partition_point(first, middle, [&](auto& each) { return !less(greatest, each); });
    last = std::move_backward(spot, middle, last);
    *--last = std::move(greatest);
    middle = spot;
  }
}

/// Sorts the range if a short cut applies, and says whether it did. `sort_tail(from, last)` must sort that much of it.
template <class Iterator, class Less, class Sort>
SPDAG_PER_MODE bool sort_if_presorted(Iterator first, Iterator last, const Less& less, const Sort& sort_tail) {
  constexpr std::ptrdiff_t longest_tail = 16'384;
  const std::ptrdiff_t size = last - first;
  if (size < 2) return true;
  const Iterator earliest_tail = last - std::min(size / 16, longest_tail);
  if (detail::is_in_order(first, earliest_tail, less)) {
    const Iterator tail = std::is_sorted_until(earliest_tail - 1, last, less);
    if (tail == last) return true;
    sort_tail(tail, last);
    detail::merge_tail(first, tail, last, less);
    return true;
  }
  if (!detail::is_in_order(first, last, [&](auto& a, auto& b) { return less(b, a); })) return false;
  const auto reverse = [&](std::ptrdiff_t lo, std::ptrdiff_t hi) {
    std::swap_ranges(first + lo, first + hi, std::make_reverse_iterator(last - lo));
  };
  size <= 4096 ? reverse(0, size / 2) : parallel_for_blocks(0, size / 2, reverse);
  return true;
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
