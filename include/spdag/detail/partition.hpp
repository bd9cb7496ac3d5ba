// Partitions in place, serially or in parallel. Where each element ends up depends on the input alone.
#pragma once

#include <algorithm>
#include <spdag/detail/sort_keys.hpp>
#include <spdag/parallel_for.hpp>
#include <vector>

namespace spdag {
inline namespace v1 {
namespace detail {

/// Whether moving a T whatever a comparison says costs less than mispredicting it.
template <class T>
inline constexpr bool is_cheap_v = std::is_trivially_copy_constructible_v<T> && std::is_trivially_destructible_v<T> &&
                                   std::is_copy_assignable_v<T> && sizeof(T) <= 32;

/// Notes which strings of a block at each end are misplaced, with no branch on the answers, and then swaps those.
/// This is the partition of Edelkamp and Weiss's BlockQuicksort.
template <class Iterator, class Predicate>
Iterator partition_strings(Iterator first, Iterator last, Predicate goes_left) {
  constexpr int block = 64;
  const auto misplaced = [&](auto from, bool is_left) {
    // The bytes of long strings are scattered, and this overlaps their cache misses.
    for (int i = 0; i < block; ++i) __builtin_prefetch(from[i].data());
    std::uint64_t bits = 0;
    for (int i = 0; i < block; ++i) bits |= std::uint64_t{goes_left(from[i]) != is_left} << i;
    return bits;
  };
  std::uint64_t low = 0, high = 0;
  while (last - first >= 2 * block) {
    if (low == 0) low = misplaced(first, true);
    if (high == 0) high = misplaced(last - block, false);
    for (; low != 0 && high != 0; low &= low - 1, high &= high - 1) {
      std::iter_swap(first + __builtin_ctzll(low), last - block + __builtin_ctzll(high));
    }
    if (low == 0) first += block;
    if (high == 0) last -= block;
  }
  return std::partition(first, last, goes_left);
}

template <class Iterator, class Predicate>
Iterator partition_serially(Iterator first, Iterator last, Predicate goes_left) {
  using value = typename std::iterator_traits<Iterator>::value_type;
  if constexpr (is_cheap_v<value>) {
    // Lomuto's scheme, with no branch on the data.
    for (Iterator next = first; next != last; ++next) {
      value held = *next;
      const bool is_left = goes_left(held);
      *next = *first;
      *first = held;
      first += is_left ? 1 : 0;
    }
    return first;
  } else if constexpr (is_string_v<value>) {
    return detail::partition_strings(first, last, goes_left);
  } else {
    return std::partition(first, last, goes_left);
  }
}

/// Partitions blocks of the range, and then swaps the runs that lie on the wrong side of the boundary.
template <class Iterator, class Predicate>
SPDAG_PER_MODE Iterator partition(Iterator first, Iterator last, Predicate goes_left) {
  using offset = typename std::iterator_traits<Iterator>::difference_type;
  const auto blocks = static_cast<std::size_t>(std::min<offset>((last - first) / 16'384, 1024));
  if (blocks < 8) return partition_serially(first, last, goes_left);
  const auto start_of = [&](std::size_t block) {
    return block == blocks ? last : first + (last - first) / static_cast<offset>(blocks) * static_cast<offset>(block);
  };
  std::vector<Iterator> splits(blocks, first);
  parallel_for(0, blocks,
               [&](std::size_t b) { splits[b] = partition_serially(start_of(b), start_of(b + 1), goes_left); });
  Iterator boundary = first;
  for (std::size_t b = 0; b < blocks; ++b) boundary += splits[b] - start_of(b);

  struct trade {
    Iterator too_low, too_high;
    offset size;
  };
  std::vector<trade> trades;
  std::size_t high = blocks - 1;
  Iterator high_end = splits[high];
  for (std::size_t low = 0; low < blocks; ++low) {
    for (Iterator from = splits[low], end = std::min(start_of(low + 1), boundary); from < end;) {
      while (high_end == start_of(high)) high_end = splits[--high];
      const offset size = std::min(end - from, high_end - start_of(high));
      trades.push_back({from, high_end -= size, size});
      from += size;
    }
  }
  parallel_for(0, trades.size(), [&](std::size_t t) {
    std::swap_ranges(trades[t].too_low, trades[t].too_low + trades[t].size, trades[t].too_high);
  });
  return boundary;
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
