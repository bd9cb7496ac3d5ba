#pragma once

#include <array>

#include "workload.hpp"

namespace bench {

/// Counts the ways to place n queens, with a task for each square of each row that is reached.
struct nqueens {
  static constexpr workload_info info{"nqueens", "queens", {9, 11, 13, 14}, 16, 3};

  /// The column of the queen in each row so far.
  struct board {
    bool admits(int column) const {
      for (int row = 0; row < rows; ++row) {
        const int shift = columns[static_cast<std::size_t>(row)] - column;
        if (shift == 0 || shift == rows - row || shift == row - rows) return false;
      }
      return true;
    }

    board with(int column) const {
      board next = *this;
      next.columns[static_cast<std::size_t>(next.rows++)] = static_cast<std::uint8_t>(column);
      return next;
    }

    std::array<std::uint8_t, info.largest> columns{};
    int rows = 0;
  };

  explicit nqueens(const settings& given) : n(static_cast<int>(given.size)) {}

  long extend(serial runtime, const board& placed) const {
    if (placed.rows == n) return 1;
    long ways = 0;
    for (int column = 0; column < n; ++column) {
      if (placed.admits(column)) ways += extend(runtime, placed.with(column));
    }
    return ways;
  }

  template <class Runtime>
  long extend(Runtime runtime, const board& placed) const {
    if (placed.rows == n) return 1;
    return runtime.sum(n, [this, &placed](auto r, int column) {
      return placed.admits(column) ? this->extend(r, placed.with(column)) : 0L;
    });
  }

  template <class Runtime>
  void run() {
    Runtime::enter([&](auto r) { result = extend(r, board{}); });
  }

  void check() const {
    // OEIS A000170.
    constexpr std::array<long, info.largest + 1> known{
        1, 1, 0, 0, 2, 10, 4, 40, 92, 352, 724, 2680, 14'200, 73'712, 365'596, 2'279'184, 14'772'512};
    expect_equal(result, known.at(static_cast<std::size_t>(n)));
  }

  int n;
  long result = -1;
};

}  // namespace bench
