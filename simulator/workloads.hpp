// Programs whose tasks declare their work, for simulated cores and for real ones.
#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <spdag/spdag.hpp>
#include <string>

namespace workloads {

using std::chrono::nanoseconds;

/// Computes for this long. The program that runs the workloads defines it.
void compute(nanoseconds length) noexcept;

/// Leaves all that a workload has done so far out of its figures. The same program defines this too.
void start_measuring() noexcept;

/// What one run did. Its span counts declared work only.
struct outcome {
  nanoseconds work{}, span{};
  std::uint64_t operations = 1;  ///< How many loops, tasks or unlocks its costs should be divided among.
};

struct workload {
  /// It is called first with `is_warm_up`, and then runs at a small size. Throws if its result is wrong.
  std::function<outcome(spdag::scheduler&, bool is_warm_up)> run;
  std::chrono::microseconds spin = spdag::options().spin;
};

/// `is_quick` chooses sizes that take seconds to simulate, and not minutes.
std::map<std::string, workload> all(bool is_quick);

}  // namespace workloads
