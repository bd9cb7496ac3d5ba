// Which runs to make.
#pragma once

#include "entry.hpp"

namespace bench {

/// What the user asked for. An empty filter lets everything through.
struct request {
  std::vector<std::string> studies, workloads, runtimes;
  std::vector<unsigned> workers;
  std::uint64_t sizes::* scale = &sizes::standard;
  std::optional<std::uint64_t> size;
  std::optional<unsigned> cutoff;  ///< For the tuned study, in place of each workload's own.
  std::uint64_t seed = 1;
};

struct trial {
  std::string study;
  const entry* what;
  settings given;
};

/// The timed studies, and then the simulated one.
std::vector<std::string> study_names();
inline constexpr const char* recorded_study = "span";
inline constexpr const char* simulated_study = "stalls";

bool passes(const std::vector<std::string>& filter, const std::string& name);

/// Contenders for the same work are neighbours. Throws std::invalid_argument for a size that a workload cannot have.
std::vector<trial> make_plan(const request& asked);

/// The timed runs behind the tables of docs/reference/performance.md, on one worker and on the most that were asked
/// for.
std::vector<trial> make_published_plan(const request& asked);

}  // namespace bench
