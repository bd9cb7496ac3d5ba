// parallel_for, with and without a step, and parallel_for_blocks.
#include <algorithm>
#include <atomic>
#include <cstdint>
#include <limits>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <type_traits>
#include <utility>
#include <vector>

#include "support/errors.hpp"
#include "support/fixture.hpp"
#include "support/scale.hpp"
#include "support/workloads.hpp"

namespace {

template <class T>
constexpr T lowest = std::numeric_limits<T>::min();
template <class T>
constexpr T highest = std::numeric_limits<T>::max();

using longs = std::vector<std::int64_t>;
using sizes = std::vector<std::uint64_t>;
using ints = std::vector<int>;

/// The indices that parallel_for visits, in ascending order.
template <class First, class Last, class... Step>
auto visited(First first, Last last, Step... step) {
  using index = std::common_type_t<First, Last>;
  std::mutex mutex;
  std::vector<index> found;
  spdag::parallel_for(first, last, step..., [&](auto i) {
    static_assert(std::is_same_v<decltype(i), index>);
    const std::lock_guard lock(mutex);
    found.push_back(i);
  });
  std::sort(found.begin(), found.end());
  return found;
}

template <class... Range>
void expect_refused(Range... range) {
  EXPECT_THROW(spdag::parallel_for(range..., [](auto) { throw support::failure{}; }), std::invalid_argument);
}

SPDAG_SUITE(parallel_for);

SPDAG_TEST(parallel_for, visits_each_index_once_at_every_length) {
  std::vector<int> lengths{1023, 1024, 1025, support::scaled(1'000'003)};
  for (int length = 0; length < 70; ++length) lengths.push_back(length);
  for (const int length : lengths) {
    std::vector<char> visits(static_cast<std::size_t>(length));
    spdag::parallel_for(0, visits.size(), [&](std::size_t i) { ++visits.at(i); });
    ASSERT_EQ(std::count(visits.begin(), visits.end(), 1), length);
  }
}

SPDAG_TEST(parallel_for, agrees_with_a_serial_loop_for_small_bounds_and_steps) {
  for (int first = -7; first <= 7; ++first) {
    for (int last = -7; last <= 7; ++last) {
      for (const int step : {-20, -3, -2, -1, 1, 2, 3, 20}) {
        ints expected;
        for (int i = first; step > 0 ? i < last : i > last; i += step) expected.push_back(i);
        std::sort(expected.begin(), expected.end());
        ASSERT_EQ(visited(first, last, step), expected) << first << " to " << last << " by " << step;
      }
    }
  }
}

SPDAG_TEST(parallel_for, a_range_that_runs_backwards_is_empty) {
  EXPECT_EQ(visited(5, 2), ints());
  EXPECT_EQ(visited(highest<int>, lowest<int>), ints());
  EXPECT_EQ(visited(highest<std::uint64_t>, std::uint64_t{0}), sizes());
}

SPDAG_TEST(parallel_for, reaches_the_ends_of_the_index_type) {
  constexpr auto top = highest<std::int64_t>;
  constexpr auto bottom = lowest<std::int64_t>;
  constexpr auto unsigned_top = highest<std::uint64_t>;
  EXPECT_EQ(visited(top - 2, top), (longs{top - 2, top - 1}));
  EXPECT_EQ(visited(bottom, bottom + 2), (longs{bottom, bottom + 1}));
  EXPECT_EQ(visited(unsigned_top - 2, unsigned_top), (sizes{unsigned_top - 2, unsigned_top - 1}));
  EXPECT_EQ(visited(lowest<std::int8_t>, highest<std::int8_t>).size(), 255U);
}

SPDAG_TEST(parallel_for, steps_do_not_overflow) {
  constexpr auto top = highest<std::int64_t>;
  constexpr auto bottom = lowest<std::int64_t>;
  constexpr auto unsigned_top = highest<std::uint64_t>;
  EXPECT_EQ(visited(bottom, top, top), (longs{bottom, -1, top - 1}));
  EXPECT_EQ(visited(top, bottom, bottom), (longs{-1, top}));
  EXPECT_EQ(visited(bottom, top, unsigned_top), longs{bottom});
  EXPECT_EQ(visited(std::uint64_t{0}, unsigned_top, unsigned_top - 1), (sizes{0, unsigned_top - 1}));
  EXPECT_EQ(visited(0, 10, std::int64_t{1} << 32), ints{0});
  EXPECT_EQ(visited(std::int8_t{-128}, std::int8_t{127}, 200), (std::vector<std::int8_t>{-128, 72}));
}

SPDAG_TEST(parallel_for, an_unsigned_index_can_count_down) {
  EXPECT_EQ(visited(std::uint64_t{7}, std::uint64_t{0}, -3), (sizes{1, 4, 7}));
  EXPECT_EQ(visited(std::uint64_t{2}, -1, -1), (sizes{0, 1, 2}));
}

SPDAG_TEST(parallel_for, bounds_of_mixed_sign_are_compared_mathematically) {
  EXPECT_EQ(visited(std::uint64_t{0}, -1), sizes());
  EXPECT_EQ(visited(3U, -5), std::vector<unsigned>());
  EXPECT_EQ(visited(-1, std::uint64_t{5}, -1), sizes());
  EXPECT_EQ(visited(std::int64_t{-2}, 1U), (longs{-2, -1, 0}));
}

SPDAG_TEST(parallel_for, an_index_that_would_not_fit_is_refused_before_any_visit) {
  expect_refused(-1, 5U);
  expect_refused(-1, std::uint64_t{0});
  expect_refused(lowest<std::int64_t>, highest<std::uint64_t>);
  expect_refused(-4, std::uint64_t{5}, 4);
  expect_refused(std::uint64_t{2}, -2, -1);
  expect_refused(highest<std::uint64_t>, lowest<std::int64_t>, -1);
}

SPDAG_TEST(parallel_for, only_visited_indices_need_to_fit) {
  EXPECT_EQ(visited(std::uint64_t{6}, -3, -3), (sizes{0, 3, 6}));
  EXPECT_EQ(visited(std::uint64_t{5}, -90, -100), sizes{5});
}

SPDAG_TEST(parallel_for, step_zero_is_refused_even_for_an_empty_range) {
  expect_refused(0, 5, 0);
  expect_refused(5, 0, 0U);
  expect_refused(3, 3, 0);
}

/// A body that cannot be copied or moved, and counts only the calls that treat it as const.
struct shared_body {
  template <class... Indices>
  void operator()(Indices... /*indices*/) const {
    ++const_calls;
  }
  template <class... Indices>
  void operator()(Indices... /*indices*/) {
    ADD_FAILURE() << "a body was called as non-const";
  }
  mutable std::atomic<int> const_calls{0};
};

SPDAG_TEST(parallel_for, the_body_is_shared_and_called_as_const) {
  shared_body body;
  spdag::parallel_for(0, 1000, body);
  spdag::parallel_for(0, 1000, 2, body);
  spdag::parallel_for_blocks(0, 1, body);
  EXPECT_EQ(body.const_calls, 1501);
}

std::atomic<int> plain_total{0};
void plain_function(int i) { plain_total += i; }

SPDAG_TEST(parallel_for, takes_a_function_or_a_move_only_body) {
  plain_total = 0;
  spdag::parallel_for(0, 101, plain_function);
  spdag::parallel_for(0, 100, [owned = std::make_unique<int>(1)](int) { plain_total += *owned; });
  EXPECT_EQ(plain_total, 5150);
}

SPDAG_TEST(parallel_for, a_body_cannot_change_the_loops_index) {
  std::atomic<int> calls{0};
  spdag::parallel_for(0, 1000, [&](auto&& i) {
    ++calls;
    if constexpr (!std::is_const_v<std::remove_reference_t<decltype(i)>>) i += 5;
  });
  EXPECT_EQ(calls, 1000);
}

SPDAG_TEST(parallel_for, nests_with_uneven_rows) {
  constexpr std::size_t rows = 200;
  std::vector<int> visits(rows * rows);
  spdag::parallel_for(0, rows, [&](std::size_t row) {
    spdag::parallel_for(0, row, [&](std::size_t column) { ++visits[row * rows + column]; });
  });
  for (std::size_t i = 0; i < visits.size(); ++i) ASSERT_EQ(visits[i], i % rows < i / rows ? 1 : 0) << i;
}

/// Expects the blocks to be non-empty, and to cover the range with no gap and no overlap.
template <class First, class Last>
void expect_tiled(First first, Last last) {
  using index = std::common_type_t<First, Last>;
  std::mutex mutex;
  std::vector<std::pair<index, index>> blocks;
  spdag::parallel_for_blocks(first, last, [&](auto low, auto high) {
    static_assert(std::is_same_v<decltype(low), index> && std::is_same_v<decltype(high), index>);
    const std::lock_guard lock(mutex);
    blocks.emplace_back(low, high);
  });
  std::sort(blocks.begin(), blocks.end());
  auto reached = static_cast<index>(first);
  for (const auto& [low, high] : blocks) {
    ASSERT_EQ(low, reached);
    ASSERT_LT(low, high);
    reached = high;
  }
  EXPECT_EQ(reached, static_cast<index>(last));
}

SPDAG_SUITE(parallel_for_blocks);

SPDAG_TEST(parallel_for_blocks, tile_the_range) {
  for (int length = 0; length < 70; ++length) expect_tiled(-30, length - 30);
  expect_tiled(0, std::size_t{support::scaled(300'007)});
}

SPDAG_TEST(parallel_for_blocks, reach_the_ends_of_the_index_type) {
  expect_tiled(lowest<std::int8_t>, highest<std::int8_t>);
  expect_tiled(lowest<std::int16_t>, highest<std::int16_t>);
  expect_tiled(highest<std::int64_t> - 5000, highest<std::int64_t>);
  expect_tiled(highest<std::uint64_t> - 5000, highest<std::uint64_t>);
}

SPDAG_TEST(parallel_for_blocks, are_not_made_for_a_backward_or_unfit_range) {
  const auto never = [](auto, auto) { throw support::failure{}; };
  EXPECT_NO_THROW(spdag::parallel_for_blocks(5, 2, never));
  EXPECT_NO_THROW(spdag::parallel_for_blocks(5U, -2, never));
  EXPECT_THROW(spdag::parallel_for_blocks(-2, 5U, never), std::invalid_argument);
}

}  // namespace
