// Quicksort with a parallel partition, down to pieces for Boost's pdqsort. Every choice depends on the input alone.
#pragma once

#include <algorithm>
#include <array>
#include <boost/sort/pdqsort/pdqsort.hpp>
#include <cstring>
#include <spdag/fork_join.hpp>
#include <spdag/parallel_for.hpp>
#include <spdag/parallel_reduce.hpp>
#include <vector>

namespace spdag {
inline namespace v1 {
namespace detail {

/// Whether moving a T whatever a comparison says costs less than mispredicting it.
template <class T>
inline constexpr bool is_cheap_v = std::is_trivially_copy_constructible_v<T> && std::is_trivially_destructible_v<T> &&
                                   std::is_copy_assignable_v<T> && sizeof(T) <= 32;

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
  } else {
    return std::partition(first, last, goes_left);
  }
}

/// Partitions blocks of the range, and then swaps the runs that lie on the wrong side of the boundary.
template <class Iterator, class Predicate>
Iterator partition(Iterator first, Iterator last, Predicate goes_left) {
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

template <class Iterator, class Less>
class quicksort {
 public:
  static void run(Iterator first, Iterator last, const Less& less) {
    const quicksort self(first, last, less);
    int levels = 0;
    for (offset size = last - first; size > 1; size /= 2) levels += 2;
    if (last - first <= self.grain_) return self.sort(first, last, levels);
    start_construct([&] {
      if (!self.is_sorted(first, last)) self.sort(first, last, levels);
    });
  }

 private:
  using value = typename std::iterator_traits<Iterator>::value_type;
  using offset = typename std::iterator_traits<Iterator>::difference_type;

  quicksort(Iterator first, Iterator last, const Less& less)
      : first_(first), less_(less), grain_(std::clamp<offset>((last - first) / 64, 64, 4096)) {}

  auto by_reference() const noexcept {
    return [&less = less_](auto&& a, auto&& b) -> bool { return static_cast<bool>(less(a, b)); };
  }

  bool is_sorted(Iterator first, Iterator last) const {
    if (!std::is_sorted(first, first + 32, by_reference())) return false;
    const auto piece_is_sorted = [&](offset piece) {
      const Iterator from = first + piece * grain_;
      return std::is_sorted(from, from + std::min(grain_ + 1, last - from), by_reference());
    };
    return parallel_reduce(0, (last - first - 1) / grain_ + 1, true, piece_is_sorted, std::logical_and<>());
  }

  void sort_serially(Iterator first, Iterator last) const {
    if constexpr (is_cheap_v<value>) {
      boost::sort::pdqsort_branchless(first, last, by_reference());
    } else {
      boost::sort::pdqsort(first, last, by_reference());
    }
  }

  /// Moves the median of a scattered sample to the front.
  void choose_pivot(Iterator first, offset size) const {
    std::array<offset, 63> sample;
    const std::size_t count = size < 1024 ? 5 : size < 65'536 ? 15 : sample.size();
    auto seed = static_cast<std::uint64_t>(size);
    for (std::size_t i = 0; i < count; ++i) {
      seed = seed * 6364136223846793005U + 1442695040888963407U;  // Knuth's MMIX generator.
      sample[i] = static_cast<offset>((seed >> 16) % static_cast<std::uint64_t>(size));
    }
    std::nth_element(sample.data(), sample.data() + count / 2, sample.data() + count,
                     [&](offset a, offset b) { return by_reference()(first[a], first[b]); });
    if (sample[count / 2] != 0) std::iter_swap(first, first + sample[count / 2]);
  }

  /// Swaps if need be, with no branch.
  SPDAG_INLINE void order(value& low, value& high) const {
    const std::uint64_t mask = 0 - std::uint64_t{by_reference()(high, low)};
    std::uint64_t low_bits = 0, high_bits = 0;
    std::memcpy(&low_bits, std::addressof(low), sizeof low);
    std::memcpy(&high_bits, std::addressof(high), sizeof high);
    const std::uint64_t change = (low_bits ^ high_bits) & mask;
    low_bits ^= change;
    high_bits ^= change;
    std::memcpy(static_cast<void*>(std::addressof(low)), &low_bits, sizeof low);
    std::memcpy(static_cast<void*>(std::addressof(high)), &high_bits, sizeof high);
  }

  /// Partitions about the first element. Returns the ends of what is left to sort on its two sides.
  template <class Partition>
  SPDAG_INLINE std::pair<Iterator, Iterator> divide(Iterator first, Iterator last, Partition partition) const {
    // A copy can stay in a register.
    using held = std::conditional_t<is_cheap_v<value>, value, std::reference_wrapper<value>>;
    const auto less = by_reference();
    // Nothing here is less than the element before it. If the pivot is no greater either, its equals are in place.
    if (first != first_ && !less(first[-1], *first)) {
      return {first, partition(first + 1, last, [less, pivot = held(*first)](value& each) mutable {
                return !less(static_cast<value&>(pivot), each);
              })};
    }
    const Iterator middle = partition(first + 1, last,
                                      [less, pivot = held(*first)](value& each) mutable {
                                        return less(each, static_cast<value&>(pivot));
                                      }) -
                            1;
    if (middle != first) std::iter_swap(first, middle);
    return {middle, middle + 1};
  }

  /// For elements that fit a register, this is faster than pdqsort.
  void sort_words(Iterator first, Iterator last, int levels) const {
    while (last - first > 14) {
      if (levels-- == 0) return sort_serially(first, last);
      const offset quarter = (last - first) / 4;
      order(first[quarter], *first);
      order(*first, last[-quarter]);
      order(first[quarter], *first);
      const auto [left_end, right] = divide(first, last, [](auto... all) { return partition_serially(all...); });
      sort_words(first, left_end, levels);
      first = right;
    }
    for (Iterator next = first; next != last; ++next) {
      for (Iterator at = next; at != first; --at) order(at[-1], *at);
    }
  }

  /// When the levels run out, pdqsort's own bound keeps the whole within n log n.
  void sort(Iterator first, Iterator last, int levels) const {
    if constexpr (is_cheap_v<value> && std::is_trivially_copyable_v<value> && sizeof(value) <= sizeof(std::uint64_t)) {
      if (last - first <= grain_) return sort_words(first, last, levels);
    }
    if (last - first <= grain_ || levels == 0) return sort_serially(first, last);
    choose_pivot(first, last - first);
    const auto sides = divide(first, last, [](auto... all) { return detail::partition(all...); });
    fork_join([&] { sort(first, sides.first, levels - 1); }, [&] { sort(sides.second, last, levels - 1); });
  }

  Iterator first_;
  const Less& less_;
  offset grain_;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
