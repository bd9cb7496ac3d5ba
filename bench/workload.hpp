// What every workload shares.
//
// A workload is a class with a static `info`, a constructor that makes its input from `settings`, a `run<Runtime>()`
// that is timed, and a `check()` that throws wrong_result. runtimes/adapter.hpp describes a `Runtime`. Serial kernels
// are never inlined, so that the linker gives every runtime the same machine code for them.
//
// A fine-grained recursion is written twice: once for any runtime, and once as ordinary code, in an overload that takes
// `serial`. The overload is the serial baseline, and is also what runs below a cut-off.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

#include "serial.hpp"

#define BENCH_KERNEL [[gnu::noinline]] inline

namespace bench {

struct sizes {
  std::uint64_t quick;
  std::uint64_t standard;
  std::uint64_t tenfold;  ///< About ten times the work of `standard`.
  std::uint64_t paper;
};

struct workload_info {
  const char* name;
  const char* size_is;
  sizes size;
  std::uint64_t largest;
  /// A sensible cut-off: how many levels at the top of the recursion fork. 0 if the workload has no use for one.
  unsigned cutoff = 0;
  /// A recording is no larger than this, unless the command line gives a size.
  std::uint64_t largest_recorded = UINT64_MAX;
};

struct settings {
  std::uint64_t size = 0;
  unsigned workers = 1;
  std::uint64_t seed = 1;
  unsigned cutoff = 0;     ///< Levels at the top of a recursion that fork; 0 for all. But see granularity.hpp.
  unsigned work = 0;       ///< Steps of dummy work in each leaf of a fan-in.
  unsigned threshold = 0;  ///< The reciprocal of the in-counter's grow probability; 0 for the default.
  bool is_recorded = false;

  /// How often to run something that is the same every time. Repeats add alike to work and to span, so a recording
  /// needs only a few. It could not afford them all: it times each piece of a loop, at far more than the piece costs.
  std::uint64_t repeats(std::uint64_t wanted) const {
    return is_recorded ? std::min<std::uint64_t>(wanted, 4) : wanted;
  }
};

class wrong_result : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

template <class T>
void expect_equal(T got, T expected) {
  if (got != expected) throw wrong_result("got " + std::to_string(got) + ", expected " + std::to_string(expected));
}

/// The tolerance is relative for values above one.
inline void expect_near(double got, double expected, double tolerance) {
  if (std::abs(got - expected) <= tolerance * std::max(1.0, std::abs(expected))) return;
  throw wrong_result("got " + std::to_string(got) + ", expected about " + std::to_string(expected));
}

/// Hides a value from the optimiser.
template <class T>
T opaque(T value) {
  asm volatile("" : "+r"(value) : : "memory");
  return value;
}

/// Gives the same numbers with every standard library, which the standard distributions do not.
class generator {
 public:
  explicit generator(std::uint64_t seed) : engine_(seed) {}

  std::uint64_t bits() { return engine_(); }
  std::size_t below(std::size_t bound) { return bits() % bound; }
  int between(int least, int most) {
    return least + static_cast<int>(below(static_cast<std::size_t>(most - least) + 1));
  }
  /// In [-1, 1).
  double real() { return static_cast<double>(bits() >> 11) * 0x1p-52 - 1; }

  std::vector<double> reals(std::size_t count) {
    std::vector<double> values(count);
    for (double& each : values) each = real();
    return values;
  }

 private:
  std::mt19937_64 engine_;
};

/// Whether a runtime is one of runtimes/cut_off.hpp.
template <class Runtime>
inline constexpr bool has_cut_off = false;

/// Calls `f(r)` at once, as a branch that a cut-off counts as one level further down.
template <class Runtime, class F>
auto below(Runtime runtime, const F& f) {
  if constexpr (has_cut_off<Runtime>) {
    return runtime.below(f);
  } else {
    return f(runtime);
  }
}

/// A finish whose asyncs are all made by `f` itself. Some runtimes have a cheaper construct for that.
template <class Runtime, class F>
void flat_finish(Runtime runtime, const F& f) {
  if constexpr (requires { runtime.flat_finish(f); }) {
    runtime.flat_finish(f);
  } else {
    runtime.finish(f);
  }
}

/// Calls `leaf(lo, hi)` on pieces of at most `grain`, by recursive halving.
template <class Runtime, class Leaf>
void halve(Runtime runtime, std::size_t lo, std::size_t hi, std::size_t grain, const Leaf& leaf) {
  if (hi - lo <= grain) return leaf(lo, hi);
  const std::size_t middle = lo + (hi - lo) / 2;
  runtime.invoke([=, &leaf](Runtime r) { halve(r, lo, middle, grain, leaf); },
                 [=, &leaf](Runtime r) { halve(r, middle, hi, grain, leaf); });
}

}  // namespace bench
