#include "platform/cpus.hpp"

#include <sched.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <memory>
#include <new>
#include <numeric>
#include <thread>

#include "platform/cgroup.hpp"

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

std::vector<int> allowed_cpus() {
  std::vector<int> cpus;
  // The kernel answers EINVAL until the mask is as large as its own.
  for (std::size_t capacity = CPU_SETSIZE; capacity <= cpu_limit; capacity *= 2) {
    const cpu_mask mask = make_mask(capacity);
    if (!mask) throw std::bad_alloc();
    const std::size_t bytes = CPU_ALLOC_SIZE(capacity);
    if (sched_getaffinity(0, bytes, mask.get()) == 0) {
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

unsigned available_cpus() {
  const auto allowed = static_cast<unsigned>(allowed_cpus().size());
  return std::min(allowed, cgroup_cpu_quota().value_or(allowed));
}

void pin_thread(int cpu) noexcept {
  const auto index = static_cast<std::size_t>(cpu);
  if (cpu < 0 || index >= cpu_limit) return;
  const cpu_mask mask = make_mask(index + 1);
  if (!mask) return;
  const std::size_t bytes = CPU_ALLOC_SIZE(index + 1);
  CPU_SET_S(index, bytes, mask.get());
  sched_setaffinity(0, bytes, mask.get());
}

int current_cpu() noexcept { return sched_getcpu(); }

}  // namespace detail
}  // namespace v1
}  // namespace spdag
