#include "mpi/binding.hpp"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <set>
#include <spdag/scheduler.hpp>
#include <thread>
#include <vector>

#include "platform/affinity.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

using cpu_numbers = std::set<std::size_t>;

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
  const std::vector<int> mask = main_thread_cpus();
  const cpu_numbers bound(mask.begin(), mask.end());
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
