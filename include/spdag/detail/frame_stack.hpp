// A geometric segmented stack for coroutine frames, after libfork (Williams and Elliott, section III-A).
//
// Invariant: except between reserve and push, only the first segment is ever current while empty. One spare is kept
// above the current segment, so that calls at a boundary do not allocate each time.
#pragma once

#include <cstddef>
#include <functional>
#include <spdag/detail/checked.hpp>
#include <spdag/detail/config.hpp>
#include <utility>

namespace spdag {
inline namespace v1 {
namespace detail {

/// Plain data, which its owner moves about and finally releases.
class frame_stack {
 public:
  static constexpr std::size_t alignment = __STDCPP_DEFAULT_NEW_ALIGNMENT__;

  /// Makes room for one small push, so that a coroutine's entry need not prepare for a call. Throws std::bad_alloc.
  SPDAG_INLINE void reserve() {
    if (SPDAG_UNLIKELY(top_ >= crowded_)) advance(0);
  }

  /// After reserve. Throws std::bad_alloc.
  SPDAG_INLINE void* push(std::size_t size) {
    size = (size + alignment - 1) / alignment * alignment;
    if (size > slack && SPDAG_UNLIKELY(size - slack > static_cast<std::size_t>(crowded_ - top_))) advance(size);
    note_reuse(top_, size);
    return std::exchange(top_, top_ + size);
  }

  /// Follows a reserve after which nothing was pushed.
  void give_back() noexcept {
    if (base_ != nullptr) pop(top_);
  }

  /// `newest` is the result of the last push that has not been popped.
  SPDAG_INLINE void pop(void* newest) noexcept {
    top_ = static_cast<char*>(newest);
    if (SPDAG_UNLIKELY(top_ == base_)) retreat();
  }

  /// For an address that the last push gave: whether it has not been popped.
  bool holds(const void* pushed) const noexcept { return !std::less<>()(pushed, base_) && std::less<>()(pushed, top_); }
  bool is_empty() const noexcept { return top_ == base_; }
  /// Frees an empty stack's memory.
  void release() noexcept;

 private:
  struct segment;
  static constexpr std::size_t slack = 1024;

  SPDAG_API __attribute__((cold)) void advance(std::size_t size);
  SPDAG_API __attribute__((cold)) void retreat() noexcept;
  segment* current() const noexcept;
  void enter(segment& next, char* top) noexcept;

  char* top_ = nullptr;
  char* crowded_ = nullptr;  ///< `slack` bytes before the segment's end.
  char* base_ = nullptr;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
