#include "platform/affinity.hpp"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <memory>
#include <new>
#include <numeric>
#include <thread>

#include "platform/cpus.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

/// Far more CPUs than any kernel supports.
constexpr std::size_t cpu_limit = std::size_t{1} << 20;

struct mask_deleter {
  void operator()(cpu_set_t* mask) const noexcept { CPU_FREE(mask); }
};
using cpu_mask = std::unique_ptr<cpu_set_t, mask_deleter>;

/// An empty mask with room for `capacity` CPUs, or null if memory is short.
cpu_mask make_mask(std::size_t capacity) noexcept {
  cpu_mask mask(CPU_ALLOC(capacity));
  if (mask) CPU_ZERO_S(CPU_ALLOC_SIZE(capacity), mask.get());
  return mask;
}

}  // namespace

bool is_main_thread() noexcept { return syscall(SYS_gettid) == getpid(); }

int current_cpu() noexcept { return sched_getcpu(); }

std::vector<int> main_thread_cpus() {
  std::vector<int> cpus;
  // The kernel answers EINVAL until the mask is as large as its own.
  for (std::size_t capacity = CPU_SETSIZE; capacity <= cpu_limit; capacity *= 2) {
    const cpu_mask mask = make_mask(capacity);
    if (!mask) throw std::bad_alloc();
    const std::size_t bytes = CPU_ALLOC_SIZE(capacity);
    if (sched_getaffinity(getpid(), bytes, mask.get()) == 0) {
      for (std::size_t cpu = 0; cpu < capacity; ++cpu) {
        if (CPU_ISSET_S(cpu, bytes, mask.get())) cpus.push_back(static_cast<int>(cpu));
      }
      break;
    }
    if (errno != EINVAL) break;
  }
  if (cpus.empty()) {
    cpus.resize(std::max(1U, std::thread::hardware_concurrency()));
    std::iota(cpus.begin(), cpus.end(), 0);
  }
  return cpus;
}

void bind_thread(pthread_t thread, const int* cpus, std::size_t count) noexcept {
  std::size_t capacity = CPU_SETSIZE;
  for (std::size_t i = 0; i < count; ++i) {
    const auto cpu = static_cast<std::size_t>(cpus[i]);
    if (cpu >= cpu_limit) return;
    capacity = std::max(capacity, cpu + 1);
  }
  const cpu_mask wanted = make_mask(capacity), present = make_mask(capacity);
  if (!wanted || !present) return;
  const std::size_t bytes = CPU_ALLOC_SIZE(capacity);
  for (std::size_t i = 0; i < count; ++i) CPU_SET_S(static_cast<std::size_t>(cpus[i]), bytes, wanted.get());
  // Some sandboxes end a process that sets a mask, so none is set without need.
  if (pthread_getaffinity_np(thread, bytes, present.get()) == 0 && CPU_EQUAL_S(bytes, wanted.get(), present.get()))
    return;
  pthread_setaffinity_np(thread, bytes, wanted.get());
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
