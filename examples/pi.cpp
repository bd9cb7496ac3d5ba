// Pi as the area under 4 / (1 + x^2) from 0 to 1, by adaptive quadrature. Nobody knows beforehand where the curve needs
// narrow intervals, so each task decides whether to make more.
#include <cmath>
#include <cstdio>
#include <spdag/spdag.hpp>

#include "support/command_line.hpp"

namespace {

struct point {
  double x;
  double y;
};

point on_curve(double x) { return {x, 4 / (1 + x * x)}; }

struct interval {
  point left;
  point right;
};

// Any type with an associative, commutative += can be a task's result.
struct estimate {
  long double area = 0;
  long intervals = 0;

  estimate& operator+=(const estimate& other) {
    area += other.area;
    intervals += other.intervals;
    return *this;
  }
};

int print_pi(double tolerance) {
  // Hands right halves to the pool until the curve stays within the tolerance of a straight line over what is left.
  const auto integrate = [tolerance](spdag::task_pool<interval>& pool, interval task) {
    auto [left, right] = task;
    for (;;) {
      const point middle = on_curve((left.x + right.x) / 2);
      const double chord = (left.y + right.y) / 2;
      if (std::abs(middle.y - chord) <= tolerance) return estimate{(right.x - left.x) * (chord + middle.y) / 2, 1};
      pool.enq({middle, right});
      right = middle;
    }
  };
  const estimate pi = spdag::execute_tasks(integrate, interval{on_curve(0), on_curve(1)});

  std::printf("pi = %.15Lf from %ld intervals, off by %.1Le\n", pi.area, pi.intervals,
              std::abs(pi.area - std::acos(-1.0L)));
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  double tolerance = 1e-13;
  example::command_line line("pi", "[TOLERANCE]\nComputes pi to within TOLERANCE (default 1e-13).");
  line.operand(example::number("TOLERANCE", tolerance, 1e-14, 0.1));
  return line.run(argc, argv, [&] { return print_pi(tolerance); });
}
