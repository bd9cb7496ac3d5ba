#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "check/fatal.hpp"

namespace spdag {
inline namespace v1 {
namespace detail::checker {

/// Address space that reads as zero, and takes memory only where it is written.
void* reserve_zeroed(std::size_t size) noexcept;

/// Small objects that are known by 32-bit numbers, of which 0 is never used. A free one loses its first four bytes.
template <class T>
class slab {
 public:
  T& operator[](std::uint32_t index) const noexcept { return items_[index]; }
  std::uint32_t index_of(const T& item) const noexcept { return static_cast<std::uint32_t>(&item - items_); }
  /// Every number so far is below this.
  std::uint32_t end() const noexcept { return end_; }

  std::uint32_t take() noexcept {
    const std::uint32_t taken = first_free_;
    if (SPDAG_UNLIKELY(taken == 0)) return extend();
    __builtin_memcpy(&first_free_, &items_[taken], sizeof first_free_);
    return taken;
  }

  void give(std::uint32_t index) noexcept {
    __builtin_memcpy(static_cast<void*>(&items_[index]), &first_free_, sizeof first_free_);
    first_free_ = index;
  }

 private:
  static constexpr std::uint32_t capacity = 1U << 30;

  std::uint32_t extend() noexcept {
    if (items_ == nullptr) items_ = static_cast<T*>(reserve_zeroed(capacity * sizeof(T)));
    if (end_ == capacity) stop_checking("this run is too large to check");
    return end_++;
  }

  T* items_ = nullptr;
  std::uint32_t end_ = 1, first_free_ = 0;
};

}  // namespace detail::checker
}  // namespace v1
}  // namespace spdag
