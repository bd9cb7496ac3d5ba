#include <forward_list>
#include <list>
#include <numeric>
#include <thread>

#include "support/errors.hpp"
#include "support/fixture.hpp"

namespace {

SPDAG_SUITE(searches);
SPDAG_SUITE(filters);

std::vector<int> naturals_below(int count) {
  std::vector<int> values(static_cast<std::size_t>(count));
  std::iota(values.begin(), values.end(), 0);
  return values;
}

SPDAG_TEST(searches, give_the_first_of_many_matches_or_the_end) {
  const std::vector<int> values = naturals_below(30'000);
  const std::forward_list<int> linked(values.begin(), values.end());
  // These lie on both sides of where the first stretches end.
  for (const int wanted : {0, 1, 3, 4, 1023, 1024, 5119, 5120, 21'504, 29'999, 30'000}) {
    const auto reaches = [wanted](int n) { return n >= wanted; };
    EXPECT_EQ(spdag::parallel_find_if(values.begin(), values.end(), reaches), values.begin() + wanted);
    EXPECT_EQ(spdag::parallel_find_if(linked.begin(), linked.end(), reaches), std::next(linked.begin(), wanted));
  }
  EXPECT_EQ(spdag::parallel_find_if(values.end(), values.end(), [](int) { return true; }), values.end());
}

SPDAG_TEST(searches, prefer_an_earlier_match_that_is_found_later) {
  const std::vector<int> values = naturals_below(1000);
  const auto matches = [](int n) {
    for (int turn = 0; n == 5 && turn < 200; ++turn) std::this_thread::yield();
    return n >= 5;
  };
  EXPECT_EQ(*spdag::parallel_find_if(values.begin(), values.end(), matches), 5);
}

SPDAG_TEST(searches, look_at_each_element_once_and_at_none_far_beyond_the_match) {
  for (const std::size_t position : {0U, 2000U, 22'000U}) {
    std::vector<int> looks(200'000);
    const auto matches = [&](int& count) { return ++count, &count == &looks[position]; };
    const auto found = spdag::parallel_find_if(looks.begin(), looks.end(), matches);
    ASSERT_EQ(&*found, &looks[position]);
    EXPECT_EQ(std::count(looks.begin(), found, 1), found - looks.begin());
    EXPECT_EQ(*std::max_element(found, looks.end()), 1);
    const auto far = looks.begin() + static_cast<std::ptrdiff_t>(4 * position + 1024);
    EXPECT_EQ(std::count(far, looks.end(), 0), looks.end() - far);
  }
}

SPDAG_TEST(searches, pass_on_exceptions_and_cancellations) {
  const std::vector<int> values = naturals_below(30'000);
  const auto fails = [](int n) { return n == 7000 ? throw support::failure{3} : false; };
  EXPECT_EQ(support::failure_of([&] { return spdag::parallel_find_if(values.begin(), values.end(), fails); }), 3);
  spdag::cancellation stop;
  const auto cancels = [&](int /*n*/) { return stop.request(), false; };
  const auto search = [&] { static_cast<void>(spdag::parallel_find_if(values.begin(), values.end(), cancels)); };
  EXPECT_FALSE(spdag::cancellable(stop, search));
}

template <class Range>
void expect_thirds_are_kept(const Range& values, int count) {
  const auto length = static_cast<std::size_t>(count);
  std::vector<int> expected, kept((length + 2) / 3), looks(length);
  std::copy_if(values.begin(), values.end(), std::back_inserter(expected), [](int n) { return n % 3 == 0; });
  const auto keeps = [&](int n) { return ++looks[static_cast<std::size_t>(n)], n % 3 == 0; };
  EXPECT_EQ(spdag::parallel_copy_if(values.begin(), values.end(), kept.begin(), keeps), kept.end());
  EXPECT_TRUE(kept == expected) << count;
  EXPECT_EQ(std::count(looks.begin(), looks.end(), 1), count);
}

SPDAG_TEST(filters, keep_the_order_and_ask_once_about_each_element) {
  for (const int count : {0, 1, 2, 512, 513, 10'001}) expect_thirds_are_kept(naturals_below(count), count);
}

TEST(long_filters, go_on_where_the_last_stretch_ended) {
  constexpr int count = (1 << 20) + 5000, linked_count = 70'000;
  const std::vector<int> values = naturals_below(count);
  expect_thirds_are_kept(values, count);
  expect_thirds_are_kept(std::list<int>(values.begin(), values.begin() + linked_count), linked_count);
}

SPDAG_TEST(filters, keep_long_runs_and_skip_long_gaps) {
  const std::vector<int> values = naturals_below(100'000);
  const auto keeps = [](int n) { return n % 701 < 400; };
  std::vector<int> expected, kept(values.size());
  std::copy_if(values.begin(), values.end(), std::back_inserter(expected), keeps);
  kept.erase(spdag::parallel_copy_if(values.begin(), values.end(), kept.begin(), keeps), kept.end());
  EXPECT_TRUE(kept == expected);
}

SPDAG_TEST(filters, keep_all_or_nothing) {
  const std::vector<int> values = naturals_below(3000);
  std::list<int> kept(values.size(), -1);
  EXPECT_EQ(spdag::parallel_copy_if(values.begin(), values.end(), kept.begin(), [](int) { return false; }),
            kept.begin());
  EXPECT_EQ(kept.front(), -1);
  EXPECT_EQ(spdag::parallel_copy_if(values.begin(), values.end(), kept.begin(), [](int) { return 2; }), kept.end());
  EXPECT_TRUE(std::equal(values.begin(), values.end(), kept.begin()));
}

SPDAG_TEST(filters, move_only_what_they_keep) {
  std::vector<std::unique_ptr<int>> owners, kept(1000);
  for (const int n : naturals_below(2000)) owners.push_back(std::make_unique<int>(n));
  spdag::parallel_copy_if(std::make_move_iterator(owners.begin()), std::make_move_iterator(owners.end()), kept.begin(),
                          [odd = std::make_unique<int>(1)](const auto& owner) { return *owner % 2 == *odd; });
  for (std::size_t i = 0; i < kept.size(); ++i)
    ASSERT_TRUE(owners[2 * i] && !owners[2 * i + 1] && *kept[i] == *owners[2 * i] + 1);
}

SPDAG_TEST(filters, pass_on_exceptions_and_cancellations) {
  struct refusing {
    refusing& operator=(int n) { return n == 7000 ? throw support::failure{4} : *this; }
  };
  const std::vector<int> values = naturals_below(10'000);
  std::vector<refusing> out(values.size());
  const auto filter = [&](auto keeps) { spdag::parallel_copy_if(values.begin(), values.end(), out.begin(), keeps); };
  EXPECT_EQ(support::failure_of([&] { filter([](int n) { return n == 9000 ? throw support::failure{3} : true; }); }),
            3);
  EXPECT_EQ(support::failure_of([&] { filter([](int) { return true; }); }), 4);
  spdag::cancellation stop;
  EXPECT_FALSE(spdag::cancellable(stop, [&] { filter([&](int) { return stop.request(), false; }); }));
}

}  // namespace
