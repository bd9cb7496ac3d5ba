#include <algorithm>
#include <atomic>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <numeric>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

#include "support/errors.hpp"
#include "support/fixture.hpp"
#include "support/scale.hpp"
#include "support/workloads.hpp"

namespace {

using support::failure;

SPDAG_SUITE(parallel_reduce);

SPDAG_TEST(parallel_reduce, combines_each_operand_once_and_in_order_at_every_length) {
  const auto append = [](std::vector<int>&& left, std::vector<int>&& right) {
    left.insert(left.end(), right.begin(), right.end());
    return std::move(left);
  };
  std::vector<int> lengths{1023, 1024, 1025, support::scaled(100'003)};
  for (int length = 0; length < 140; ++length) lengths.push_back(length);
  for (const int length : lengths) {
    std::vector<int> expected(static_cast<std::size_t>(length));
    std::iota(expected.begin(), expected.end(), -9);
    ASSERT_EQ(spdag::parallel_reduce(
                  -9, length - 9, std::vector<int>(), [](int i) { return std::vector{i}; }, append),
              expected);
  }
}

SPDAG_TEST(parallel_reduce, an_empty_or_backward_range_gives_the_identity) {
  const auto never = [](auto) -> int { throw failure{}; };
  EXPECT_EQ(spdag::parallel_reduce(4, 4, 1, never, std::multiplies<>()), 1);
  EXPECT_EQ(spdag::parallel_reduce(4, 2, 1, never, std::multiplies<>()), 1);
  EXPECT_EQ(spdag::parallel_reduce(4U, -2, 1, never, std::multiplies<>()), 1);
}

SPDAG_TEST(parallel_reduce, never_uses_a_default_value_for_the_identity) {
  const auto least = [](int a, int b) { return std::min(a, b); };
  const auto distance = [](int i) { return 7 + std::abs(i - 33'333); };
  EXPECT_EQ(spdag::parallel_reduce(0, 50'000, std::numeric_limits<int>::max(), distance, least), 7);
}

SPDAG_TEST(parallel_reduce, values_and_callables_may_be_move_only) {
  using box = std::unique_ptr<long>;
  const box total = spdag::parallel_reduce(
      0, 10'000, std::make_unique<long>(0),
      [scale = std::make_unique<long>(2)](int i) { return std::make_unique<long>(*scale * i); },
      [unused = box()](box&& left, box&& right) {
        *left += *right;
        return std::move(left);
      });
  EXPECT_EQ(*total, 99'990'000);
}

SPDAG_TEST(parallel_reduce, combine_may_return_a_reference_to_its_operand) {
  const auto append = [](std::string&& left, std::string&& right) -> std::string&& { return std::move(left += right); };
  EXPECT_EQ(spdag::parallel_reduce(
                0, 5000, std::string(), [](int) { return std::string("x"); }, append),
            std::string(5000, 'x'));
}

SPDAG_TEST(parallel_reduce, map_may_return_a_reference_and_is_not_moved_from) {
  std::vector<std::string> words(1000, "word");
  const auto word = [&](std::size_t i) -> std::string& { return words[i]; };
  EXPECT_EQ(spdag::parallel_reduce(0, words.size(), std::string(), word, std::plus<>()).size(), 4000U);
  EXPECT_EQ(std::count(words.begin(), words.end(), "word"), 1000);
}

SPDAG_TEST(parallel_reduce, accumulates_in_the_type_of_the_identity) {
  const std::int64_t zero = 0;
  auto total = spdag::parallel_reduce(0, 1000, zero, [](int) { return 2'000'000'000; }, std::plus<>());
  static_assert(std::is_same_v<decltype(total), std::int64_t>);
  EXPECT_EQ(total, 2'000'000'000'000);
}

SPDAG_TEST(parallel_reduce, reduces_booleans) {
  EXPECT_TRUE(spdag::parallel_reduce(0, 9999, false, [](int i) { return i == 7777; }, std::logical_or<>()));
  EXPECT_FALSE(spdag::parallel_reduce(0, 9999, true, [](int i) { return i != 7777; }, std::logical_and<>()));
}

SPDAG_TEST(parallel_reduce, follows_the_index_rules_of_the_loops) {
  constexpr auto top = std::numeric_limits<std::uint64_t>::max();
  const auto gap = [](std::uint64_t i) { return top - i; };
  EXPECT_EQ(spdag::parallel_reduce(top - 100, top, std::uint64_t{0}, gap, std::plus<>()), 5050U);
  const auto widen = [](auto i) {
    static_assert(std::is_same_v<decltype(i), std::int8_t>);
    return int{i};
  };
  EXPECT_EQ(spdag::parallel_reduce(std::int8_t{-128}, std::int8_t{127}, 0, widen, std::plus<>()), -255);
  EXPECT_THROW(
      spdag::parallel_reduce(-1, 5U, 0, [](auto) -> int { throw failure{}; }, std::plus<>()), std::invalid_argument);
}

SPDAG_TEST(parallel_reduce, map_and_combine_may_fork) {
  const auto row = [](int i) { return spdag::parallel_reduce(0, i, 0L, [](int) { return 1L; }, std::plus<>()); };
  const auto add = [](long a, long b) { return a + b + support::fib(5) - 5; };
  EXPECT_EQ(spdag::parallel_reduce(0, 501, 0L, row, add), 125'250);
}

SPDAG_TEST(parallel_reduce, a_failing_combine_destroys_every_partial_result) {
  using box = std::shared_ptr<support::counted>;
  for (const int failing : {0, 1, 500, 998}) {
    std::atomic<int> calls{0};
    const auto map = [](int) { return std::make_shared<support::counted>(); };
    const auto combine = [&](box&& /*left*/, box&& right) {
      if (calls++ == failing) throw failure{failing};
      return std::move(right);
    };
    EXPECT_EQ(support::failure_of([&] { spdag::parallel_reduce(0, 1000, box(), map, combine); }), failing);
    EXPECT_EQ(support::counted::live(), 0);
  }
}

}  // namespace
