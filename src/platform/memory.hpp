// Mappings for stacks.
#pragma once

#include <algorithm>
#include <cstddef>
#include <new>
#include <spdag/version.hpp>

#include "platform/sanitizer.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

/// Large enough that a frame is unlikely to skip it, and a multiple of every page size.
inline constexpr std::size_t guard_size = std::size_t{64} << 10;

class no_stack : public std::bad_alloc {
 public:
  static constexpr const char* refused = "spdag: cannot map a stack: out of memory, address space or mappings";
  static constexpr const char* too_many = "spdag: out of stacks: too many tasks are waiting at once";

  explicit no_stack(const char* message) noexcept : message_(message) {}
  const char* what() const noexcept override { return message_; }

 private:
  const char* message_;
};

/// Linux's default limit on a process's mappings.
inline constexpr std::size_t usual_mapping_limit = 65530;

/// How many stacks fit in a limit on mappings if none of them merge. This leaves the rest of the program an eighth,
/// since at that limit malloc and thread creation fail too.
inline std::size_t stacks_within(std::size_t mappings) noexcept {
  // A stack and its guard are two mappings. The sanitizers add their own, and ThreadSanitizer has few fibers.
  const std::size_t stacks = mappings / 8 * 7 / (sanitizer::checks_addresses() ? 4 : 2);
  return sanitizer::checks_threads() ? std::min<std::size_t>(stacks, 4000) : stacks;
}

/// How many stacks the process may have at once: 262,144 where the kernel has guard regions, and elsewhere as many as
/// fit in most of its limit on mappings.
std::size_t max_stacks() noexcept;

/// `size` bytes, a multiple of guard_size, above a guard. Throws a std::bad_alloc that names the limit.
void* map_stack(std::size_t size);
void unmap_stack(void* bottom, std::size_t size) noexcept;

/// Discards the whole pages among the first `size` bytes of a stack.
void release_pages(void* bottom, std::size_t size) noexcept;

}  // namespace detail
}  // namespace v1
}  // namespace spdag
