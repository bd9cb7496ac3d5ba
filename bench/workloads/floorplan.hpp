#pragma once

#include <array>
#include <atomic>
#include <climits>

#include "workload.hpp"

namespace bench {

/// The smallest rectangle that holds a set of cells, by branch and bound. Each cell has alternative shapes, and must
/// lie against the right or the lower edge of an earlier one.
struct floorplan {
  static constexpr workload_info info{"floorplan", "cells", {7, 10, 12, 15}, 20, 4};

  struct box {
    bool overlaps(box other) const {
      return x < other.x + other.width && other.x < x + width && y < other.y + other.height && other.y < y + height;
    }

    std::uint8_t x, y, width, height;
  };

  struct cell {
    std::array<box, 2> shapes;
    std::size_t neighbour;
  };

  struct layout {
    std::array<box, info.largest> boxes;
    int placed, width, height;
  };

  struct place_next {
    template <class Pool>
    void operator()(Pool& pool, const layout& so_far) const {
      problem->branch(so_far, [&](const layout& next) { pool.enq(next); });
    }

    void serially(const layout& so_far) const { problem->search_serially(so_far); }

    floorplan* problem;
  };

  explicit floorplan(const settings& given) : input(given) {
    generator random(given.seed);
    for (std::size_t i = 0; i < given.size; ++i) {
      const auto a = static_cast<std::uint8_t>(random.between(2, 4)),
                 b = static_cast<std::uint8_t>(random.between(5, 7));
      cells.push_back({{box{0, 0, a, b}, box{0, 0, b, a}}, i < 2 ? 0 : i - 1 - random.below(2)});
    }
  }

  template <class Visit>
  void branch(const layout& so_far, Visit visit) {
    const auto index = static_cast<std::size_t>(so_far.placed);
    const box beside = so_far.boxes[cells[index].neighbour];
    for (const box shape : cells[index].shapes) {
      const auto try_at = [&](int x, int y) {
        const box spot{static_cast<std::uint8_t>(x), static_cast<std::uint8_t>(y), shape.width, shape.height};
        layout next;
        if (extend(so_far, spot, next)) visit(next);
      };
      if (index == 0) try_at(0, 0);
      for (int y = std::max(0, beside.y - shape.height + 1); index > 0 && y < beside.y + beside.height; ++y) {
        try_at(beside.x + beside.width, y);
      }
      for (int x = std::max(0, beside.x - shape.width + 1); index > 0 && x < beside.x + beside.width; ++x) {
        try_at(x, beside.y + beside.height);
      }
    }
  }

  /// True if `next` is a partial layout that could still be the best. A whole one is noted.
  BENCH_KERNEL bool extend(const layout& so_far, box spot, layout& next) {
    const int width = std::max(so_far.width, spot.x + spot.width),
              height = std::max(so_far.height, spot.y + spot.height);
    int record = best.load(std::memory_order_relaxed);  // Needs no pair: a stale record only prunes less.
    if (width * height >= record) return false;
    if (std::any_of(so_far.boxes.begin(), so_far.boxes.begin() + so_far.placed,
                    [&](box each) { return each.overlaps(spot); })) {
      return false;
    }
    next = {so_far.boxes, so_far.placed + 1, width, height};
    next.boxes[static_cast<std::size_t>(so_far.placed)] = spot;
    if (static_cast<std::size_t>(next.placed) < cells.size()) return true;
    while (width * height < record && !best.compare_exchange_weak(record, width * height)) {
    }
    return false;
  }

  template <class Runtime>
  void run() {
    Runtime::pool(place_next{this}, layout{});
  }

  void search_serially(const layout& so_far) {
    branch(so_far, [this](const layout& next) { search_serially(next); });
  }

  /// A serial search for anything up to the result must find exactly the result.
  void check() const {
    floorplan again(input);
    again.best = std::min(best.load(), INT_MAX - 2) + 1;
    again.search_serially({});
    expect_equal(best.load(), again.best.load());
  }

  settings input;
  std::vector<cell> cells;
  std::atomic<int> best{INT_MAX};
};

}  // namespace bench
