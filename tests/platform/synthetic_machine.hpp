#pragma once

#include "platform/scoped_variable.hpp"
#include "platform/topology.hpp"

/// Loads a machine described in hwloc's notation, such as "pack:2 core:4 pu:2".
inline spdag::detail::topology synthetic_machine(const char* description) {
  const scoped_variable synthetic("HWLOC_SYNTHETIC", description);
  return spdag::detail::topology::load();
}
