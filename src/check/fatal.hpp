#pragma once

#include <new>
#include <spdag/detail/config.hpp>
#include <utility>

namespace spdag {
inline namespace v1 {
namespace detail::checker {

inline constexpr int status_with_races = 66, status_if_unchecked = 67;

/// Says why the program cannot be checked, and ends it.
[[noreturn]] void stop_checking(const char* why) noexcept;

/// Makes an object that the checker cannot go on without.
template <class T, class... Args>
T* make_or_stop(Args&&... args) noexcept {
  T* const made = new (std::nothrow) T(std::forward<Args>(args)...);
  if (made == nullptr) stop_checking("there is no memory left for the checker");
  return made;
}

}  // namespace detail::checker
}  // namespace v1
}  // namespace spdag
