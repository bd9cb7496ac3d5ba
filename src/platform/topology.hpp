// How near the machine's CPUs are to one another: a copy of what matters in hwloc's tree. It never changes once made,
// so any thread may read it. CPUs have the operating system's numbers.
#pragma once

#include <spdag/version.hpp>
#include <vector>

namespace spdag {
inline namespace v1 {
namespace detail {

class topology {
 public:
  enum class proximity { same_core, same_package, remote };

  /// A flat machine: one package, in which every CPU is a core at distance 1 from the others.
  topology() = default;

  /// The whole machine, whatever the caller's affinity mask; a flat one if hwloc fails or is left out. Takes
  /// milliseconds, and runs the loader under a lock of hwloc's.
  static topology load();

  /// What load() gives, loaded once and never destroyed. A caller that finds another thread stuck in that load gets a
  /// flat machine, since it may itself be what holds the loader up.
  static const topology& of_this_machine();

  /// A flat machine that is never destroyed.
  static const topology& flat();

  /// One more than the number of the last CPU, or 0 for a flat machine.
  std::size_t cpus() const noexcept { return places_.size(); }

  /// The longer of the two CPUs' paths to their common ancestor, and at least 1. A cache or group counts as a level
  /// only if it divides the machine further. An unknown CPU is equally far from all: as far as any CPU can be.
  unsigned distance(int cpu_a, int cpu_b) const noexcept;

  /// What two CPUs share. An unknown CPU counts as a core of its own in the other's package.
  proximity proximity_of(int cpu_a, int cpu_b) const noexcept;

  /// Orders `cpus` for pinning: one on each core, neighbours together, before a second on any.
  std::vector<int> spread(const std::vector<int>& cpus) const;

 private:
  /// Objects of the tree are numbered level by level, from left to right.
  struct place {
    std::vector<unsigned> path;  // From the root down to the CPU; empty if the CPU is unknown.
    unsigned core = 0;
    unsigned package = 0;
  };

  const place* find(int cpu) const noexcept;

  std::vector<place> places_;  // By CPU.
  unsigned height_ = 1;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
