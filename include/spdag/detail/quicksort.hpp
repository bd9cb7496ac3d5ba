// Quicksort with a parallel partition, down to pieces for a serial sort. Every choice depends on the input alone.
#pragma once

#include <algorithm>
#include <array>
#include <boost/sort/pdqsort/pdqsort.hpp>
#include <cstring>
#include <spdag/detail/partition.hpp>
#include <spdag/detail/presorted.hpp>
#include <spdag/detail/sampler.hpp>
#include <spdag/detail/string_sort.hpp>
#include <spdag/fork_join.hpp>

namespace spdag {
inline namespace v1 {
namespace detail {

template <class Iterator, class Less>
class SPDAG_PER_MODE quicksort {
 public:
  static void run(Iterator first, Iterator last, const Less& less) {
    const quicksort self(first, last, less);
    int levels = 0;
    for (offset size = last - first; size > 1; size /= 2) levels += 2;
    const auto sort_part = [&](Iterator from, Iterator to) { quicksort(from, to, less).sort(from, to, levels); };
    const auto sort_all = [&] {
      if (!detail::sort_if_presorted(first, last, self.by_reference(), sort_part)) sort_part(first, last);
    };
    last - first <= self.grain_ ? sort_all() : start_construct(sort_all);
  }

 private:
  using value = typename std::iterator_traits<Iterator>::value_type;
  using offset = typename std::iterator_traits<Iterator>::difference_type;

  static constexpr bool has_string_leaves = is_string_v<value> && is_ascending_v<Less, value>;

  quicksort(Iterator first, Iterator last, const Less& less)
      : first_(first), less_(less), grain_(grain_for(last - first)) {}

  /// The length of the longest leaf. A string costs less in a leaf than in a partition, so those leaves are long.
  static offset grain_for(offset size) noexcept {
    if constexpr (has_string_leaves) return std::clamp<offset>(size / 16, 1024, string_sort<Iterator>::longest);
    return std::clamp<offset>(size / 64, 64, 4096);
  }

  auto by_reference() const noexcept {
    return [&less = less_](auto&& a, auto&& b) -> bool { return static_cast<bool>(less(a, b)); };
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
    std::generate_n(sample.data(), count, sampler(size));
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
    } else if constexpr (has_string_leaves) {
      if (last - first > 16 && last - first <= grain_) return string_sort<Iterator>::run(first, last);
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
