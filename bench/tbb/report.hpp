// These programs know nothing of spdag. Each is built on spdag::tbb and on oneTBB, and scripts/bench_tbb.sh compares
// them.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <vector>

/// Prints a name, the median microseconds of a call of `work`, and its result, on which both builds must agree.
template <class Work>
void report(const char* name, int rounds, int calls, const Work& work) {
  std::vector<double> times;
  long result = work();
  for (int round = 0; round < rounds; ++round) {
    const auto began = std::chrono::steady_clock::now();
    for (int call = 0; call < calls; ++call) result = work();
    times.push_back(std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - began).count() /
                    calls);
  }
  std::sort(times.begin(), times.end());
  std::printf("%s\t%g\t%ld\n", name, times[times.size() / 2], result);
}
