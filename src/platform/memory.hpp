// Mappings for stacks.
#pragma once

#include <cstddef>
#include <new>
#include <spdag/version.hpp>

namespace spdag {
inline namespace v1 {
namespace detail {

/// Large enough that a frame is unlikely to skip it, and a multiple of every page size.
inline constexpr std::size_t guard_size = std::size_t{64} << 10;

class no_stack : public std::bad_alloc {
 public:
  explicit no_stack(const char* message) noexcept : message_(message) {}
  const char* what() const noexcept override { return message_; }

 private:
  const char* message_;
};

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
