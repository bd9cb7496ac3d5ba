// What an iterator can do. Those of C++20's views can often do more than their category says.
#pragma once

#include <iterator>
#include <spdag/version.hpp>
#include <type_traits>

namespace spdag {
inline namespace v1 {
namespace detail {

template <class Iterator, class End, class = void>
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
    std::is_base_of_v<std::forward_iterator_tag, typename std::iterator_traits<Iterator>::iterator_category>;

}  // namespace detail
}  // namespace v1
}  // namespace spdag
