#pragma once

#include "check/strand_set.hpp"

namespace spdag {
inline namespace v1 {
namespace detail::checker {

/// Has the checker watch the calling thread, whose first task follows `before`.
void begin_thread(const strand_set& before) noexcept;

}  // namespace detail::checker
}  // namespace v1
}  // namespace spdag
