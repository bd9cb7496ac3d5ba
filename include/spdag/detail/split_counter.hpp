// The wait-free join of Nowa (Schmaus and others, IPDPS 2021), for a parent whose continuation can be stolen.
//
// Invariant: each steal leaves one child that will not find its parent. The parent counts steals privately, and such
// children count down from zero, which stands for the paper's maximum. So the count cannot come back to zero until the
// parent has added its steals, and whoever then makes it so goes on with the parent.
#pragma once

#include <cstdint>
#include <spdag/detail/atomic.hpp>
#include <utility>

namespace spdag {
inline namespace v1 {
namespace detail {

class split_counter {
 public:
  // These three are for whoever runs the parent.
  void note_steal() noexcept { ++steals_; }
  bool has_steals() const noexcept { return steals_ != 0; }

  /// Once the parent can be resumed by another thread. True if the caller is to resume it.
  bool parent_arrives() noexcept {
    const std::uint64_t steals = std::exchange(steals_, 0);
    return count_.fetch_add(steals, std::memory_order_acq_rel) + steals == 0;  // Pairs with child_arrives.
  }

  /// True if the caller is to resume the parent.
  bool child_arrives() noexcept {
    return count_.fetch_sub(1, std::memory_order_acq_rel) == 1;  // Pairs with the other arrivals.
  }

 private:
  std::uint64_t steals_ = 0;
  atomic<std::uint64_t> count_{0};
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
