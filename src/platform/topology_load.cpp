// The only use of hwloc. A build without it sees a flat machine.
#include "platform/topology.hpp"

#ifndef SPDAG_WITHOUT_HWLOC
#include <hwloc.h>
#endif

#include <algorithm>
#include <cstddef>
#include <memory>

namespace spdag {
inline namespace v1 {
namespace detail {

#ifdef SPDAG_WITHOUT_HWLOC

topology topology::load() { return {}; }

#else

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

#endif

}  // namespace detail
}  // namespace v1
}  // namespace spdag
