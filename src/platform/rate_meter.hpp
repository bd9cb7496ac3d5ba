#pragma once

#include <cstdint>

#include "platform/processor.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

/// Tells whether one thread's operations come so fast that some 50 ns more for each would matter.
class rate_meter {
 public:
  /// Counts an operation. True if it completes a long run of quick ones.
  bool is_quick() noexcept {
    const std::uint64_t now = rough_nanoseconds();
    if (operations_ == 0 || now - began_ > run_nanoseconds) {
      began_ = now;
      operations_ = 0;
    }
    operations_ = (operations_ + 1) % run_length;
    return operations_ == 0;
  }

 private:
  // Halving a range makes a short run of quick operations, which must not count.
  static constexpr unsigned run_length = 24;
  static constexpr std::uint64_t run_nanoseconds = run_length * std::uint64_t{3000};

  unsigned operations_ = 0;
  std::uint64_t began_ = 0;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
