#include "platform/process.hpp"

#include <pthread.h>
#include <unistd.h>

#include <cstdlib>
#include <new>

#include "platform/loader.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

std::mutex process_mutex;

// Worker threads outlive any dlclose, so their code must too, even if it was linked statically into a plugin. This
// runs at load, when the loader's lock is ours: later, another thread could hold it while it waits for us.
[[gnu::constructor]] void stay_loaded() noexcept { keep_loaded(&process_mutex); }

}  // namespace

std::atomic<unsigned> fork_generation{0};

void on_fork_in_child(void (*reset)()) noexcept { pthread_atfork(nullptr, nullptr, reset); }

void watch_forks() {
  static std::once_flag watching;
  std::call_once(watching, [] {
    const auto in_child = [] {
      ++fork_generation;
      process_mutex.unlock();
    };
    if (pthread_atfork([] { process_mutex.lock(); }, [] { process_mutex.unlock(); }, in_child) != 0) {
      throw std::bad_alloc();
    }
  });
}

std::unique_lock<std::mutex> lock_process() {
  watch_forks();
  return std::unique_lock(process_mutex);
}

const char* trusted_variable(const char* name) noexcept {
#ifdef __linux__
  return secure_getenv(name);
#else
  return issetugid() == 0 ? std::getenv(name) : nullptr;
#endif
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
