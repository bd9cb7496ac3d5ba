// Loops and small calls from outside the runtime.
#pragma once

#include <atomic>
#include <numeric>

#include "workload.hpp"

namespace bench {

/// y += 2 x, repeated.
struct axpy {
  axpy(std::uint64_t length, std::uint64_t count) : x(length, 1), y(length, 0), rounds(count) {}

  template <class Runtime>
  void run() {
    for (std::uint64_t round = 0; round < rounds; ++round) {
      Runtime::loop(x.size(), [from = x.data(), to = y.data()](std::size_t i) { to[i] += 2 * from[i]; });
    }
  }

  void check() const {
    for (const float each : y) expect_equal(each, static_cast<float>(2 * rounds));
  }

  std::vector<float> x, y;
  std::uint64_t rounds;
};

struct flat_loop : axpy {
  static constexpr workload_info info{
      "flat_loop", "iterations, 1,000 times", {10'000, 1'000'000, 10'000'000, 10'000'000}, 1UL << 32};
  explicit flat_loop(const settings& given) : axpy(given.size, given.repeats(1000)) {}
};

/// Each loop is too short to be worth sharing.
struct short_loop : axpy {
  static constexpr workload_info info{
      "short_loop", "loops of 1,000 iterations", {2000, 50'000, 500'000, 500'000}, 1 << 23};
  explicit short_loop(const settings& given) : axpy(1000, given.repeats(given.size)) {}
};

struct small_loop : axpy {
  static constexpr workload_info info{
      "small_loop", "loops of 30,000 iterations", {100, 10'000, 100'000, 100'000}, 1 << 23};
  explicit small_loop(const settings& given) : axpy(30'000, given.repeats(given.size)) {}
};

/// A dot product, repeated. Its terms are small whole numbers, so their sum is exact in any order.
struct dot_product {
  dot_product(std::size_t length, std::uint64_t count) : x(length), y(length, 2), rounds(count) {
    for (std::size_t i = 0; i < length; ++i) x[i] = static_cast<double>(i % 7);
  }

  template <class Runtime>
  void run() {
    for (std::uint64_t round = 0; round < rounds; ++round) {
      total += Runtime::template reduce<double>(
          x.size(), [a = opaque(x.data()), b = y.data()](std::size_t i) { return a[i] * b[i]; });
    }
  }

  void check() const {
    expect_equal(total, 2 * std::accumulate(x.begin(), x.end(), 0.0) * static_cast<double>(rounds));
  }

  std::vector<double> x, y;
  std::uint64_t rounds;
  double total = 0;
};

struct small_reduction : dot_product {
  static constexpr workload_info info{"small_reduction", "sums of 10,000 terms", {100, 5000, 50'000, 50'000}, 1 << 23};
  explicit small_reduction(const settings& given) : dot_product(10'000, given.repeats(given.size)) {}
};

struct large_reduction : dot_product {
  static constexpr workload_info info{"large_reduction", "sums of 200,000 terms", {10, 400, 4000, 4000}, 1 << 23};
  explicit large_reduction(const settings& given) : dot_product(200'000, given.repeats(given.size)) {}
};

/// Jacobi sweeps of a square grid, with an iteration for each row. A slope is its own average, so the second grid must
/// become a copy of the first, and then neither may change.
struct stencil {
  stencil(std::size_t length, std::uint64_t count) : side(length), from(side * side), to(side * side), rounds(count) {
    for (std::size_t i = 0; i < from.size(); ++i) {
      const std::size_t row = i / side, column = i % side;
      from[i] = static_cast<float>(i);
      if (row == 0 || column == 0 || row == side - 1 || column == side - 1) to[i] = from[i];
    }
  }

  BENCH_KERNEL static void relax(float* __restrict__ out, const float* row, std::size_t side) {
    const float *above = row - side, *under = row + side;
    for (std::size_t j = 1; j + 1 < side; ++j) out[j] = (row[j - 1] + row[j + 1] + above[j] + under[j]) / 4;
  }

  template <class Runtime>
  void run() {
    for (std::uint64_t round = 0; round < rounds; ++round, from.swap(to)) {
      Runtime::loop(side - 2, [out = to.data() + side, in = from.data() + side, width = side](std::size_t i) {
        relax(out + i * width, in + i * width, width);
      });
    }
  }

  void check() const {
    for (std::size_t i = 0; i < from.size(); ++i) {
      expect_equal(from[i], static_cast<float>(i));
      expect_equal(to[i], from[i]);
    }
  }

  std::size_t side;
  std::vector<float> from, to;
  std::uint64_t rounds;
};

struct small_stencil : stencil {
  static constexpr workload_info info{"small_stencil", "sweeps of 160 by 160", {100, 5000, 50'000, 50'000}, 1 << 23};
  explicit small_stencil(const settings& given) : stencil(160, given.repeats(given.size)) {}
};

struct large_stencil : stencil {
  static constexpr workload_info info{"large_stencil", "sweeps of 448 by 448", {20, 1000, 10'000, 10'000}, 1 << 23};
  explicit large_stencil(const settings& given) : stencil(448, given.repeats(given.size)) {}
};

/// A loop in which nearly all the work lies in one run of neighbours, at a place that the seed chooses.
struct uneven {
  uneven(const settings& given, std::size_t slow_iterations, std::uint64_t steps_each)
      : visits(given.size),
        heavy_first(generator(given.seed).below(99) * given.size / 100),
        heavy_count(slow_iterations),
        steps(steps_each) {}

  BENCH_KERNEL static void toil(std::uint64_t state, std::uint64_t steps) {
    for (std::uint64_t step = 0; step < steps; ++step) state = opaque(state * 0x9e3779b97f4a7c15 + 1);
  }

  template <class Runtime>
  void run() {
    const auto body = [counts = visits.data(), first = heavy_first, count = heavy_count, each = steps](std::size_t i) {
      if (i - first < count) toil(i, each);
      ++counts[i];
    };
    if constexpr (requires { Runtime::uneven_loop(0, 0, body); }) {
      Runtime::uneven_loop(visits.size(), std::clamp<std::size_t>(heavy_count / 8, 1, 256), body);
    } else {
      Runtime::loop(visits.size(), body);
    }
  }

  void check() const { expect_equal(std::count(visits.begin(), visits.end(), 1), visits.end() - visits.begin()); }

  std::vector<std::uint32_t> visits;
  std::size_t heavy_first, heavy_count;
  std::uint64_t steps;
};

/// One hundredth of the iterations are slow.
struct skewed_loop : uneven {
  static constexpr workload_info info{
      "skewed_loop", "iterations", {30'000, 1'000'000, 10'000'000, 10'000'000}, 1UL << 32};
  explicit skewed_loop(const settings& given) : uneven(given, given.size / 100, 10'000) {}
};

/// 300 iterations are slow, however long the loop is.
struct slow_few : uneven {
  static constexpr workload_info info{"slow_few", "iterations", {30'000, 1'000'000, 10'000'000, 10'000'000}, 1UL << 32};
  explicit slow_few(const settings& given) : uneven(given, 300, given.size / 4) {}
};

/// Each block makes a histogram of its items. Clearing and reading the table costs the same however few they are.
struct scratch_blocks {
  static constexpr workload_info info{
      "scratch_blocks", "items, 20 times", {100, 1'000'000, 10'000'000, 10'000'000}, 1U << 31};
  static constexpr unsigned table_bits = 16;

  explicit scratch_blocks(const settings& given) : items(given.size), rounds(given.repeats(20)) {}

  BENCH_KERNEL static std::uint32_t tally(std::size_t lo, std::size_t hi) {
    std::vector<std::uint32_t> table(std::size_t{1} << table_bits);
    for (std::size_t i = lo; i < hi; ++i) ++table[i * 0x9e3779b97f4a7c15 >> (64 - table_bits)];
    return std::accumulate(table.begin(), table.end(), std::uint32_t{0});
  }

  template <class Runtime>
  void run() {
    for (std::uint64_t round = 0; round < rounds; ++round)
      Runtime::blocks(items, [this](std::size_t lo, std::size_t hi) { counted += tally(lo, hi); });
  }

  void check() const { expect_equal(counted.load(), items * rounds); }

  std::uint64_t items, rounds;
  std::atomic<std::uint64_t> counted{0};
};

/// Calls from a plain thread that each fork two trivial tasks.
struct latency {
  static constexpr workload_info info{"latency", "calls", {2000, 50'000, 500'000, 500'000}, 1U << 31};

  explicit latency(const settings& given) : calls(static_cast<long>(given.repeats(given.size))) {}

  template <class Runtime>
  void run() {
    for (long call = 0; call < calls; ++call) {
      Runtime::enter([&](Runtime r) {
        const auto [a, b] = r.both([call](Runtime) { return opaque(call); }, [](Runtime) { return opaque(1L); });
        total += a + b;
      });
    }
  }

  void check() const { expect_equal(total, calls * (calls + 1) / 2); }

  long calls;
  long total = 0;
};

}  // namespace bench
