#pragma once

#include <numbers>

#include "workloads/matrix.hpp"

namespace bench {

/// Jacobi iteration of the heat equation on a plate with cold edges. Each step is split down to a few rows.
struct heat {
  static constexpr workload_info info{"heat", "rows of 1,024 cells", {64, 1024, 10'240, 4096}, 1 << 20};
  static constexpr std::size_t width = 1024, steps = 200, grain = 4;
  static constexpr double rate = 0.2;

  explicit heat(const settings& given)
      : waves(1 + given.seed % 40), even(given.size + 2, width + 2), odd(even.rows, even.columns) {
    for_each_cell([&](double& cell, double start) { cell = start; });
  }

  double angle(std::size_t cells) const {
    return std::numbers::pi * static_cast<double>(waves) / static_cast<double>(cells - 1);
  }

  /// The plate starts as a standing wave, which each step only scales.
  template <class Visit>
  void for_each_cell(Visit visit) const {
    std::vector<double> across(even.columns);
    for (std::size_t j = 0; j < across.size(); ++j) across[j] = std::sin(angle(even.columns) * static_cast<double>(j));
    for (std::size_t i = 1; i + 1 < even.rows; ++i) {
      const double down = std::sin(angle(even.rows) * static_cast<double>(i));
      for (std::size_t j = 1; j <= width; ++j) visit(even[i][j], down * across[j]);
    }
  }

  BENCH_KERNEL static void relax(const view& to, const view& from, std::size_t lo, std::size_t hi) {
    for (std::size_t i = lo; i < hi; ++i) {
      double* __restrict__ out = to[i];
      const double *above = from[i - 1], *row = from[i], *below = from[i + 1];
      for (std::size_t j = 1; j <= width; ++j)
        out[j] = row[j] + rate * (above[j] + below[j] + row[j - 1] + row[j + 1] - 4 * row[j]);
    }
  }

  template <class Runtime>
  void run() {
    Runtime::enter([&](Runtime r) {
      view from = even, to = odd;
      for (std::size_t step = 0; step < steps; ++step, std::swap(from, to)) {
        halve(r, 1, even.rows - 1, grain, [&](std::size_t lo, std::size_t hi) { relax(to, from, lo, hi); });
      }
    });
  }

  void check() const {
    const double decay =
        std::pow(1 + 2 * rate * (std::cos(angle(even.rows)) + std::cos(angle(even.columns)) - 2), steps);
    for_each_cell([&](double cell, double start) { expect_near(cell, start * decay, 1e-10); });
  }

  std::uint64_t waves;
  matrix even, odd;
};

}  // namespace bench
