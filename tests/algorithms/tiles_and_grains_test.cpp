#include <climits>
#include <mutex>
#include <set>

#include "support/errors.hpp"
#include "support/fixture.hpp"

namespace {

SPDAG_SUITE(tiles);
SPDAG_SUITE(grains);

template <std::size_t Rank>
void expect_each_tile_once(const std::array<int, Rank>& extents, const std::array<unsigned, Rank>& tile) {
  using point = std::array<std::size_t, Rank>;
  std::mutex lock;
  std::set<point> seen;
  spdag::parallel_for_tiles(extents, tile, [&](point lo, point hi) {
    for (std::size_t axis = 0; axis < Rank; ++axis) {
      const auto whole = static_cast<std::size_t>(extents[axis]);
      EXPECT_TRUE(lo[axis] % tile[axis] == 0 && lo[axis] < whole && hi[axis] == std::min(lo[axis] + tile[axis], whole));
    }
    const std::lock_guard guard(lock);
    EXPECT_TRUE(seen.insert(lo).second);
  });
  std::size_t count = 1;
  for (std::size_t axis = 0; axis < Rank; ++axis)
    count *= (static_cast<unsigned>(extents[axis]) + tile[axis] - 1) / tile[axis];
  EXPECT_EQ(seen.size(), count);
}

SPDAG_TEST(tiles, cover_a_box_of_any_rank_once) {
  expect_each_tile_once<1>({100}, {7});
  for (const int rows : {0, 1, 15, 16, 17, 33, 71}) expect_each_tile_once<2>({rows, 20}, {2, 3});
  expect_each_tile_once<2>({3, 3}, {64, 64});
  expect_each_tile_once<3>({5, 19, 6}, {2, 1, 4});
  expect_each_tile_once<4>({3, 5, 10, 2}, {1, 2, 1, 1});
}

SPDAG_TEST(tiles, take_integers_of_any_types_in_braces) {
  const int rows = static_cast<int>(test.workers());
  std::atomic<std::size_t> area{0};
  const auto add = [&](const auto& lo, const auto& hi) { area += (hi.front() - lo.front()) * (hi.back() - lo.back()); };
  spdag::parallel_for_tiles({rows, std::size_t{10}}, {rows, short{3}}, add);
  EXPECT_EQ(area.exchange(0), test.workers() * 10);
  spdag::parallel_for_tiles({6}, {4}, add);
  EXPECT_EQ(area.exchange(0), 4U * 4 + 2 * 2);
  spdag::parallel_for_tiles({SIZE_MAX, 1}, {SIZE_MAX - 1, SIZE_MAX}, add);
  EXPECT_EQ(area, SIZE_MAX);
}

SPDAG_TEST(tiles, refuse_bad_sizes_before_any_runs) {
  using support::throws_naming;
  const auto never = [](auto /*lo*/, auto /*hi*/) { ADD_FAILURE(); };
  EXPECT_TRUE(throws_naming<std::invalid_argument>("tile", [&] { spdag::parallel_for_tiles({0, 9}, {2, 0}, never); }));
  EXPECT_TRUE(throws_naming<std::invalid_argument>("tile", [&] { spdag::parallel_for_tiles({9, 9}, {-2, 2}, never); }));
  EXPECT_TRUE(
      throws_naming<std::invalid_argument>("extent", [&] { spdag::parallel_for_tiles({9, -1}, {2, 2}, never); }));
  EXPECT_TRUE(throws_naming<std::invalid_argument>(
      "2^64", [&] { spdag::parallel_for_tiles({1L << 32, 1L << 32}, {1, 1}, never); }));
  spdag::parallel_for_tiles({SIZE_MAX, SIZE_MAX, 0}, {1, 1, 1}, never);
}

SPDAG_TEST(tiles, stop_at_an_exception) {
  const auto fail = [](auto /*lo*/, auto /*hi*/) { throw support::failure{2}; };
  EXPECT_EQ(support::failure_of([&] { spdag::parallel_for_tiles({1L << 31, 1L << 31}, {1, 1}, fail); }), 2);
}

SPDAG_TEST(grains, make_only_the_last_block_short) {
  constexpr int first = -50, last = 2003;
  for (const int grain : {1, 7, last - first, 5000}) {
    std::vector<int> visits(last - first);
    spdag::parallel_for_blocks(first, last, grain, [&](int lo, int hi) {
      EXPECT_TRUE(lo < hi && (lo - first) % grain == 0 && (hi == last || (hi - lo) % grain == 0));
      for (int i = lo; i < hi; ++i) ++visits.at(static_cast<std::size_t>(i - first));
    });
    EXPECT_EQ(std::count(visits.begin(), visits.end(), 1), last - first);
  }
}

SPDAG_TEST(grains, reach_the_ends_of_the_index_type) {
  std::atomic<unsigned long> covered{0};
  spdag::parallel_for_blocks(LONG_MIN, LONG_MAX, 3UL << 61, [&](long lo, long hi) {
    EXPECT_LT(lo, hi);
    covered += static_cast<unsigned long>(hi) - static_cast<unsigned long>(lo);
  });
  EXPECT_EQ(covered, ULONG_MAX);
}

SPDAG_TEST(grains, must_be_positive_even_for_an_empty_range) {
  const auto never = [](int /*lo*/, int /*hi*/) { ADD_FAILURE(); };
  spdag::parallel_for_blocks(5, 2, 4, never);
  for (const int grain : {0, -1}) {
    EXPECT_TRUE(support::throws_naming<std::invalid_argument>("grain",
                                                              [&] { spdag::parallel_for_blocks(0, 0, grain, never); }));
  }
}

}  // namespace
