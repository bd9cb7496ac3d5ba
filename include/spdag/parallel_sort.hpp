#pragma once

/// @addtogroup topic_algorithms

#include <spdag/detail/hide_macros.hpp>

#include <deque>
#include <spdag/detail/callable.hpp>
#include <spdag/detail/iterators.hpp>
#include <spdag/detail/merge_sort.hpp>
#include <spdag/detail/number_sort.hpp>
#include <spdag/detail/quicksort.hpp>

namespace spdag {
inline namespace v1 {
namespace detail {

/// Whether the sorts can work on an iterator's elements where they are, from several tasks at once.
template <class Iterator>
inline constexpr bool sorts_in_place_v = has_category_v<Iterator, std::random_access_iterator_tag> &&
                                         std::is_same_v<reference_t<Iterator>, element_t<Iterator>&> &&
                                         sizeof(difference_t<Iterator>) <= sizeof(std::ptrdiff_t);

template <bool Stable, class Iterator, class Less>
SPDAG_PER_MODE void sort_in_place(Iterator first, Iterator last, const Less& less) {
  using value = element_t<Iterator>;
  constexpr bool descends = is_descending_v<Less, value>;
  if constexpr (Stable) {
    merge_sort<Iterator, Less>::run(first, last, less);
  } else if constexpr (is_number_v<value> && (descends || is_ascending_v<Less, value>)) {
    number_sort<Iterator, descends>::run(first, last);
  } else if constexpr (is_string_v<value> && descends) {
    detail::sort_in_place<false>(std::make_reverse_iterator(last), std::make_reverse_iterator(first), std::less<>());
  } else {
    quicksort<Iterator, Less>::run(first, last, less);
  }
}

/// Proxies may share a word, as those of a std::vector<bool> do, so only one task reads and writes them.
template <bool Stable, class Iterator, class Less>
SPDAG_PER_MODE void sort_in_buffer(Iterator first, std::ptrdiff_t length, const Less& less) {
  using value = element_t<Iterator>;
  constexpr bool is_bool = std::is_same_v<value, bool>;
  std::conditional_t<is_bool, std::deque<bool>, std::vector<value>> buffer;
  if constexpr (!is_bool) buffer.reserve(static_cast<std::size_t>(length));
  const auto move_back = [&] {
    for (value& each : buffer) {
      *first = std::move(each);
      ++first;
    }
  };
  SPDAG_TRY {
    for (Iterator at = first; length > 0; --length, ++at) buffer.push_back(detail::move_from(at));
    detail::sort_in_place<Stable>(buffer.begin(), buffer.end(), less);
  }
  SPDAG_CATCH(...) {
    move_back();
    SPDAG_RETHROW;
  }
  move_back();
}

template <bool Stable, class Iterator, class End, class Less>
SPDAG_PER_MODE void run_sort(Iterator first, End last, Less&& less) {
  using value = element_t<Iterator>;
  using reference = reference_t<Iterator>;
  constexpr bool yields_copies = std::is_same_v<std::remove_const_t<reference>, value>;
  static_assert(can_jump_v<Iterator>, "a parallel sort needs random-access iterators");
  static_assert(std::is_assignable_v<reference, value> && !yields_copies,
                "a parallel sort needs elements that it can write: not const, and not temporary copies");
  static_assert(combines_v<bool, Less, value&, value&>,
                "the comparison of a parallel sort must take two elements, return a bool, and be callable as const");
  const callable_t<Less>& shared = less;
  const std::ptrdiff_t length = detail::length_of(first, last);
  if constexpr (sorts_in_place_v<Iterator>) {
    detail::sort_in_place<Stable, Iterator>(first, first + static_cast<difference_t<Iterator>>(length), shared);
  } else {
    detail::sort_in_buffer<Stable>(first, length, shared);
  }
}

}  // namespace detail

/// Sorts [first, last) in O(n log n) on every input, with extra memory that is bounded for each worker. The order of
/// equal elements depends on the input alone.
///
/// `less` is a strict weak order, shared and called as const. Numbers and strings sort fastest with std::less or
/// std::greater. A cancellation or a failure to allocate that memory keeps every element. If `less` throws, the
/// elements are valid but unspecified, as after std::sort.
///
/// `last` may be a sentinel. Elements behind proxies are moved to a buffer as large as the range, and sorted there.
template <class Iterator, class Less = std::less<>, class End = Iterator>
SPDAG_PER_MODE void parallel_sort(Iterator first, End last, Less&& less = {}) {
  detail::run_sort<false>(first, last, less);
}

/// Sorts as parallel_sort() does, but keeps the order of equal elements. It needs a buffer as large as the range. If
/// `less` throws, the range still holds every element.
template <class Iterator, class Less = std::less<>, class End = Iterator>
SPDAG_PER_MODE void parallel_stable_sort(Iterator first, End last, Less&& less = {}) {
  detail::run_sort<true>(first, last, less);
}

}  // namespace v1
}  // namespace spdag

#include <spdag/detail/restore_macros.hpp>
