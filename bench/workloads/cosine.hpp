#pragma once

#include "workload.hpp"

namespace bench {

/// The cosine of the angle between two vectors. As in Blaze-Tasks, the range is divided down to single elements.
/// Nobody would tune that with a cut-off, so the tuned form is the runtime's own reduction over a loop.
struct cosine {
  static constexpr workload_info info{"cosine", "elements", {100'000, 4'000'000, 40'000'000, 100'000'000}, 1U << 31, 1};

  struct range {
    std::uint32_t first, last;
  };

  struct products {
    void operator+=(const products& other) {
      uv += other.uv;
      uu += other.uu;
      vv += other.vv;
    }
    double angle_cosine() const { return uv / std::sqrt(uu * vv); }

    double uv = 0, uu = 0, vv = 0;
  };

  struct divide {
    products at(std::size_t i) const { return {u[i] * v[i], u[i] * u[i], v[i] * v[i]}; }

    template <class Pool>
    products operator()(Pool& pool, range part) const {
      while (part.last - part.first > 1) {
        const std::uint32_t middle = part.first + (part.last - part.first) / 2;
        pool.enq(range{middle, part.last});
        part.last = middle;
      }
      return at(part.first);
    }

    products serially(range part) const {
      products total;
      for (std::size_t i = part.first; i < part.last; ++i) total += at(i);
      return total;
    }

    const double* u;
    const double* v;
  };

  explicit cosine(const settings& given)
      : u(generator(given.seed).reals(given.size)), v(generator(~given.seed).reals(given.size)) {
    for (std::size_t i = 0; i < v.size(); ++i) v[i] += u[i];
  }

  template <class Runtime>
  void run() {
    const divide task{u.data(), v.data()};
    if constexpr (has_cut_off<Runtime>) {
      result = Runtime::template reduce<products>(u.size(), [task](std::size_t i) { return task.at(i); });
    } else {
      result = Runtime::pool(task, range{0, static_cast<std::uint32_t>(u.size())});
    }
  }

  void check() const {
    products expected;
    for (std::size_t i = 0; i < u.size(); ++i) expected += divide{u.data(), v.data()}.at(i);
    expect_near(result.uu, expected.uu, 1e-10);
    expect_near(result.angle_cosine(), expected.angle_cosine(), 1e-10);
  }

  std::vector<double> u, v;
  products result;
};

}  // namespace bench
