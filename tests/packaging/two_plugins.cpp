// Prints how many workers one plugin sees from inside a scheduler of another's. Knows nothing of spdag.
#include <dlfcn.h>

#include <cstdio>
#include <stdexcept>

namespace {

template <class Function>
Function* load(const char* path, const char* name) {
  void* plugin = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  void* function = plugin != nullptr ? dlsym(plugin, name) : nullptr;
  if (function == nullptr) throw std::runtime_error(dlerror());
  return reinterpret_cast<Function*>(function);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const auto outer = load<unsigned(unsigned (*)())>(argv[1], "call_on_five_workers");
  std::printf("%u\n", outer(load<unsigned()>(argv[2], "count_workers")));
}
