// What each runtime's own library does: a sort, a scan and a reusable graph.
#pragma once

#include "workloads/quicksort.hpp"

namespace bench {

struct sort : keys_to_sort {
  static constexpr workload_info info{"sort", "keys", {100'000, 4'000'000, 40'000'000, 10'000'000}, 1UL << 32};
  using keys_to_sort::keys_to_sort;

  template <class Runtime>
  void run() {
    Runtime::sort(keys.data(), keys.data() + keys.size());
  }
};

struct scan {
  static constexpr workload_info info{
      "scan", "values, 10 times", {100'000, 8'000'000, 80'000'000, 100'000'000}, 1UL << 32};

  explicit scan(const settings& given) : values(given.size), sums(given.size) {
    generator random(given.seed);
    for (std::uint64_t& each : values) each = random.bits();
  }

  template <class Runtime>
  void run() {
    for (int round = 0; round < 10; ++round)
      Runtime::inclusive_scan(values.data(), values.data() + values.size(), sums.data());
  }

  void check() const {
    std::uint64_t total = 0;
    for (std::size_t i = 0; i < values.size(); ++i) expect_equal(sums[i], total += values[i]);
  }

  std::vector<std::uint64_t> values, sums;
};

/// A grid in which each cell waits for its left and upper neighbours. The graph is built once and run ten times.
struct wavefront {
  static constexpr workload_info info{"wavefront", "side", {80, 500, 1580, 1000}, 10'000};
  static constexpr unsigned rounds = 10;

  explicit wavefront(const settings& given) : side(given.size), depths(side * side) {}

  void visit(std::size_t i) {
    depths[i] = 1 + std::max(i % side > 0 ? depths[i - 1] : 0, i >= side ? depths[i - side] : 0);
  }

  template <class Runtime>
  void run() {
    typename Runtime::graph graph;
    for (std::size_t i = 0; i < depths.size(); ++i) {
      graph.add([this, i] { visit(i); });
      if (i % side > 0) graph.link(i - 1, i);
      if (i >= side) graph.link(i - side, i);
    }
    for (unsigned round = 0; round < rounds; ++round) {
      std::fill(depths.begin(), depths.end(), 0);
      graph.run();
    }
  }

  void check() const {
    for (std::size_t i = 0; i < depths.size(); ++i) expect_equal(std::size_t{depths[i]}, 1 + i / side + i % side);
  }

  std::size_t side;
  std::vector<unsigned> depths;
};

}  // namespace bench
