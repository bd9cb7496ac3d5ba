#pragma once

#include <filesystem>

#include "driver/plan.hpp"

namespace bench {

struct session {
  std::filesystem::path directory = "results";
  unsigned rounds = 3;
  unsigned time_limit = 60;       ///< Seconds for one run.
  std::optional<double> slow;     ///< A run that takes more seconds than this is not repeated.
  std::optional<double> minutes;  ///< No round but the first begins if it would end later than this.
  bool in_process = false;
};

/// Runs the plan in rounds, writes results.csv and prints a summary. False if a result was wrong, or a runtime that is
/// not a rival failed.
bool run_timed(const std::vector<trial>& plan, const session& how);

/// Runs the simulated study, writes stalls.csv and prints a summary.
void run_simulated(const request& asked, const session& how);

}  // namespace bench
