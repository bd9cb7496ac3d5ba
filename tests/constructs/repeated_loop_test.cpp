// Loops whose call site has run before, and so have a forecast that may be right or quite wrong.
#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <limits>
#include <vector>

#include "platform/barrier.hpp"
#include "support/errors.hpp"
#include "support/fixture.hpp"
#include "support/platform.hpp"
#include "support/scale.hpp"
#include "support/waiting.hpp"

namespace {

using namespace std::chrono_literals;

SPDAG_SUITE(repeated_loops);
SPDAG_SUITE_AT(repeated_loops_with_thieves, support::plural_worker_counts);

/// The forms of loop in which a few slow iterations can be shared.
template <class Check>
void for_each_chunked_loop(Check check) {
  check([](int length, auto body) { spdag::parallel_for(0, length, body); });
  check([](int length, auto body) {
    EXPECT_EQ(spdag::parallel_reduce(0, length, 0L, [&](int i) { return body(i), 1L; }, std::plus<>()), length);
  });
  check([](int length, auto body) {
    EXPECT_EQ(spdag::parallel_reduce(0, length, 0.0, [&](int i) { return body(i), 1.0; }, std::plus<>()), length);
  });
}

SPDAG_TEST(repeated_loops, visit_each_index_once_while_length_and_cost_change) {
  for_each_chunked_loop([](auto loop) {
    for (int round = 0; round < support::scaled(150); ++round) {
      const int length = 33 + round * round * 37 % 9000, stall = round % 3 == 0 ? round * 101 % length : -1;
      std::vector<int> visits(static_cast<std::size_t>(length));
      loop(length, [&](int i) {
        if (i == stall) support::compute_for(40us);
        ++visits[static_cast<std::size_t>(i)];
      });
      ASSERT_EQ(std::count(visits.begin(), visits.end(), 1), length);
    }
  });
}

SPDAG_TEST(repeated_loops, run_whole_chunks_up_to_the_end_of_the_index_type) {
  const auto check = [](auto last, int length) {
    for (int round = 0; round < 20; ++round) {
      const auto first = static_cast<decltype(last)>(last - static_cast<decltype(last)>(length));
      const auto distance = [last](auto i) { return static_cast<long>(last - i); };
      ASSERT_EQ(spdag::parallel_reduce(first, last, 0L, distance, std::plus<>()), long{length} * (length + 1) / 2);
    }
  };
  check(std::numeric_limits<std::int16_t>::max(), 4096);
  check(std::numeric_limits<int>::max(), 4096);
  check(std::numeric_limits<std::uint64_t>::max(), 4096);
}

struct point {
  explicit point(int i) : x(i), y(1) {}
  point(double its_x, double its_y) : x(its_x), y(its_y) {}
  bool operator==(const point& other) const { return x == other.x && y == other.y; }

  double x, y;
};

SPDAG_TEST(repeated_loops, group_alike_wherever_they_stall) {
  // These operations are far from associative, so any change of grouping changes the result.
  const auto check = [](auto zero, auto combine) {
    for (const int length : {40, 300, 1001, 9000}) {
      auto first = zero;
      for (int round = 0; round < support::scaled(30); ++round) {
        const auto map = [stall = round % 2 == 0 ? -1 : round * 577 % length](int i) {
          if (i == stall) support::compute_for(60us);
          return static_cast<decltype(zero)>(i);
        };
        const auto result = spdag::parallel_reduce(0, length, zero, map, combine);
        if (round == 0) first = result;
        ASSERT_TRUE(result == first) << length;
      }
    }
  };
  check(std::uint64_t{0}, [](std::uint64_t left, std::uint64_t right) { return left * 31 + right * 7 + 1; });
  check(0.0, [](double left, double right) { return left * 0.999 - right * 0.5; });
  // Where there is a fused multiply-add, a compiler has two ways to round each of these sums.
  check(point(0),
        [](point left, point right) { return point(0.3 * left.x + 0.7 * right.y, 0.6 * left.y - 0.4 * right.x); });
}

SPDAG_TEST(repeated_loops, pass_on_an_exception_from_any_part) {
  for_each_chunked_loop([](auto loop) {
    constexpr int length = 20'000;
    for (int round = 0; round < support::scaled(60); ++round) {
      const int failing = round % 4 == 3 ? round * 1013 % length : -1;
      const auto body = [failing](int i) {
        if (i == failing) throw support::failure{i};
      };
      ASSERT_EQ(support::failure_of([&] { loop(length, body); }), failing);
    }
  });
}

SPDAG_TEST(repeated_loops, leave_their_asyncs_to_the_finish) {
  for (int round = 0; round < support::scaled(100); ++round) {
    std::atomic<int> ran{0};
    spdag::finish([&] {
      spdag::parallel_for(0, 5000, [&](int i) {
        if (i % 100 == 0) spdag::async([&] { ++ran; });
      });
    });
    ASSERT_EQ(ran, 50);
  }
}

SPDAG_TEST(repeated_loops, do_all_their_work_or_report_a_cancellation) {
  for (int round = 0; round < support::scaled(100); ++round) {
    const int last_wanted = round % 4 == 3 ? round * 97 : -1;
    spdag::cancellation stop;
    std::vector<int> visits(10'000);
    const bool is_complete = spdag::cancellable(stop, [&] {
      spdag::parallel_for(0, 10'000, [&](int i) {
        if (i == last_wanted) stop.request();
        ++visits[static_cast<std::size_t>(i)];
      });
    });
    ASSERT_TRUE(is_complete || last_wanted >= 0);
    ASSERT_TRUE(!is_complete || std::count(visits.begin(), visits.end(), 1) == 10'000);
  }
}

SPDAG_TEST(repeated_loops, pass_on_a_cancellation_as_such) {
  for_each_chunked_loop([](auto loop) {
    for (int round = 0; round < support::scaled(100); ++round) {
      const auto body = [failing = round % 2 == 0 ? -1 : 100 + round](int i) {
        if (i == failing) support::compute_for(50us);
        if (i == failing) throw spdag::cancelled();
        if (i % 512 == 0) support::compute_for(1us);
      };
      if (round % 2 == 0) {
        loop(20'000, body);
      } else {
        ASSERT_THROW(loop(20'000, body), spdag::cancelled);
      }
    }
  });
}

SPDAG_TEST(repeated_loops_with_thieves, share_the_neighbours_of_an_iteration_that_is_suddenly_slow) {
  SPDAG_NEEDS(spdag::detail::heavy_fence_works());  // Otherwise a batch runs whole.
  for_each_chunked_loop([](auto loop) {
    constexpr int length = 50'000, slow = 20'001, neighbour = slow + 64;
    for (const bool is_slow : {false, false, false, true}) {
      std::atomic<bool> has_run{false};
      loop(length, [&](int i) {
        if (i == neighbour) has_run = true;
        if (i != slow || !is_slow) return;
        EXPECT_TRUE(support::eventually([&] { return has_run.load(); }));
      });
    }
  });
}

SPDAG_TEST(repeated_loops, never_stake_much_of_a_range_on_a_first_block) {
  for (int round = 0; round < 20; ++round) {
    std::atomic<int> first_length{0};
    spdag::parallel_for_blocks(0, 1000, [&](int lo, int hi) {
      if (lo == 0) first_length = hi;
    });
    ASSERT_LE(first_length * static_cast<int>(test.workers()), 500);
  }
}

SPDAG_TEST(repeated_loops, make_long_blocks_when_each_has_a_set_up_cost) {
  constexpr int length = 100'000;
  std::atomic<int> blocks{0}, items{0};
  spdag::parallel_for_blocks(0, length, [&](int lo, int hi) {
    support::compute_for(30us);
    ++blocks;
    items += hi - lo;
  });
  EXPECT_EQ(items, length);
  EXPECT_LT(blocks, length / 10);
}

}  // namespace
