// The Blaze-Tasks paper's study of task granularity (its figure 10): two recursions in a task pool.
//
// The cut-off is the paper's, and counts from the leaves. A small enough problem is solved by the serial baseline
// within one task, so 0 makes every task and a cut-off above the size makes only the first.
#pragma once

#include "workloads/fib.hpp"
#include "workloads/nqueens.hpp"

namespace bench {

/// An argument below the cut-off makes no tasks.
struct pool_fib : fib {
  static constexpr workload_info info{"pool_fib", "n", {22, 34, 39, 42}, 90};

  /// Leaves the smaller call as a task, and goes on with the larger.
  struct expand {
    template <class Pool>
    long operator()(Pool& pool, int k) const {
      for (; k >= least_split; --k) pool.enq(k - 2);
      return k < 2 ? k : serially(k);
    }

    [[gnu::noinline]] static long serially(int k) { return plain(k); }

    int least_split;
  };

  explicit pool_fib(const settings& given) : fib(given), functor{std::max(static_cast<int>(given.cutoff), 2)} {}

  template <class Runtime>
  void run() {
    result = Runtime::pool(functor, opaque(n));
  }

  expand functor;
};

/// The cut-off is the number of last rows that make no tasks.
struct pool_nqueens : nqueens {
  static constexpr workload_info info{"pool_nqueens", "queens", {8, 12, 13, 14}, nqueens::info.largest};

  /// Leaves a task for each square of the next row that no queen attacks.
  struct place {
    template <class Pool>
    long operator()(Pool& pool, const board& placed) const {
      if (problem->n - placed.rows <= serial_rows) return serially(placed);
      for (int column = 0; column < problem->n; ++column) {
        if (placed.admits(column)) pool.enq(placed.with(column));
      }
      return 0;
    }

    [[gnu::noinline]] long serially(const board& placed) const { return problem->extend(serial{}, placed); }

    const nqueens* problem;
    int serial_rows;
  };

  explicit pool_nqueens(const settings& given) : nqueens(given), serial_rows(static_cast<int>(given.cutoff)) {}

  template <class Runtime>
  void run() {
    result = Runtime::pool(place{this, serial_rows}, board{});
  }

  int serial_rows;
};

}  // namespace bench
