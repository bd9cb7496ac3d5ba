#pragma once

#include <utility>

#include "workload.hpp"

namespace bench {

/// Fibonacci numbers with one fork for each call.
struct fib {
  static constexpr workload_info info{"fib", "n", {25, 33, 38, 42}, 90, 12};

  explicit fib(const settings& given) : n(static_cast<int>(given.size)) {}

  static long plain(int k) { return k < 2 ? k : plain(k - 1) + plain(k - 2); }

  static long forking(serial /*runtime*/, int k) { return plain(k); }

  template <class Runtime>
  static long forking(Runtime runtime, int k) {
    if (k < 2) return k;
    const auto [a, b] =
        runtime.both([k](auto r) { return forking(r, k - 1); }, [k](auto r) { return forking(r, k - 2); });
    return a + b;
  }

  template <class Runtime>
  void run() {
    Runtime::enter([&](auto r) { result = forking(r, opaque(n)); });
  }

  void check() const {
    long expected = 0;
    for (long k = 0, next = 1; k < n; ++k) expected = std::exchange(next, expected + next);
    expect_equal(result, expected);
  }

  int n;
  long result = -1;
};

/// spdag runs this on explicit vertices. A rival has none, and forks as in `fib`.
struct vertex_fib : fib {
  static constexpr workload_info info{"vertex_fib", "n", {20, 30, 35, 42}, 90, 8};
  using fib::fib;
};

/// Each call is a finish with one async.
struct async_fib : fib {
  static constexpr workload_info info{"async_fib", "n", {20, 30, 35, 42}, 90, 8};
  using fib::fib;

  static long with_async(serial /*runtime*/, int k) { return plain(k); }

  template <class Runtime>
  static long with_async(Runtime runtime, int k) {
    if (k < 2) return k;
    long a = 0, b = 0;
    flat_finish(runtime, [&a, &b, runtime, k](auto scope) {
      scope.async([&a, k](auto r, auto /*scope*/) { a = with_async(r, k - 1); });
      b = below(runtime, [k](auto r) { return with_async(r, k - 2); });
    });
    return a + b;
  }

  template <class Runtime>
  void run() {
    Runtime::enter([&](auto r) { result = with_async(r, opaque(n)); });
  }
};

/// The tree of calls, walked breadth first through a queue, as in the Blaze-Tasks paper.
struct oldest_first : fib {
  static constexpr workload_info info{"oldest_first", "n", {22, 34, 39, 40}, 46};
  using fib::fib;

  /// Leaves the smaller call as a task, and goes on with the larger.
  struct expand {
    template <class Pool>
    long operator()(Pool& pool, int k) const {
      for (; k >= 2; --k) pool.enq(k - 2);
      return k;
    }
  };

  template <class Runtime>
  void run() {
    result = Runtime::oldest_first_pool(expand{}, opaque(n));
  }
};

}  // namespace bench
