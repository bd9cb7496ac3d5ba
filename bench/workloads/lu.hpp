#pragma once

#include "workloads/matrix.hpp"

namespace bench {

/// LU decomposition in place, by quarters. The matrix is diagonally dominant, so it needs no pivoting.
struct lu {
  static constexpr workload_info info{"lu", "side", {256, 1024, 2208, 4096}, 1 << 15};

  explicit lu(const settings& given) : m(given.size, given.size, given.seed), probe(generator(0).reals(given.size)) {
    for (std::size_t i = 0; i < m.rows; ++i) m[i][i] += static_cast<double>(m.rows) + 1;
    image = m.times(probe);
  }

  BENCH_KERNEL static void factor_tile(const view& a) {
    for (std::size_t k = 0; k < a.rows; ++k) {
      for (std::size_t i = k + 1; i < a.rows; ++i) {
        const double factor = a[i][k] /= a[k][k];
        for (std::size_t j = k + 1; j < a.rows; ++j) a[i][j] -= factor * a[k][j];
      }
    }
  }

  BENCH_KERNEL static void solve_lower_tile(const view& lower, const view& x) {
    for (std::size_t i = 0; i < x.rows; ++i) {
      for (std::size_t k = 0; k < i; ++k) {
        for (std::size_t j = 0; j < x.columns; ++j) x[i][j] -= lower[i][k] * x[k][j];
      }
    }
  }

  BENCH_KERNEL static void solve_upper_tile(const view& upper, const view& x) {
    for (std::size_t i = 0; i < x.rows; ++i) {
      for (std::size_t k = 0; k < x.columns; ++k) {
        const double factor = x[i][k] /= upper[k][k];
        for (std::size_t j = k + 1; j < x.columns; ++j) x[i][j] -= factor * upper[k][j];
      }
    }
  }

  /// x = lower⁻¹ x
  template <class Runtime>
  static void solve_lower(Runtime runtime, const view& lower, const view& x) {
    if (x.rows <= tile) return solve_lower_tile(lower, x);
    const auto solve = [&](Runtime r, const view& part) {
      solve_lower(r, lower.quarter(0, 0), part.top());
      multiply(r, part.bottom(), lower.quarter(1, 0), part.top(), -1);
      solve_lower(r, lower.quarter(1, 1), part.bottom());
    };
    runtime.invoke([&](Runtime r) { solve(r, x.left()); }, [&](Runtime r) { solve(r, x.right()); });
  }

  /// x = x upper⁻¹
  template <class Runtime>
  static void solve_upper(Runtime runtime, const view& upper, const view& x) {
    if (x.columns <= tile) return solve_upper_tile(upper, x);
    const auto solve = [&](Runtime r, const view& part) {
      solve_upper(r, upper.quarter(0, 0), part.left());
      multiply(r, part.right(), part.left(), upper.quarter(0, 1), -1);
      solve_upper(r, upper.quarter(1, 1), part.right());
    };
    runtime.invoke([&](Runtime r) { solve(r, x.top()); }, [&](Runtime r) { solve(r, x.bottom()); });
  }

  template <class Runtime>
  static void factor(Runtime runtime, const view& a) {
    if (a.rows <= tile) return factor_tile(a);
    const view corner = a.quarter(0, 0);
    factor(runtime, corner);
    runtime.invoke([&](Runtime r) { solve_lower(r, corner, a.quarter(0, 1)); },
                   [&](Runtime r) { solve_upper(r, corner, a.quarter(1, 0)); });
    multiply(runtime, a.quarter(1, 1), a.quarter(1, 0), a.quarter(0, 1), -1);
    factor(runtime, a.quarter(1, 1));
  }

  template <class Runtime>
  void run() {
    Runtime::enter([&](Runtime r) { factor(r, m); });
  }

  /// L U must map a random vector as the matrix did.
  void check() const {
    std::vector<double> y(m.rows);
    for (std::size_t i = 0; i < m.rows; ++i) {
      for (std::size_t j = i; j < m.rows; ++j) y[i] += m[i][j] * probe[j];
    }
    for (std::size_t i = m.rows; i-- > 0;) {
      for (std::size_t j = 0; j < i; ++j) y[i] += m[i][j] * y[j];
    }
    expect_near(y, image);
  }

  matrix m;
  std::vector<double> probe, image;
};

}  // namespace bench
