// Adaptive quadrature by the trapezium rule, as a task reduction and as a recursion.
#pragma once

#include <numbers>

#include "workload.hpp"

namespace bench {

/// The area under 4 / (1 + x²) from 0 to 1. Blaze-Tasks integrates a quarter circle instead, whose tasks crowd at one
/// end. This curve is smooth, so its tasks are spread far more evenly.
struct pi {
  static constexpr workload_info info{"pi", "digits of tolerance", {10, 13, 15, 14}, 15, 4};

  struct strip {
    double left;
    double width;
  };

  struct refine {
    static double height(double x) { return 4 / (1 + x * x); }

    template <class Pool>
    double operator()(Pool& pool, strip part) const {
      for (;;) {
        const double half = part.width / 2;
        const double chord = (height(part.left) + height(part.left + part.width)) / 2;
        const double middle = height(part.left + half);
        if (std::abs(chord - middle) < tolerance) return (chord + middle) * half;
        pool.enq(strip{part.left + half, half});
        part.width = half;
      }
    }

    double serially(strip part) const {
      const double half = part.width / 2;
      const double chord = (height(part.left) + height(part.left + part.width)) / 2;
      const double middle = height(part.left + half);
      if (std::abs(chord - middle) < tolerance) return (chord + middle) * half;
      return serially({part.left, half}) + serially({part.left + half, half});
    }

    double tolerance;
  };

  explicit pi(const settings& given) : tolerance(std::pow(10.0, -static_cast<double>(given.size))) {}

  template <class Runtime>
  void run() {
    result = Runtime::pool(refine{tolerance}, strip{0, 1});
  }

  void check() const { expect_near(result, std::numbers::pi, tolerance + 1e-10); }

  double tolerance;
  double result = 0;
};

/// The area under (x² + 1) x from 0 to the size.
struct integrate {
  static constexpr workload_info info{"integrate", "upper bound", {40, 500, 2800, 10'000}, 100'000, 10};
  static constexpr double tolerance = 1e-9;

  struct trapezium {
    double x1, y1, x2, y2;

    double area() const { return (y1 + y2) / 2 * (x2 - x1); }
  };

  explicit integrate(const settings& given) : bound(static_cast<double>(given.size)) {}

  static double height(double x) { return (x * x + 1) * x; }
  trapezium whole() const { return {0, height(0), bound, height(bound)}; }

  static double refine(serial runtime, double x1, double y1, double x2, double y2, double estimate) {
    const double x = (x1 + x2) / 2, y = height(x);
    const double left = trapezium{x1, y1, x, y}.area(), right = trapezium{x, y, x2, y2}.area();
    if (std::abs(left + right - estimate) < tolerance) return left + right;
    return refine(runtime, x1, y1, x, y, left) + refine(runtime, x, y, x2, y2, right);
  }

  template <class Runtime>
  static double refine(Runtime runtime, double x1, double y1, double x2, double y2, double estimate) {
    const double x = (x1 + x2) / 2, y = height(x);
    const double left = trapezium{x1, y1, x, y}.area(), right = trapezium{x, y, x2, y2}.area();
    if (std::abs(left + right - estimate) < tolerance) return left + right;
    const auto [a, b] = runtime.both([=](auto r) { return refine(r, x1, y1, x, y, left); },
                                     [=](auto r) { return refine(r, x, y, x2, y2, right); });
    return a + b;
  }

  template <class Runtime>
  void run() {
    const trapezium all = whole();
    Runtime::enter([&](auto r) { result = refine(r, all.x1, all.y1, all.x2, all.y2, all.area()); });
  }

  void check() const { expect_near(result, bound * bound * (bound * bound / 4 + 0.5), 1e-5); }

  double bound;
  double result = 0;
};

}  // namespace bench
