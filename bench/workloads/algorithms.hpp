// What each runtime's own library does: sorts, a scan, a reusable graph and futures.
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

/// Random words of 4 to 32 letters, so that some lie within their std::string and some on the heap.
struct sort_strings {
  static constexpr workload_info info{"sort_strings", "strings", {20'000, 500'000, 5'000'000, 10'000'000}, 1UL << 32};

  explicit sort_strings(const settings& given) : words(given.size) {
    generator random(given.seed);
    for (std::string& word : words) {
      word.resize(4 + random.below(29));
      for (char& letter : word) letter = static_cast<char>('a' + random.bits() % 26);
    }
    fingerprint_before = fingerprint();
  }

  std::size_t fingerprint() const {
    std::size_t total = 0;
    for (const std::string& word : words) total += std::hash<std::string>()(word);
    return total;
  }

  template <class Runtime>
  void run() {
    Runtime::sort(words.data(), words.data() + words.size());
  }

  void check() const {
    expect_equal(std::is_sorted_until(words.begin(), words.end()) - words.begin(), words.end() - words.begin());
    expect_equal(fingerprint(), fingerprint_before);
  }

  std::vector<std::string> words;
  std::size_t fingerprint_before;
};

/// A plain thread submits many trivial jobs, and then gets the result of each from its future.
struct jobs {
  static constexpr workload_info info{"jobs", "jobs", {2000, 100'000, 1'000'000, 1'000'000}, 1U << 31};

  explicit jobs(const settings& given) : count(static_cast<long>(given.size)) {}

  template <class Runtime>
  void run() {
    typename Runtime::submitter submitter;
    const auto start = [&](long i) { return submitter.submit([i] { return opaque(i); }); };
    std::vector<decltype(start(0))> futures;
    futures.reserve(static_cast<std::size_t>(count));
    for (long i = 0; i < count; ++i) futures.push_back(start(i));
    submitter.before_getting();
    for (auto& each : futures) total += each.get();
  }

  void check() const { expect_equal(total, count * (count - 1) / 2); }

  long count;
  long total = 0;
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

  explicit wavefront(const settings& given, std::uint64_t runs = 10)
      : side(given.size), depths(side * side), rounds(given.repeats(runs)) {}

  void visit(std::size_t i) {
    depths[i] = 1 + std::max(i % side > 0 ? depths[i - 1] : 0, i >= side ? depths[i - side] : 0);
  }

  template <class Runtime>
  void run() {
    if constexpr (requires { typename Runtime::graph; }) {
      run_as_graph<typename Runtime::graph>();
    } else {
      for (std::uint64_t round = 0; round < rounds; ++round) {
        std::fill(depths.begin(), depths.end(), 0);
        for (std::size_t i = 0; i < depths.size(); ++i) visit(i);
      }
    }
  }

  template <class Graph>
  void run_as_graph() {
    Graph graph;
    for (std::size_t i = 0; i < depths.size(); ++i) {
      graph.add([this, i] { visit(i); });
      if (i % side > 0) graph.link(i - 1, i);
      if (i >= side) graph.link(i - side, i);
    }
    for (std::uint64_t round = 0; round < rounds; ++round) {
      std::fill(depths.begin(), depths.end(), 0);
      graph.run();
    }
  }

  void check() const {
    for (std::size_t i = 0; i < depths.size(); ++i) expect_equal(std::size_t{depths[i]}, 1 + i / side + i % side);
  }

  std::size_t side;
  std::vector<unsigned> depths;
  std::uint64_t rounds;
};

/// The same graph, built and run once.
struct new_graph : wavefront {
  static constexpr workload_info info{"new_graph", "side", {80, 500, 1580, 1000}, 10'000};
  explicit new_graph(const settings& given) : wavefront(given, 1) {}
};

}  // namespace bench
