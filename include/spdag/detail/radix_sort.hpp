// A serial radix sort for as many elements as fit in a cache, through a buffer of the same size.
//
// It orders the elements by the leading bits in which their keys differ, in one or two counting passes. It takes a few
// more bits than it needs to number the elements, so that most end up alone with their prefix. One scan then finds the
// runs that share a prefix and are out of order, and sorts those in the same way.
#pragma once

#include <algorithm>
#include <memory>
#include <spdag/detail/sort_keys.hpp>
#include <utility>

namespace spdag {
inline namespace v1 {
namespace detail {

/// `KeyOf` maps a T to an unsigned integer. If it throws std::bad_alloc, it has moved nothing.
template <class T, class KeyOf>
class radix_sort {
 public:
  explicit radix_sort(std::ptrdiff_t capacity)
      : buffer_(new T[static_cast<std::size_t>(capacity)]),
        counts_(new std::uint32_t[std::size_t{2} << digit_limit(capacity)]) {}

  /// Sorts one range, with a buffer of its own if it needs one.
  template <class Iterator>
  static void run(Iterator first, Iterator last) {
    if (last - first <= longest_insertion) return insert_each(first, last);
    radix_sort(last - first)(first, last);
  }

  /// The range is no longer than the capacity.
  template <class Iterator>
  void operator()(Iterator first, Iterator last) {
    if (last - first <= longest_insertion) return insert_each(first, last);
    key low = key_of(*first), high = low;
    for (Iterator at = first; at != last; ++at) {
      low = std::min(low, key_of(*at));
      high = std::max(high, key_of(*at));
    }
    if (low == high) return;
    const unsigned width = width_of(high - low), limit = digit_limit(last - first);
    const unsigned shift = width - std::min(width, 2 * limit);
    const auto prefix = [low, shift](T each) { return static_cast<std::uint32_t>((key_of(each) - low) >> shift); };
    if (width <= limit) return sort_by_one_digit(first, last, width, prefix);
    sort_by_two_digits(first, last, (width - shift + 1) / 2, prefix);
    if (shift == 0) return;

    for (Iterator at = first; (at = std::is_sorted_until(at, last, by_key())) != last;) {
      const std::uint32_t shared = prefix(*at);
      Iterator run = at - 1;
      while (run != first && prefix(run[-1]) == shared) --run;
      while (at != last && prefix(*at) == shared) ++at;
      (*this)(run, at);
    }
  }

  static auto by_key() noexcept {
    return [](T a, T b) { return key_of(a) < key_of(b); };
  }

 private:
  using key = std::invoke_result_t<KeyOf, T>;
  static constexpr KeyOf key_of{};
  static constexpr std::ptrdiff_t longest_insertion = 24;

  /// The most bits in a digit. More would cost more in counters, or in cache misses, than they save in runs.
  static unsigned digit_limit(std::ptrdiff_t size) noexcept {
    return std::min(width_of(static_cast<std::uint64_t>(size)) / 2 + 3, 11U);
  }

  template <class Iterator>
  static void insert_each(Iterator first, Iterator last) {
    for (Iterator next = first; next != last; ++next) {
      const T held = *next;
      Iterator hole = next;
      for (; hole != first && key_of(held) < key_of(hole[-1]); --hole) *hole = hole[-1];
      *hole = held;
    }
  }

  /// Copies the range to `to`, stably by digit. `counts` says how many elements have each digit, and is used up.
  template <class From, class To, class Digit>
  static void scatter(From first, From last, To to, std::uint32_t* counts, std::uint32_t digits, Digit digit) {
    std::uint32_t start = 0;
    for (std::uint32_t d = 0; d < digits; ++d) start += std::exchange(counts[d], start);
    for (; first != last; ++first) {
      const T each = *first;
      to[counts[digit(each)]++] = each;
    }
  }

  template <class Iterator, class Prefix>
  void sort_by_one_digit(Iterator first, Iterator last, unsigned bits, Prefix prefix) {
    std::uint32_t* const counts = counts_.get();
    std::fill_n(counts, 1U << bits, 0);
    for (Iterator at = first; at != last; ++at) ++counts[prefix(*at)];
    scatter(first, last, buffer_.get(), counts, 1U << bits, prefix);
    std::copy_n(buffer_.get(), last - first, first);
  }

  template <class Iterator, class Prefix>
  void sort_by_two_digits(Iterator first, Iterator last, unsigned bits, Prefix prefix) {
    const std::uint32_t digits = 1U << bits;
    const auto lower = [=](T each) { return prefix(each) & (digits - 1); };
    const auto upper = [=](T each) { return prefix(each) >> bits; };
    std::uint32_t *const lowers = counts_.get(), *const uppers = lowers + digits;
    std::fill_n(lowers, 2 * digits, 0);
    for (Iterator at = first; at != last; ++at) {
      const T each = *at;
      ++lowers[lower(each)];
      ++uppers[upper(each)];
    }
    scatter(first, last, buffer_.get(), lowers, digits, lower);
    scatter(buffer_.get(), buffer_.get() + (last - first), first, uppers, digits, upper);
  }

  std::unique_ptr<T[]> buffer_;
  std::unique_ptr<std::uint32_t[]> counts_;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
