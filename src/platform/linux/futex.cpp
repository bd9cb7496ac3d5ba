#include "platform/futex.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <ctime>

namespace spdag {
inline namespace v1 {
namespace detail {

void futex_wait(std::atomic<int>& word, int expected, time_point deadline) noexcept {
  const auto since_boot = std::chrono::nanoseconds(deadline.time_since_epoch()).count();
  const timespec until{since_boot / 1'000'000'000, since_boot % 1'000'000'000};
  syscall(SYS_futex, &word, FUTEX_WAIT_BITSET_PRIVATE, expected, deadline == time_point::max() ? nullptr : &until,
          nullptr, FUTEX_BITSET_MATCH_ANY);
}

void futex_wake(std::atomic<int>& word) noexcept { syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1); }

}  // namespace detail
}  // namespace v1
}  // namespace spdag
