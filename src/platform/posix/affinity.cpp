// POSIX has no affinity masks, quotas or numbers for CPUs, so every online CPU is allowed and no thread is bound.
#include "platform/affinity.hpp"

#include <algorithm>
#include <numeric>
#include <thread>

#include "platform/cgroup.hpp"
#include "platform/cpus.hpp"
#include "platform/openmp.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

// POSIX does not say which thread is the main one. Unless spdag came in with a plugin, that thread loaded it.
const pthread_t loading_thread = pthread_self();

}  // namespace

bool is_main_thread() noexcept { return pthread_equal(pthread_self(), loading_thread) != 0; }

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
