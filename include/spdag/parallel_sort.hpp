#pragma once

#include <spdag/detail/merge_sort.hpp>
#include <spdag/detail/number_sort.hpp>
#include <spdag/detail/quicksort.hpp>

namespace spdag {
inline namespace v1 {
namespace detail {

template <class Iterator>
constexpr void require_sortable() noexcept {
  using traits = std::iterator_traits<Iterator>;
  static_assert(std::is_base_of_v<std::random_access_iterator_tag, typename traits::iterator_category>,
                "a parallel sort needs random-access iterators");
  static_assert(std::is_same_v<typename traits::reference, typename traits::value_type&>,
                "a parallel sort needs elements that it can write separately: not const, and not a std::vector<bool>");
}

}  // namespace detail

/// Sorts [first, last) in O(n log n) on every input, with extra memory that is bounded for each worker. The order of
/// equal elements depends on the input alone.
///
/// `less` is a strict weak order, shared and called as const. Numbers and strings sort fastest with std::less or
/// std::greater. A cancellation or a failure to allocate that memory keeps every element. If `less` throws, the
/// elements are valid but unspecified, as after std::sort.
template <class Iterator, class Less = std::less<>>
void parallel_sort(Iterator first, Iterator last, Less&& less = {}) {
  detail::require_sortable<Iterator>();
  using value = typename std::iterator_traits<Iterator>::value_type;
  using order = std::decay_t<Less>;
  constexpr bool descends = detail::is_descending_v<order, value>;
  if constexpr (detail::is_number_v<value> && (descends || detail::is_ascending_v<order, value>)) {
    detail::number_sort<Iterator, descends>::run(first, last);
  } else if constexpr (detail::is_string_v<value> && descends) {
    spdag::parallel_sort(std::make_reverse_iterator(last), std::make_reverse_iterator(first));
  } else {
    detail::quicksort<Iterator, order>::run(first, last, less);
  }
}

/// The same, but keeps the order of equal elements, and needs a buffer as large as the range. If `less` throws, the
/// range still holds every element.
template <class Iterator, class Less = std::less<>>
void parallel_stable_sort(Iterator first, Iterator last, Less&& less = {}) {
  detail::require_sortable<Iterator>();
  detail::merge_sort<Iterator, std::decay_t<Less>>::run(first, last, less);
}

}  // namespace v1
}  // namespace spdag
