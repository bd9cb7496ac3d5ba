// The arithmetic that the kinds of pace share.
#pragma once

#include <algorithm>
#include <spdag/detail/pace.hpp>

namespace spdag {
inline namespace v1 {
namespace detail {

/// A *slice* is the time for which a loop may run with no look at the limit. It should hide the cost of a fork, yet end
/// well before a thief would seize.
inline constexpr std::uint64_t slice_nanoseconds = 3000;

/// A batch without chunks that runs into slow iterations cannot be shared, so its speed never takes it beyond this.
inline constexpr extent largest_whole_batch = 4096;

/// About how many iterations fit in a slice, going by `done` that took `elapsed`. A small sample says little, so it is
/// at most sixteen times `done`.
constexpr extent fitting_a_slice(extent done, std::uint64_t elapsed) noexcept {
  constexpr extent fastest_growth = 16;
  // Doubling and halving avoid a division, and the halves of a range come in no finer sizes anyway.
  extent fitting = done * fastest_growth;
  for (std::uint64_t cost = elapsed * fastest_growth; cost > slice_nanoseconds && fitting > 1; cost /= 2) fitting /= 2;
  return fitting;
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
