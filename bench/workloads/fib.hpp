#pragma once

#include <utility>

#include "workload.hpp"

namespace bench {

/// Fibonacci numbers with one fork for each call.
struct fib {
  static constexpr workload_info info{"fib", "n", {25, 33, 38, 42}, 90};

  explicit fib(const settings& given) : n(static_cast<int>(given.size)), cutoff(static_cast<int>(given.cutoff)) {}

  template <class Runtime>
  static long forking(Runtime runtime, int k) {
    if (k < 2) return k;
    const auto [a, b] =
        runtime.both([k](Runtime r) { return forking(r, k - 1); }, [k](Runtime r) { return forking(r, k - 2); });
    return a + b;
  }

  BENCH_KERNEL static long plain(int k) { return k < 2 ? k : plain(k - 1) + plain(k - 2); }

  template <class Runtime>
  long above_cutoff(Runtime runtime, int k) const {
    if (k <= cutoff) return plain(k);
    const auto [a, b] = runtime.both([this, k](Runtime r) { return above_cutoff(r, k - 1); },
                                     [this, k](Runtime r) { return above_cutoff(r, k - 2); });
    return a + b;
  }

  template <class Runtime>
  void run() {
    Runtime::enter([&](Runtime r) { result = cutoff == 0 ? forking(r, opaque(n)) : above_cutoff(r, opaque(n)); });
  }

  void check() const {
    long expected = 0;
    for (long k = 0, next = 1; k < n; ++k) expected = std::exchange(next, expected + next);
    expect_equal(result, expected);
  }

  int n;
  int cutoff;
  long result = -1;
};

}  // namespace bench
