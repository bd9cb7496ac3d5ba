#pragma once

#include <cstdint>
#include <spdag/dag/incounter_policy.hpp>

namespace bench {

struct simulated_costs {
  double stalls_per_operation() const { return static_cast<double>(stalls) / static_cast<double>(operations); }

  std::uint64_t operations = 0;  ///< Spawns and signals.
  std::uint64_t steps = 0;       ///< Accesses to the in-counter's memory.
  std::uint64_t stalls = 0;
  std::uint64_t retry_stalls = 0;  ///< Those of a compare-and-swap that then failed.
  std::uint64_t steals = 0;
  std::uint64_t nodes = 0;
};

/// Runs a fan-in on the library's own vertices and in-counter, under an ideal work stealer whose deques cost no stalls.
/// Throws wrong_result unless the finish vertex becomes ready once, after every leaf has begun to signal.
simulated_costs simulate_fanin(const spdag::detail::incounter_rules& rules, unsigned processors, std::uint32_t leaves,
                               std::uint64_t seed);

}  // namespace bench
