// What oneTBB says of the machine.
#pragma once

#include <spdag/scheduler.hpp>
#include <spdag/tbb/config.hpp>
#include <vector>

namespace tbb {
inline namespace spdag_v1 {

using numa_node_id = int;

namespace info {

/// spdag places its workers itself, so there is one node, as there is for oneTBB without hwloc.
inline std::vector<numa_node_id> numa_nodes() { return {-1}; }

inline int default_concurrency(numa_node_id /*node*/ = -1) {
  return static_cast<int>(spdag::default_scheduler().workers());
}

}  // namespace info

}  // namespace spdag_v1
}  // namespace tbb
