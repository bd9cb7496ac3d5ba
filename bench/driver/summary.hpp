#pragma once

#include <iosfwd>

#include "driver/measure.hpp"

namespace bench {

/// A trial and its rounds. Only the last can have failed.
struct outcome {
  trial planned;
  std::vector<measurement> rounds;
};

/// A table for each study: a row for each piece of work, and a column for each runtime.
void print_summary(std::ostream& out, const std::vector<outcome>& outcomes);

}  // namespace bench
