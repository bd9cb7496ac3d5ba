// These tests use only what oneTBB's specification promises, and are built both on spdag::tbb and on oneTBB.
#pragma once

#include <gtest/gtest.h>
#include <tbb/tbb.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <numeric>
#include <thread>
#include <vector>

namespace tbb_test {

using range = tbb::blocked_range<int>;

template <class Test>
void with_each_partitioner(const Test& test) {
  tbb::affinity_partitioner affinity;
  test(tbb::auto_partitioner());
  test(tbb::simple_partitioner());
  test(tbb::static_partitioner());
  test(affinity);
}

inline bool all_are(const std::vector<std::atomic<int>>& counts, int wanted) {
  return std::all_of(counts.begin(), counts.end(), [wanted](const auto& each) { return each == wanted; });
}

/// Long enough for other threads to take a share.
inline void linger() { std::this_thread::sleep_for(std::chrono::microseconds(200)); }

/// The greatest number of visits that have overlapped.
class crowd {
 public:
  void visit() {
    const int now = ++inside_;
    for (int seen = most_; seen < now;) most_.compare_exchange_weak(seen, now);
    linger();
    --inside_;
  }
  int most() const { return most_; }

 private:
  std::atomic<int> inside_{0}, most_{0};
};

}  // namespace tbb_test
