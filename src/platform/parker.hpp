#pragma once

#include <spdag/detail/config.hpp>

#include "platform/futex.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

/// Blocks one thread. An unpark that comes first is remembered, and park may return without one.
class parker {
 public:
  void park(time_point deadline = time_point::max()) noexcept {
    SPDAG_STEP();
    if (int expected = awake; state_.compare_exchange_strong(expected, parked)) futex_wait(state_, parked, deadline);
    state_.exchange(awake);
  }

  void unpark() noexcept {
    SPDAG_STEP();
    if (state_.exchange(notified) == parked) futex_wake(state_);
  }

 private:
  static constexpr int awake = 0, parked = 1, notified = 2;

  std::atomic<int> state_{awake};
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
