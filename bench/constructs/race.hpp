// What the benchmarks of single constructs share. Each prints the rows of a table on its construct's page in docs/.
#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <vector>

namespace bench {

/// The value that this fraction of the samples do not exceed.
inline double percentile(std::vector<double> samples, double fraction) {
  std::sort(samples.begin(), samples.end());
  return samples.at(static_cast<std::size_t>(fraction * static_cast<double>(samples.size() - 1)));
}

/// Each runner's median time in seconds. They take turns, after a round to warm up, so that a spell of noise hits all.
inline std::vector<double> race(const std::vector<std::function<void()>>& runners, int rounds = 7) {
  std::vector<std::vector<double>> times(runners.size());
  for (int round = 0; round <= rounds; ++round) {
    for (std::size_t runner = 0; runner < runners.size(); ++runner) {
      const auto began = std::chrono::steady_clock::now();
      runners[runner]();
      const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - began;
      if (round > 0) times[runner].push_back(taken.count());
    }
  }
  std::vector<double> medians(times.size());
  std::transform(times.begin(), times.end(), medians.begin(), [](const auto& own) { return percentile(own, 0.5); });
  return medians;
}

}  // namespace bench
