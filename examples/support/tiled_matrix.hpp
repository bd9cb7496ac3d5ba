// A symmetric matrix that is kept as square tiles, and the serial steps that turn it into its Cholesky factor.
#pragma once

#include <cmath>
#include <cstddef>
#include <vector>

namespace example {

/// A square block of a matrix, column after column.
struct tile {
  double* column(std::size_t index) { return &values[index * side]; }
  const double* column(std::size_t index) const { return &values[index * side]; }

  std::size_t side;
  std::vector<double> values;
};

// The four kernels have the names that BLAS and LAPACK give them. They are not inlined, so that a benchmark runs the
// same machine code under every runtime.

/// Takes the first `count` columns of `a`, weighted by row `row` of `b`, from `out`, starting at row `first`.
inline void subtract_columns(double* out, const tile& a, const tile& b, std::size_t row, std::size_t count,
                             std::size_t first) {
  const std::size_t side = a.side;
  for (std::size_t k = 0; k < count; ++k) {
    const double* in = a.column(k);
    const double weight = b.column(k)[row];
    for (std::size_t i = first; i < side; ++i) out[i] -= in[i] * weight;
  }
}

/// Replaces the lower triangle of `a` with its Cholesky factor.
[[gnu::noinline]] inline void potrf(tile& a) {
  for (std::size_t j = 0; j < a.side; ++j) {
    double* out = a.column(j);
    subtract_columns(out, a, a, j, j, j);
    const double root = std::sqrt(out[j]);
    for (std::size_t i = j; i < a.side; ++i) out[i] /= root;
  }
}

/// Solves x * transpose(factor) = b, and leaves x in `b`.
[[gnu::noinline]] inline void trsm(const tile& factor, tile& b) {
  for (std::size_t j = 0; j < b.side; ++j) {
    double* out = b.column(j);
    subtract_columns(out, b, factor, j, j, 0);
    const double pivot = factor.column(j)[j];
    for (std::size_t i = 0; i < b.side; ++i) out[i] /= pivot;
  }
}

/// c -= a * transpose(a), in the lower triangle.
[[gnu::noinline]] inline void syrk(const tile& a, tile& c) {
  for (std::size_t j = 0; j < c.side; ++j) subtract_columns(c.column(j), a, a, j, c.side, j);
}

/// c -= a * transpose(b).
[[gnu::noinline]] inline void gemm(const tile& a, const tile& b, tile& c) {
  for (std::size_t j = 0; j < c.side; ++j) subtract_columns(c.column(j), a, b, j, c.side, 0);
}

/// The lower triangle of a fixed positive definite matrix, which has `tiles` tiles along each edge.
class tiled_matrix {
 public:
  tiled_matrix(std::size_t tiles, std::size_t side)
      : tiles_(tiles), side_(side), lower_(tiles * (tiles + 1) / 2, tile{side, std::vector<double>(side * side)}) {
    for_each_entry(*this, [](std::size_t row, std::size_t column, double& value) { value = original(row, column); });
  }

  std::size_t tiles() const { return tiles_; }
  std::size_t order() const { return tiles_ * side_; }
  tile& operator()(std::size_t row, std::size_t column) { return lower_[row * (row + 1) / 2 + column]; }
  const tile& operator()(std::size_t row, std::size_t column) const { return lower_[row * (row + 1) / 2 + column]; }

  /// With L for what the matrix holds now and A for what it held at first: |L L' x - A x| / |A x|, for a fixed x.
  double residual() const {
    std::vector<double> x(order()), wanted(order()), half(order()), found(order());
    for (std::size_t i = 0; i < x.size(); ++i) x[i] = 2 + std::sin(static_cast<double>(i));
    for_each_entry(*this, [&](std::size_t row, std::size_t column, double value) {
      wanted[row] += original(row, column) * x[column];
      if (row != column) wanted[column] += original(row, column) * x[row];
      half[column] += value * x[row];
    });
    for_each_entry(*this,
                   [&](std::size_t row, std::size_t column, double value) { found[row] += value * half[column]; });
    double error = 0, size = 0;
    for (std::size_t i = 0; i < x.size(); ++i) {
      error = std::hypot(error, found[i] - wanted[i]);
      size = std::hypot(size, wanted[i]);
    }
    return error / size;
  }

 private:
  // Entries that fall away from the diagonal in this way make a positive definite matrix with no zero in it.
  static double original(std::size_t row, std::size_t column) { return 1 / static_cast<double>(1 + row - column); }

  template <class Matrix, class Visit>
  static void for_each_entry(Matrix& matrix, Visit visit) {
    const std::size_t side = matrix.side_;
    for (std::size_t column = 0; column < matrix.order(); ++column) {
      for (std::size_t row = column; row < matrix.order(); ++row)
        visit(row, column, matrix(row / side, column / side).column(column % side)[row % side]);
    }
  }

  std::size_t tiles_, side_;
  std::vector<tile> lower_;
};

}  // namespace example
