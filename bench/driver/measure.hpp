// One run, in a process of its own.
#pragma once

#include "driver/plan.hpp"

namespace bench {

enum class status : unsigned char { ok, wrong, crashed, timed_out };

const char* name_of(status result);

struct measurement {
  status result = status::crashed;
  double seconds = 0;
  long peak_kib = 0;
  std::optional<double> work_seconds, span_seconds;
  std::optional<spdag::statistics> counters;
};

/// Warms the runtime up on the workload's quick size, then times one run and checks it. The calling process must have
/// started no runtime.
measurement measure(const trial& planned, unsigned time_limit_seconds);

/// The same in this process, with no limit, for a profiler.
measurement measure_here(const trial& planned);

}  // namespace bench
