// The history of each cell of the address space. Changes need the turn.
#pragma once

#include <algorithm>

#include "check/history.hpp"

namespace spdag {
inline namespace v1 {
namespace detail::checker {

class shadow {
 public:
  static void prepare() noexcept;

  /// Null if nothing near `address` has been used. The next cells follow it, up to a multiple of chunk_size.
  SPDAG_INLINE static history* find(std::uintptr_t address) noexcept {
    history* const chunk = chunk_of(address);
    return SPDAG_LIKELY(chunk != nullptr) ? chunk + address % chunk_size / cell_size : nullptr;
  }

  static history& at(std::uintptr_t address) noexcept {
    if (history*& chunk = chunk_of(address); chunk == nullptr)
      chunk = static_cast<history*>(reserve_zeroed(chunk_size));
    return *find(address);
  }

  static history peek(std::uintptr_t address) noexcept {
    const history* const cell = find(address);
    return cell != nullptr ? *cell : untouched;
  }

  /// Gives each cell that the range overlaps a history with no accesses.
  static void fill(std::uintptr_t low, std::uintptr_t high, history value) noexcept;

  static constexpr std::uintptr_t chunk_size = std::uintptr_t{4} << 20;

 private:
  static constexpr std::uintptr_t chunks = (std::uintptr_t{1} << 48) / chunk_size;

  SPDAG_INLINE static history*& chunk_of(std::uintptr_t address) noexcept {
    return directory[address / chunk_size % chunks];
  }

  static inline history** directory = nullptr;
};

}  // namespace detail::checker
}  // namespace v1
}  // namespace spdag
