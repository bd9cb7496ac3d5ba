#pragma once

#include <array>
#include <bit>
#include <climits>

#include "workload.hpp"

namespace bench {

/// The shortest round trip, by trying every one. As in Blaze-Tasks nothing is pruned, so the work is fixed. But a
/// task here only extends a path, where one there passes over the whole matrix, so these tasks are much lighter.
struct tsp {
  static constexpr workload_info info{"tsp", "cities", {9, 11, 12, 12}, 16, 2};
  using distances = std::array<std::array<int, info.largest>, info.largest>;

  struct path {
    unsigned unvisited;
    unsigned city;
    int length;
  };

  struct shortest {
    void operator+=(shortest other) { length = std::min(length, other.length); }

    int length = INT_MAX;
  };

  /// Follows the path to its end, and leaves each other turning as a task.
  struct extend {
    path step(path from, unsigned choices) const {
      const auto city = static_cast<unsigned>(std::countr_zero(choices));
      return {from.unvisited & ~(1U << city), city, from.length + (*between)[from.city][city]};
    }

    template <class Pool>
    shortest operator()(Pool& pool, path so_far) const {
      for (; so_far.unvisited != 0; so_far = step(so_far, so_far.unvisited)) {
        for (unsigned others = so_far.unvisited; (others &= others - 1) != 0;) pool.enq(step(so_far, others));
      }
      return {so_far.length + (*between)[so_far.city][0]};
    }

    int way_home(unsigned unvisited, unsigned from) const {
      if (unvisited == 0) return (*between)[from][0];
      int best = INT_MAX;
      for (unsigned choices = unvisited; choices != 0; choices &= choices - 1) {
        const auto next = static_cast<unsigned>(std::countr_zero(choices));
        best = std::min(best, (*between)[from][next] + way_home(unvisited & ~(1U << next), next));
      }
      return best;
    }

    shortest serially(path so_far) const { return {so_far.length + way_home(so_far.unvisited, so_far.city)}; }

    const distances* between;
  };

  explicit tsp(const settings& given) : cities(static_cast<unsigned>(given.size)) {
    generator random(given.seed);
    for (unsigned a = 0; a < cities; ++a) {
      for (unsigned b = 0; b < a; ++b) between[a][b] = between[b][a] = random.between(1, 1000);
    }
  }

  template <class Runtime>
  void run() {
    result = Runtime::pool(extend{&between}, path{(1U << cities) - 2, 0, 0}).length;
  }

  /// By the dynamic programme of Held and Karp.
  void check() const {
    std::vector<std::array<int, info.largest>> way_home(std::size_t{1} << cities);
    for (unsigned left = 0; left < way_home.size(); left += 2) {
      for (unsigned from = 0; from < cities; ++from) {
        int& best = way_home[left][from] = left == 0 ? between[from][0] : INT_MAX;
        for (unsigned next = 1; next < cities; ++next) {
          if ((left >> next & 1) != 0) best = std::min(best, between[from][next] + way_home[left ^ 1U << next][next]);
        }
      }
    }
    expect_equal(result, way_home[way_home.size() - 2][0]);
  }

  unsigned cities;
  distances between{};
  int result = -1;
};

}  // namespace bench
