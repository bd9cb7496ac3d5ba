// Dense matrices, and the recursive product that several workloads use.
#pragma once

#include "workload.hpp"

namespace bench {

/// A rectangle of some matrix.
struct view {
  double* operator[](std::size_t row) const { return data + row * stride; }
  view top() const { return {data, stride, rows / 2, columns}; }
  view bottom() const { return {(*this)[rows / 2], stride, rows - rows / 2, columns}; }
  view left() const { return {data, stride, rows, columns / 2}; }
  view right() const { return {data + columns / 2, stride, rows, columns - columns / 2}; }
  view quarter(int row, int column) const {
    const view half = row == 0 ? top() : bottom();
    return column == 0 ? half.left() : half.right();
  }

  std::vector<double> times(const std::vector<double>& x) const {
    std::vector<double> y(rows);
    for (std::size_t i = 0; i < rows; ++i) {
      for (std::size_t j = 0; j < columns; ++j) y[i] += (*this)[i][j] * x[j];
    }
    return y;
  }

  double* data;
  std::size_t stride, rows, columns;
};

/// Rows are padded, so that a power of two does not put a whole column in one cache set.
class matrix : public view {
 public:
  matrix(std::size_t height, std::size_t width) : view{nullptr, width + 8, height, width}, cells_(height * stride) {
    data = cells_.data();
  }
  matrix(std::size_t height, std::size_t width, std::uint64_t seed) : matrix(height, width) {
    generator random(seed);
    for (double& each : cells_) each = random.real();
  }
  matrix(const matrix&) = delete;
  matrix& operator=(const matrix&) = delete;

 private:
  std::vector<double> cells_;
};

inline constexpr std::size_t tile = 32;

/// c += scale a b
BENCH_KERNEL void multiply_tile(const view& c, const view& a, const view& b, double scale) {
  for (std::size_t i = 0; i < c.rows; ++i) {
    for (std::size_t k = 0; k < a.columns; ++k) {
      double* __restrict__ to = c[i];
      const double* __restrict__ from = b[k];
      const double factor = scale * a[i][k];
      for (std::size_t j = 0; j < c.columns; ++j) to[j] += factor * from[j];
    }
  }
}

/// c += scale a b, by halving the longest side.
template <class Runtime>
void multiply(Runtime runtime, const view& c, const view& a, const view& b, double scale = 1) {
  const std::size_t longest = std::max({c.rows, c.columns, a.columns});
  if (longest <= tile) {
    multiply_tile(c, a, b, scale);
  } else if (longest == c.rows) {
    runtime.invoke([&](Runtime r) { multiply(r, c.top(), a.top(), b, scale); },
                   [&](Runtime r) { multiply(r, c.bottom(), a.bottom(), b, scale); });
  } else if (longest == c.columns) {
    runtime.invoke([&](Runtime r) { multiply(r, c.left(), a, b.left(), scale); },
                   [&](Runtime r) { multiply(r, c.right(), a, b.right(), scale); });
  } else {
    multiply(runtime, c, a.left(), b.top(), scale);
    multiply(runtime, c, a.right(), b.bottom(), scale);
  }
}

inline void expect_near(const std::vector<double>& got, const std::vector<double>& expected) {
  for (std::size_t i = 0; i < expected.size(); ++i) expect_near(got[i], expected[i], 1e-8);
}

/// The operands and the result of a product, which is checked by Freivalds' method.
struct product {
  product(std::size_t rows, std::size_t inner, std::size_t columns, std::uint64_t seed)
      : a(rows, inner, seed), b(inner, columns, ~seed), c(rows, columns) {}

  void check() const {
    const std::vector<double> x = generator(0).reals(c.columns);
    expect_near(c.times(x), a.times(b.times(x)));
  }

  matrix a, b, c;
};

}  // namespace bench
