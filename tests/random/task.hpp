// The children of a step with their types erased, so that each construct is instantiated once.
#pragma once

#include <functional>
#include <vector>

#include "random/value.hpp"
#include "support/counted.hpp"

namespace random_programs {

using task = std::function<value()>;
using tasks = std::vector<task>;

/// A value in a future. If the future's state leaks, so does the `counted`.
struct parcel {
  value content;
  support::counted held{};
};

using job_body = std::function<parcel()>;

inline value run_in_turn(const tasks& parts) {
  value result;
  for (const task& part : parts) result = result * part();
  return result;
}

}  // namespace random_programs
