#include "platform/barrier.hpp"

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <thread>

#include "platform/sanitizer.hpp"

#if __has_include(<sys/single_threaded.h>)
#include <sys/single_threaded.h>
#endif

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

bool membarrier(int command) noexcept { return syscall(SYS_membarrier, command, 0, 0) == 0; }

#if __has_include(<sys/single_threaded.h>)
// Registering is thousands of times quicker before the process has a second thread.
[[gnu::constructor]] void register_early() noexcept {
  if (__libc_single_threaded != 0) membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
}
#endif

}  // namespace

bool heavy_fence_works() noexcept {
  return !sanitizer::checks_threads() && membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED) &&
         membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED);
}

void heavy_fence() noexcept {
  SPDAG_STEP();
  if (membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED)) return;
  // A sandbox has closed round a running scheduler. No processor keeps a store to itself for anywhere near this long.
  std::this_thread::sleep_for(std::chrono::milliseconds(2));
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
