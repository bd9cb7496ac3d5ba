#include "platform/loader.hpp"

#include <dlfcn.h>
#include <link.h>

namespace spdag {
inline namespace v1 {
namespace detail {

// musl never unloads a library.
void keep_loaded([[maybe_unused]] const void* address) noexcept {
#ifdef __GLIBC__
  Dl_info symbol{};
  link_map* object = nullptr;
  if (dladdr1(address, &symbol, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP) == 0) return;
  if (object->l_name[0] != '\0') dlopen(object->l_name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
#endif
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
