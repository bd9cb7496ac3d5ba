#pragma once

#include <spdag/detail/config.hpp>

namespace spdag {
inline namespace v1 {
namespace detail::checker {

inline constexpr int status_with_races = 66, status_if_unchecked = 67;

/// Says why the program cannot be checked, and ends it.
[[noreturn]] void stop_checking(const char* why) noexcept;

}  // namespace detail::checker
}  // namespace v1
}  // namespace spdag
