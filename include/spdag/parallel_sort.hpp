#pragma once

#include <spdag/detail/merge_sort.hpp>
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

/// Sorts [first, last) in place, in O(n log n) on every input. The order of equal elements depends on the input alone.
///
/// `less` is a strict weak order, shared and called as const. A cancellation keeps every element. If `less` throws, the
/// elements are valid but unspecified, as after std::sort.
template <class Iterator, class Less = std::less<>>
void parallel_sort(Iterator first, Iterator last, Less&& less = {}) {
  detail::require_sortable<Iterator>();
  detail::quicksort<Iterator, std::decay_t<Less>>::run(first, last, less);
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
