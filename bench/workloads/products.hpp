// Three ways to multiply matrices.
#pragma once

#include <array>
#include <bit>

#include "workloads/matrix.hpp"

namespace bench {

/// By quarters: four products in parallel, then four more.
struct matmul : product {
  static constexpr workload_info info{"matmul", "side", {192, 768, 1664, 2048}, 1 << 15};

  explicit matmul(const settings& given) : product(given.size, given.size, given.size, given.seed) {}

  template <class Runtime>
  static void by_quarters(Runtime runtime, const view& to, const view& x, const view& y) {
    if (to.rows <= tile) return multiply_tile(to, x, y, 1);
    for (int k = 0; k < 2; ++k) {
      const auto part = [&](int i, int j) {
        return [&, i, j](Runtime r) { by_quarters(r, to.quarter(i, j), x.quarter(i, k), y.quarter(k, j)); };
      };
      runtime.invoke(part(0, 0), part(0, 1), part(1, 0), part(1, 1));
    }
  }

  template <class Runtime>
  void run() {
    Runtime::enter([&](Runtime r) { by_quarters(r, c, a, b); });
  }
};

/// Of three different sides, by halves.
struct rectmul : product {
  static constexpr workload_info info{"rectmul", "longest side", {256, 1024, 2208, 4096}, 1 << 15};

  explicit rectmul(const settings& given)
      : product(given.size, (given.size + 1) / 2, given.size - given.size / 4, given.seed) {}

  template <class Runtime>
  void run() {
    Runtime::enter([&](Runtime r) { multiply(r, c, a, b); });
  }
};

/// By Strassen's seven products, in parallel.
struct strassen : product {
  static constexpr workload_info info{"strassen", "side", {256, 1024, 2048, 4096}, 1 << 15};

  /// The weight of each quarter of a matrix, in reading order.
  using weights = std::array<double, 4>;
  struct term {
    weights of_a, of_b, in_c;
  };
  static constexpr std::array<term, 7> terms{{{{1, 0, 0, 1}, {1, 0, 0, 1}, {1, 0, 0, 1}},
                                              {{0, 0, 1, 1}, {1, 0, 0, 0}, {0, 0, 1, -1}},
                                              {{1, 0, 0, 0}, {0, 1, 0, -1}, {0, 1, 0, 1}},
                                              {{0, 0, 0, 1}, {-1, 0, 1, 0}, {1, 0, 1, 0}},
                                              {{1, 1, 0, 0}, {0, 0, 0, 1}, {-1, 1, 0, 0}},
                                              {{-1, 0, 1, 0}, {1, 1, 0, 0}, {0, 0, 0, 1}},
                                              {{0, 1, 0, -1}, {0, 0, 1, 1}, {1, 0, 0, 0}}}};

  explicit strassen(const settings& given) : product(given.size, given.size, given.size, given.seed) {}

  static view quarter(const view& whole, std::size_t index) {
    return whole.quarter(index >= 2 ? 1 : 0, static_cast<int>(index % 2));
  }

  BENCH_KERNEL static void add(const view& to, const view& from, double weight) {
    for (std::size_t i = 0; weight != 0 && i < to.rows; ++i) {
      for (std::size_t j = 0; j < to.columns; ++j) to[i][j] += weight * from[i][j];
    }
  }

  template <class Runtime>
  static void by_sevens(Runtime runtime, const view& to, const view& x, const view& y) {
    if (to.rows <= 2 * tile || to.rows % 2 != 0) return multiply(runtime, to, x, y);
    const std::size_t half = to.rows / 2;
    const matrix stacked(terms.size() * half, half);
    const auto partial = [&](std::size_t t) { return view{stacked[t * half], stacked.stride, half, half}; };
    runtime.each(terms.size(), [&](Runtime r, int index) {
      const auto t = static_cast<std::size_t>(index);
      const matrix left(half, half), right(half, half);
      for (std::size_t q = 0; q < 4; ++q) {
        add(left, quarter(x, q), terms[t].of_a[q]);
        add(right, quarter(y, q), terms[t].of_b[q]);
      }
      by_sevens(r, partial(t), left, right);
    });
    runtime.each(4, [&](Runtime, int index) {
      const auto q = static_cast<std::size_t>(index);
      for (std::size_t t = 0; t < terms.size(); ++t) add(quarter(to, q), partial(t), terms[t].in_c[q]);
    });
  }

  template <class Runtime>
  void run() {
    Runtime::enter([&](Runtime r) { by_sevens(r, c, a, b); });
  }
};

}  // namespace bench
