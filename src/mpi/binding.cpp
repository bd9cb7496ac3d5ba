#include "mpi/binding.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <set>
#include <spdag/scheduler.hpp>
#include <thread>
#include <vector>

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

using cpu_numbers = std::set<std::size_t>;

/// Those of the main thread, or none if the kernel will not say.
cpu_numbers bound_cpus() {
  constexpr std::size_t most_sets = 1024;
  std::vector<cpu_set_t> mask(1);
  const auto bytes = [&] { return mask.size() * sizeof(cpu_set_t); };
  // The kernel refuses a mask that is smaller than its own.
  for (; sched_getaffinity(getpid(), bytes(), mask.data()) != 0; mask.resize(2 * mask.size())) {
    if (errno != EINVAL || mask.size() == most_sets) return {};
  }
  cpu_numbers cpus;
  for (std::size_t cpu = 0; cpu < mask.size() * CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET_S(cpu, bytes(), mask.data())) cpus.insert(cpu);
  }
  return cpus;
}

/// Reads a list such as "0-3,8". A missing file has none.
cpu_numbers listed_cpus(const std::string& path) {
  cpu_numbers cpus;
  std::ifstream list(path);
  for (std::size_t first = 0; list >> first; list.ignore()) {
    std::size_t last = first;
    if (list.peek() == '-') list.ignore() >> last;
    for (; first <= last; ++first) cpus.insert(first);
  }
  return cpus;
}

}  // namespace

bool is_confined_to_one_core(const std::string& machine) {
  if (std::getenv("SPDAG_WORKERS") != nullptr) return false;
  const cpu_numbers bound = bound_cpus();
  if (bound.empty()) return false;
  cpu_numbers core = listed_cpus(machine + "/cpu" + std::to_string(*bound.begin()) + "/topology/thread_siblings_list");
  core.insert(*bound.begin());
  if (!std::includes(core.begin(), core.end(), bound.begin(), bound.end())) return false;
  const cpu_numbers online = listed_cpus(machine + "/online");
  if ((online.empty() ? std::thread::hardware_concurrency() : online.size()) <= bound.size()) return false;
  // OpenMP may have bound the main thread, which a scheduler sees through. The default one may yet be configured.
  return scheduler().workers() <= bound.size();
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
