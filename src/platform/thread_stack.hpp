// The stack that the system gave a thread.
#pragma once

#include <cstdint>
#include <spdag/version.hpp>

namespace spdag {
inline namespace v1 {
namespace detail {

struct address_range {
  bool holds(std::uintptr_t address) const noexcept { return address - low < high - low; }

  std::uintptr_t low = 0, high = 0;
};

/// The part of the calling thread's stack that may be counted on, or an empty range if that is unknown. It is slow.
address_range find_thread_stack() noexcept;

}  // namespace detail
}  // namespace v1
}  // namespace spdag
