#include <algorithm>
#include <numeric>
#include <ranges>

#include "support/fixture.hpp"

namespace {

namespace views = std::views;

SPDAG_SUITE(standard_views);

constexpr long length = 5000;

template <class Range>
long parallel_sum(Range&& range) {
  std::atomic<long> total{0};
  spdag::parallel_for_each(std::forward<Range>(range), [&](auto each) { total += static_cast<long>(each); });
  return total;
}

/// Compares parallel_for_each, both scans, the search and the filter with a plain loop.
template <class Range>
void expect_readable(Range range) {
  std::vector<long> sums{0};
  for (const auto each : range) sums.push_back(sums.back() + static_cast<long>(each));
  std::vector<long> out(sums.size() - 1);
  EXPECT_EQ(spdag::parallel_inclusive_scan(range.begin(), range.end(), out.begin()), out.end());
  EXPECT_TRUE(std::equal(out.begin(), out.end(), sums.begin() + 1));
  spdag::parallel_exclusive_scan(range.begin(), range.end(), out.begin(), 0L);
  EXPECT_TRUE(std::equal(out.begin(), out.end(), sums.begin()));
  const auto is_large = [](auto each) { return each > 4; };
  EXPECT_TRUE(spdag::parallel_find_if(range.begin(), range.end(), is_large) == std::ranges::find_if(range, is_large));
  out.erase(spdag::parallel_copy_if(range.begin(), range.end(), out.begin(), is_large), out.end());
  EXPECT_TRUE(std::ranges::equal(out, range | views::filter(is_large)));
  EXPECT_EQ(parallel_sum(std::move(range)), sums.back());
}

SPDAG_TEST(standard_views, can_be_read) {
  const auto numbers = views::iota(0L, length);
  expect_readable(numbers);
  expect_readable(numbers | views::transform([](long n) { return n % 7; }) | views::reverse);
  expect_readable(numbers | views::filter([](long n) { return n % 3 == 0; }));
  expect_readable(views::iota(1) | views::take(length));
  EXPECT_EQ(parallel_sum(views::iota(std::size_t{1}, std::size_t{101})), 5050);
}

SPDAG_TEST(standard_views, can_be_searched_however_long) {
  const auto is_wanted = [](auto n) { return n == length; };
  const auto endless = views::iota(0L);
  EXPECT_EQ(*spdag::parallel_find_if(endless.begin(), endless.end(), is_wanted), length);
  const auto all = views::iota(std::size_t{0}, SIZE_MAX);
  EXPECT_EQ(*spdag::parallel_find_if(all.begin(), all.end(), is_wanted), std::size_t{length});
}

SPDAG_TEST(standard_views, can_be_written) {
  std::vector<long> values(length);
  auto backwards = views::iota(0L, length) |
                   views::transform([&](long i) -> long& { return values[static_cast<std::size_t>(length - 1 - i)]; });
  const auto numbers = views::iota(0L, length);
  spdag::parallel_inclusive_scan(numbers.begin(), numbers.end(), backwards.begin());
  EXPECT_EQ(values.front(), length * (length - 1) / 2);

  spdag::parallel_sort(std::counted_iterator(values.begin(), length), std::default_sentinel, std::ranges::less());
  EXPECT_TRUE(std::is_sorted(values.begin(), values.end()));
  spdag::parallel_stable_sort(backwards.begin(), backwards.end());
  EXPECT_TRUE(std::is_sorted(values.rbegin(), values.rend()));
}

}  // namespace
