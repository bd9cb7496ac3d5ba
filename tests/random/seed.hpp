#pragma once

#include <cstdlib>
#include <string>

namespace random_programs {

/// The value of SPDAG_SEED, which chooses the batch of programs, or else 0.
inline unsigned batch_seed() {
  const char* text = std::getenv("SPDAG_SEED");
  return text != nullptr ? static_cast<unsigned>(std::stoul(text)) : 0;
}

}  // namespace random_programs
