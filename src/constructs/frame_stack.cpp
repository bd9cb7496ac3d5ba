#include <algorithm>
#include <new>
#include <spdag/detail/frame_stack.hpp>

namespace spdag {
inline namespace v1 {
namespace detail {

/// Its bytes follow it.
struct alignas(frame_stack::alignment) frame_stack::segment {
  char* base() noexcept { return reinterpret_cast<char*>(this + 1); }

  segment* below;
  std::size_t size;
  segment* spare = nullptr;
  char* top = nullptr;  ///< While a segment above it is current.
};

frame_stack::segment* frame_stack::current() const noexcept {
  return base_ != nullptr ? reinterpret_cast<segment*>(base_) - 1 : nullptr;
}

void frame_stack::enter(segment& next, char* top) noexcept {
  base_ = next.base();
  crowded_ = base_ + next.size - slack;
  top_ = top;
}

void frame_stack::advance(std::size_t size) {
  constexpr std::size_t first_size = 4096 - sizeof(segment);
  segment* full = current();
  segment* next = full != nullptr ? full->spare : nullptr;
  if (next == nullptr || next->size < size) {
    const std::size_t bytes = std::max(size, full != nullptr ? 2 * full->size : first_size);
    void* memory = ::operator new(sizeof(segment) + bytes);
    ::operator delete(next);
    next = ::new (memory) segment{full, bytes};
  }
  if (full != nullptr) {
    full->spare = next;
    full->top = top_;
  }
  enter(*next, next->base());
}

// A segment that was too small for its first push is passed on the way down as well.
void frame_stack::retreat() noexcept {
  for (segment* empty = current(); is_empty() && empty->below != nullptr; empty = current()) {
    ::operator delete(std::exchange(empty->spare, nullptr));
    enter(*empty->below, empty->below->top);
  }
}

void frame_stack::release() noexcept {
  if (segment* first = current()) {
    ::operator delete(first->spare);
    ::operator delete(first);
  }
  *this = {};
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
