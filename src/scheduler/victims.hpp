// One thief's choice of victim. A slot at distance r, which it shares with n slots in all, has weight 1 / (n r^2)
// (Williams and Elliott, "Libfork", equation 6): near victims are preferred however many far ones there are.
//
// Invariant: every slot but the thief's own can be picked.
#pragma once

#include <algorithm>
#include <cassert>
#include <cstddef>
#include <cstdint>
#include <spdag/version.hpp>
#include <vector>

#include "platform/topology.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

class victim_table {
 public:
  /// Weighs the slots as seen from slot `self`. A CPU may be unknown (-1) or repeated. If this throws, the table is
  /// unchanged.
  void rebuild(const topology& machine, const std::vector<int>& cpu_of_slot, std::size_t self);

  /// The number of slots at the last rebuild; zero before the first.
  std::size_t slots() const noexcept { return slots_; }

  /// Maps 32 uniform bits to a slot other than `self`. Needs `slots() >= 2`.
  std::size_t pick(std::uint32_t random) const noexcept {
    assert(slots_ >= 2);
    const auto victim = static_cast<std::size_t>(std::upper_bound(cuts_.begin(), cuts_.end(), random) - cuts_.begin());
    return victim < self_ ? victim : victim + 1;
  }

 private:
  std::vector<std::uint32_t> cuts_;  // Where one victim's share of the 32-bit range ends and the next one's begins.
  std::size_t slots_ = 0;
  std::size_t self_ = 0;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
