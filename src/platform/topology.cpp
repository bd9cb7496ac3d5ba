#include "platform/topology.hpp"

#include <hwloc.h>

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <limits>
#include <map>
#include <memory>
#include <spdag/detail/scope_guard.hpp>
#include <utility>

#include "platform/lease.hpp"
#include "platform/process.hpp"
#include "platform/sanitizer.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

struct tree_deleter {
  void operator()(hwloc_topology_t tree) const noexcept { hwloc_topology_destroy(tree); }
};
using hwloc_tree = std::unique_ptr<hwloc_topology, tree_deleter>;

/// Null on failure.
hwloc_tree discover() noexcept {
  hwloc_topology_t raw = nullptr;
  if (hwloc_topology_init(&raw) != 0) return nullptr;
  hwloc_tree tree(raw);

  // Left to itself, hwloc binds the caller to each CPU in turn. The tree is not restricted to the CPUs that are allowed
  // now, because it outlives changes to them.
  unsigned long flags = HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING | HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED;
#if HWLOC_API_VERSION >= 0x00020800
  flags |= HWLOC_TOPOLOGY_FLAG_NO_DISTANCES | HWLOC_TOPOLOGY_FLAG_NO_MEMATTRS | HWLOC_TOPOLOGY_FLAG_NO_CPUKINDS;
#endif
  if (hwloc_topology_set_flags(raw, flags) != 0 ||
      hwloc_topology_set_cache_types_filter(raw, HWLOC_TYPE_FILTER_KEEP_STRUCTURE) != 0 ||
      hwloc_topology_set_icache_types_filter(raw, HWLOC_TYPE_FILTER_KEEP_NONE) != 0 || hwloc_topology_load(raw) != 0) {
    return nullptr;
  }
  return tree;
}

}  // namespace

topology topology::load() {
  topology machine;
  const hwloc_tree tree = discover();
  if (!tree) return machine;

  std::vector<unsigned> first_of_level{0};
  for (int depth = 0; depth < hwloc_topology_get_depth(tree.get()); ++depth) {
    first_of_level.push_back(first_of_level.back() + hwloc_get_nbobjs_by_depth(tree.get(), depth));
  }
  const auto number = [&](const hwloc_obj* object) {
    return first_of_level[static_cast<std::size_t>(object->depth)] + object->logical_index;
  };

  for (hwloc_obj_t cpu = hwloc_get_obj_by_type(tree.get(), HWLOC_OBJ_PU, 0); cpu != nullptr; cpu = cpu->next_cousin) {
    if (cpu->os_index == HWLOC_UNKNOWN_INDEX) continue;
    if (cpu->os_index >= machine.places_.size()) machine.places_.resize(std::size_t{cpu->os_index} + 1);
    place& where = machine.places_[cpu->os_index];
    where.core = number(cpu);
    for (const hwloc_obj* object = cpu; object != nullptr; object = object->parent) {
      where.path.insert(where.path.begin(), number(object));
      if (object->type == HWLOC_OBJ_CORE) where.core = number(object);
      if (object->type == HWLOC_OBJ_PACKAGE) where.package = number(object);
    }
    machine.height_ = std::max(machine.height_, static_cast<unsigned>(where.path.size() - 1));
  }
  return machine;
}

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
