#pragma once

#include <cstdlib>
#include <spdag/scheduler.hpp>

#include "entry.hpp"

namespace bench {

/// A runtime that works on spdag's default scheduler, as a program with no set-up does.
inline runtime_info on_default_scheduler(std::string name, role plays) {
  return {std::move(name), plays, [](unsigned workers) { setenv("SPDAG_WORKERS", std::to_string(workers).c_str(), 1); },
          [] { return spdag::default_scheduler().stats(); }};
}

}  // namespace bench
