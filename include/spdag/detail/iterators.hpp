// What an iterator can do. Those of C++20's views can often do more than their category says, and std::iterator_traits
// takes one whose difference is a 128-bit integer for an output iterator. So these ask the iterator itself.
#pragma once

#include <iterator>
#include <spdag/detail/config.hpp>
#include <type_traits>
#include <vector>

namespace spdag {
inline namespace v1 {
namespace detail {

#ifdef __cpp_lib_ranges
template <class Iterator>
using element_t = std::iter_value_t<Iterator>;
template <class Iterator>
using difference_t = std::iter_difference_t<Iterator>;
#else
template <class Iterator>
using element_t = typename std::iterator_traits<Iterator>::value_type;
template <class Iterator>
using difference_t = typename std::iterator_traits<Iterator>::difference_type;
#endif

template <class Iterator>
using reference_t = decltype(*std::declval<Iterator&>());

template <class Iterator, class Category, class = void>
inline constexpr bool has_category_v = false;
template <class Iterator, class Category>
inline constexpr bool
    has_category_v<Iterator, Category, std::void_t<typename std::iterator_traits<Iterator>::iterator_category>> =
        std::is_base_of_v<Category, typename std::iterator_traits<Iterator>::iterator_category>;

/// Whether the distance to an End is known at once, and the iterator can go that far in one step.
template <class Iterator, class End = Iterator, class = void>
inline constexpr bool can_jump_v = false;
template <class Iterator, class End>
inline constexpr bool can_jump_v<
    Iterator, End,
    std::void_t<decltype(std::declval<const Iterator&>() + (std::declval<End>() - std::declval<Iterator>()))>> = true;

template <class Iterator>
inline constexpr bool can_reread_v =
#ifdef __cpp_lib_ranges
    std::forward_iterator<Iterator> ||
#endif
    has_category_v<Iterator, std::forward_iterator_tag>;

/// Whether the elements are writable bits of a std::vector<bool>, of which neighbours share a word.
template <class Iterator>
inline constexpr bool yields_bits_v = std::is_same_v<reference_t<Iterator>, std::vector<bool>::reference>;

template <class Iterator, class End>
std::ptrdiff_t length_of(Iterator first, const End& last) {
  if constexpr (can_jump_v<Iterator, End>) {
    return static_cast<std::ptrdiff_t>(last - first);
  } else {
    std::ptrdiff_t length = 0;
    for (; first != last; ++first) ++length;
    return length;
  }
}

template <class Iterator>
void skip(Iterator& at, std::ptrdiff_t count) {
  if constexpr (can_jump_v<Iterator>) {
    at += static_cast<difference_t<Iterator>>(count);
  } else {
    for (; count > 0; --count) ++at;
  }
}

/// The element, to be moved from. A proxy may have its own way of giving that.
template <class Iterator>
decltype(auto) move_from(Iterator& at) {
#ifdef __cpp_lib_ranges
  return std::ranges::iter_move(at);
#else
  using reference = reference_t<Iterator>;
  return static_cast<
      std::conditional_t<std::is_reference_v<reference>, std::remove_reference_t<reference>&&, reference>>(*at);
#endif
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
