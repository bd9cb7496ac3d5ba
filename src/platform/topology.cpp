#include "platform/topology.hpp"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <limits>
#include <map>
#include <spdag/detail/scope_guard.hpp>
#include <utility>

#include "platform/lease.hpp"
#include "platform/process.hpp"
#include "platform/sanitizer.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

const topology& topology::of_this_machine() {
  static std::atomic<const topology*> loaded{nullptr};
  // Only the thread that sets this enters hwloc. A second would wait for hwloc's lock, which has no time limit.
  static std::atomic<bool> is_claimed{false};
  if (loaded == nullptr) {
    const loader_lease lease;
    if (!is_claimed.exchange(true)) {
      scope_guard undo([] { is_claimed = false; });
      const auto* const machine = new topology(load());
      undo.dismiss();
      sanitizer::release(&loaded);
      loaded = machine;
    }
  }
  const topology* const machine = loaded;
  sanitizer::acquire(&loaded);
  return machine != nullptr ? *machine : flat();
}

const topology& topology::flat() {
  static const topology* made = nullptr;
  const auto guard = lock_process();
  if (made == nullptr) made = new topology;
  return *made;
}

const topology::place* topology::find(int cpu) const noexcept {
  const auto index = static_cast<std::size_t>(cpu);
  return cpu >= 0 && index < places_.size() && !places_[index].path.empty() ? &places_[index] : nullptr;
}

unsigned topology::distance(int cpu_a, int cpu_b) const noexcept {
  const place* a = find(cpu_a);
  const place* b = find(cpu_b);
  if (a == nullptr || b == nullptr) return height_;
  const auto [only_a, only_b] = std::mismatch(a->path.begin(), a->path.end(), b->path.begin(), b->path.end());
  return static_cast<unsigned>(std::max<std::ptrdiff_t>({1, a->path.end() - only_a, b->path.end() - only_b}));
}

topology::proximity topology::proximity_of(int cpu_a, int cpu_b) const noexcept {
  const place* a = find(cpu_a);
  const place* b = find(cpu_b);
  if (a == nullptr || b == nullptr) return proximity::same_package;
  if (a->core == b->core) return proximity::same_core;
  return a->package == b->package ? proximity::same_package : proximity::remote;
}

std::vector<int> topology::spread(const std::vector<int>& cpus) const {
  using rank = std::pair<unsigned, unsigned>;  // The CPU's turn on its core, then the core.
  constexpr rank unknown{0, std::numeric_limits<unsigned>::max()};
  std::map<unsigned, unsigned> turns_of_core;
  std::multimap<rank, int> ranked;
  for (const int cpu : cpus) {
    const place* where = find(cpu);
    ranked.emplace(where != nullptr ? rank{turns_of_core[where->core]++, where->core} : unknown, cpu);
  }

  std::vector<int> order;
  order.reserve(cpus.size());
  for (const auto& entry : ranked) order.push_back(entry.second);
  return order;
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
