// How a construct holds a callable, and what it asks of one.
#pragma once

#include <functional>
#include <spdag/detail/config.hpp>
#include <type_traits>
#include <utility>

namespace spdag {
inline namespace v1 {
namespace detail {

/// Gives a pointer to a member the syntax of a call.
template <class Pointer>
class member_call {
 public:
  member_call(Pointer member) noexcept : member_(member) {}

  template <class... Args>
  std::invoke_result_t<Pointer, Args...> operator()(Args&&... args) const {
    return std::invoke(member_, std::forward<Args>(args)...);
  }

 private:
  Pointer member_;
};

/// A type to which an F converts, and whose call means what std::invoke does. Calling std::invoke itself would put
/// several more calls into each iteration of a loop in a build that is not optimised.
template <class F>
using callable_t =
    std::conditional_t<std::is_member_pointer_v<std::decay_t<F>>, member_call<std::decay_t<F>>, std::decay_t<F>>;

template <class T, class F, class Left, class Right, class = void>
inline constexpr bool combines_v = false;

/// Whether a const F takes these two operands, and gives something that can be cast to a T.
template <class T, class F, class Left, class Right>
inline constexpr bool combines_v<T, F, Left, Right,
                                 std::void_t<decltype(static_cast<T>(std::declval<const callable_t<F>&>()(
                                     std::declval<Left>(), std::declval<Right>())))>> = true;

template <class F, class Element, class = void>
inline constexpr bool decides_v = false;

/// Whether a const F takes this element, and gives something that can be tested as a condition.
template <class F, class Element>
inline constexpr bool
    decides_v<F, Element,
              std::void_t<decltype(static_cast<bool>(std::declval<const callable_t<F>&>()(std::declval<Element>())))>> =
        true;

}  // namespace detail
}  // namespace v1
}  // namespace spdag
