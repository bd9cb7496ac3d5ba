#pragma once

#include <cstddef>

#include "check/thread_state.hpp"

namespace spdag {
inline namespace v1 {
namespace detail::checker {

/// Checks an access of any size by the running task, if there is one. It takes the turn.
void check_range(const volatile void* address, std::size_t size, bool is_write, const void* return_address) noexcept;

/// Checks the freeing of a block, as a write of the parts that have been used and of its start. It needs the turn.
void check_free(thread_state& self, std::uintptr_t address, std::size_t size, std::uintptr_t return_address);

}  // namespace detail::checker
}  // namespace v1
}  // namespace spdag
