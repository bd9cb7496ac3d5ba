// Loads, uses and closes a plugin again and again. Knows nothing of spdag.
#include <dlfcn.h>

#include <chrono>
#include <cstdio>
#include <fstream>
#include <stdexcept>
#include <string>
#include <thread>

namespace {

int count_threads() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word) {
    if (int count = 0; word == "Threads:" && status >> count) return count;
  }
  throw std::runtime_error("cannot count the threads");
}

int count_mappings() {
  std::ifstream maps("/proc/self/maps");
  int count = 0;
  for (std::string line; std::getline(maps, line);) ++count;
  if (count == 0) throw std::runtime_error("cannot count the mappings");
  return count;
}

void use(const char* path, int rounds) {
  for (int round = 0; round < rounds; ++round) {
    void* plugin = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (plugin == nullptr) throw std::runtime_error(dlerror());
    const auto times_eight = reinterpret_cast<int (*)(int)>(dlsym(plugin, "times_eight"));
    if (times_eight == nullptr || times_eight(round) != 8 * round) throw std::runtime_error("the plugin is wrong");
    if (dlclose(plugin) != 0) throw std::runtime_error(dlerror());
  }
  // Lets idle workers run on into code that may have gone, and joined threads leave the kernel's count.
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  use(argv[1], 20);
  const int threads = count_threads();
  const int mappings = count_mappings();
  constexpr int rounds = 200;
  use(argv[1], rounds);

  // Timing decides when a bounded cache takes its last stacks and arenas. A leak takes a mapping every round.
  if (count_threads() > threads || count_mappings() > mappings + rounds / 10) {
    std::printf("grew from %d threads and %d mappings to %d and %d\n", threads, mappings, count_threads(),
                count_mappings());
    return 1;
  }
  std::puts(dlopen(argv[1], RTLD_NOW | RTLD_NOLOAD) == nullptr ? "unloaded" : "still loaded");
}
