// Loops and small calls from outside the runtime.
#pragma once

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
      "flat_loop", "iterations, 1,000 times", {50'000, 1'000'000, 10'000'000, 10'000'000}, 1UL << 32};
  explicit flat_loop(const settings& given) : axpy(given.size, 1000) {}
};

struct short_loop : axpy {
  static constexpr workload_info info{
      "short_loop", "loops of 1,000 iterations", {2000, 50'000, 500'000, 500'000}, 1 << 23};
  explicit short_loop(const settings& given) : axpy(1000, given.size) {}
};

/// Nearly all the work lies in one hundredth of the range, which the seed chooses.
struct skewed_loop {
  static constexpr workload_info info{
      "skewed_loop", "iterations", {30'000, 1'000'000, 10'000'000, 10'000'000}, 1UL << 32};

  explicit skewed_loop(const settings& given)
      : visits(given.size),
        heavy_first(generator(given.seed).below(99) * given.size / 100),
        heavy_count(given.size / 100) {}

  BENCH_KERNEL static void toil(std::uint64_t state) {
    for (int step = 0; step < 10'000; ++step) state = opaque(state * 0x9e3779b97f4a7c15 + 1);
  }

  template <class Runtime>
  void run() {
    const auto body = [counts = visits.data(), first = heavy_first, count = heavy_count](std::size_t i) {
      if (i - first < count) toil(i);
      ++counts[i];
    };
    if constexpr (requires { Runtime::uneven_loop(0, body); }) {
      Runtime::uneven_loop(visits.size(), body);
    } else {
      Runtime::loop(visits.size(), body);
    }
  }

  void check() const { expect_equal(std::count(visits.begin(), visits.end(), 1), visits.end() - visits.begin()); }

  std::vector<std::uint32_t> visits;
  std::size_t heavy_first, heavy_count;
};

/// Calls from a plain thread that each fork two trivial tasks.
struct latency {
  static constexpr workload_info info{"latency", "calls", {2000, 50'000, 500'000, 500'000}, 1U << 31};

  explicit latency(const settings& given) : calls(static_cast<long>(given.size)) {}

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
