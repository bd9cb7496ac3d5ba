#include "platform/loader.hpp"

#include <dlfcn.h>

namespace spdag {
inline namespace v1 {
namespace detail {

void keep_loaded(const void* address) noexcept {
  Dl_info symbol{};
  if (dladdr(address, &symbol) == 0) return;
  // This may fail for the program itself, which stays anyway. The host must not take that failure for one of its own.
  if (dlopen(symbol.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE) == nullptr) dlerror();
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
