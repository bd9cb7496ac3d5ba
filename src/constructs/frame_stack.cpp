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
  // An empty segment that `reserve` has entered is too small for this push, so it is replaced like any spare.
  if (full != nullptr && is_empty() && full->below != nullptr) {
    full = full->below;
  } else if (full != nullptr) {
    full->top = top_;
  }
  segment* next = full != nullptr ? full->spare : nullptr;
  if (next == nullptr || next->size < size) {
    const std::size_t bytes = std::max(size, full != nullptr ? 2 * full->size : first_size);
    void* memory = ::operator new(sizeof(segment) + bytes);
    ::operator delete(next);
    next = ::new (memory) segment{full, bytes};
  }
  if (full != nullptr) full->spare = next;
  enter(*next, next->base());
}

// Of two spares it keeps the larger, within reason, so that a call which crosses two boundaries soon crosses one.
void frame_stack::retreat() noexcept {
  constexpr std::size_t largest_kept = 1 << 20;
  segment* kept = current();
  segment* below = kept->below;
  if (below == nullptr) return;
  segment* dropped = std::exchange(kept->spare, nullptr);
  if (dropped != nullptr && dropped->size <= largest_kept) std::swap(kept, dropped);
  ::operator delete(dropped);
  kept->below = below;
  below->spare = kept;
  enter(*below, below->top);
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
