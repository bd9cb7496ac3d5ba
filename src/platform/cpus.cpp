#include "platform/cpus.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

#include "platform/affinity.hpp"
#include "platform/cgroup.hpp"
#include "platform/openmp.hpp"
#include "platform/sanitizer.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

// A runtime's places never change, so this is set once and never freed.
std::atomic<const openmp_places*> known_places{nullptr};

}  // namespace

void learn_openmp_places() {
  if (known_places != nullptr) return;
  openmp_places found = find_openmp_places();
  if (found.all.empty()) return;
  const auto* const kept = new openmp_places(std::move(found));
  sanitizer::release(&known_places);
  if (const openmp_places* none = nullptr; !known_places.compare_exchange_strong(none, kept)) delete kept;
}

std::vector<int> allowed_cpus() {
  std::vector<int> cpus = main_thread_cpus();
  const openmp_places* places = known_places;
  sanitizer::acquire(&known_places);
  // OpenMP binds the main thread to its first place, so any other mask is someone's choice.
  if (places != nullptr && places->first == cpus) return places->all;
  return cpus;
}

unsigned available_cpus() {
  const auto allowed = static_cast<unsigned>(allowed_cpus().size());
  return std::min(allowed, cgroup_cpu_quota().value_or(allowed));
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
