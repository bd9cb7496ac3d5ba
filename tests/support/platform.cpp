#include "support/platform.hpp"

#ifdef __GLIBC__
#include <malloc.h>
#endif

#include <string_view>

#include "support/scale.hpp"

namespace support {

bool has_linux_back_end() { return std::string_view(SPDAG_TEST_PLATFORM) == "linux"; }

bool has_hwloc() { return SPDAG_TEST_HWLOC != 0; }

std::size_t heap_in_use() {
#ifdef __GLIBC__
  if (!sanitized) return mallinfo2().uordblks;
#endif
  return 0;
}

}  // namespace support
