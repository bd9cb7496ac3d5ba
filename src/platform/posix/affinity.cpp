// POSIX has no affinity masks, quotas or numbers for CPUs, so every online CPU is allowed and no thread is bound.
#include "platform/affinity.hpp"

#ifdef __linux__
#include <sys/syscall.h>
#include <unistd.h>
#elif defined(__FreeBSD__)
#include <pthread_np.h>
#endif

#include <algorithm>
#include <numeric>
#include <thread>

#include "platform/cgroup.hpp"
#include "platform/cpus.hpp"
#include "platform/openmp.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

// POSIX does not say which thread is the main one, but each system does.
bool is_main_thread() noexcept {
#ifdef __linux__
  return syscall(SYS_gettid) == getpid();
#else
  return pthread_main_np() == 1;
#endif
}

int current_cpu() noexcept { return -1; }

std::vector<int> main_thread_cpus() {
  std::vector<int> cpus(std::max(1U, std::thread::hardware_concurrency()));
  std::iota(cpus.begin(), cpus.end(), 0);
  return cpus;
}

void bind_thread(pthread_t /*thread*/, const int* /*cpus*/, std::size_t /*count*/) noexcept {}

std::optional<unsigned> cgroup_cpu_quota(const std::string& /*root*/) { return std::nullopt; }

openmp_places find_openmp_places() { return {}; }

}  // namespace detail
}  // namespace v1
}  // namespace spdag
