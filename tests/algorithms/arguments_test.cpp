// The kinds of callable and iterator that the standard's algorithms take. Views are in headers/views_test.cpp.
#include <iterator>
#include <list>
#include <numeric>
#include <sstream>

#include "support/fixture.hpp"

namespace {

SPDAG_SUITE(arguments);

struct amount {
  void twice() { value *= 2; }
  void add(int more) { value += more; }
  void merge(amount&& other) { value += other.value; }
  amount plus(const amount& other) const { return {value + other.value}; }
  bool exceeds(const amount& other) const { return value > other.value; }

  long value;  // GCC warns about a call through a pointer to member on an object that is smaller than a pointer.
};

SPDAG_TEST(arguments, may_be_pointers_to_members) {
  std::vector<amount> all(1000, amount{1});
  spdag::parallel_for_each(all, &amount::twice);
  const auto at = [&](std::size_t i) { return all[i]; };
  EXPECT_EQ(spdag::parallel_reduce(0, all.size(), amount{0}, at, &amount::plus).value, 2000);
  spdag::parallel_inclusive_scan(all.begin(), all.end(), all.begin(), &amount::plus);
  spdag::parallel_sort(all.begin(), all.end(), &amount::exceeds);
  EXPECT_EQ(all.front().value, 2000);
  EXPECT_EQ(all.back().value, 2);
  EXPECT_EQ(spdag::parallel_fold(0, 101, [] { return amount{0}; }, &amount::add, &amount::merge).value, 5050);
  EXPECT_EQ(spdag::submit([] { return amount{3}; }).then(&amount::value).get(), 3);
  spdag::dag::run(&spdag::dag::vertex::signal);
}

struct until_zero {
  friend bool operator!=(const int* at, until_zero /*end*/) { return *at != 0; }
};

SPDAG_TEST(arguments, may_end_in_a_sentinel) {
  std::array<int, 5> values{3, 1, 2, 0, -1};
  spdag::parallel_stable_sort(values.data(), until_zero());
  spdag::parallel_inclusive_scan(values.data(), until_zero(), values.data());
  EXPECT_EQ(values, (std::array{1, 3, 6, 0, -1}));
}

SPDAG_TEST(arguments, may_be_move_iterators_and_inserters) {
  std::vector<std::string> letters(100, "a"), words;
  spdag::parallel_inclusive_scan(std::make_move_iterator(letters.begin()), std::make_move_iterator(letters.end()),
                                 std::back_inserter(words));
  ASSERT_EQ(words.size(), 100U);
  for (std::size_t i = 0; i < words.size(); ++i) EXPECT_EQ(words[i], std::string(i + 1, 'a'));
}

SPDAG_TEST(arguments, may_be_bits_that_share_words) {
  std::vector<bool> bits(20'001);
  spdag::parallel_for_each(bits, [](auto bit) { bit = !bit; });
  EXPECT_EQ(std::count(bits.begin(), bits.end(), true), 20'001);
  spdag::parallel_inclusive_scan(bits.begin(), bits.end(), bits.begin(), std::not_equal_to<>());
  for (std::size_t i = 0; i < bits.size(); ++i) ASSERT_EQ(bits[i], i % 2 == 0);
  spdag::parallel_sort(bits.begin(), bits.end());
  EXPECT_EQ(std::find(bits.begin(), bits.end(), true) - bits.begin(), 10'000);
  EXPECT_TRUE(std::is_sorted(bits.begin(), bits.end()));
}

SPDAG_TEST(arguments, of_searches_and_filters_may_be_members_sentinels_and_inserters) {
  std::array<amount, 3> all{{{0}, {4}, {0}}};
  spdag::parallel_for_each(all.begin(), all.end(), &amount::twice);
  EXPECT_EQ(spdag::parallel_find_if(all.begin(), all.end(), &amount::value), all.begin() + 1);
  std::list<amount> kept;
  *spdag::parallel_copy_if(all.begin(), all.end(), std::back_inserter(kept), &amount::value) = amount{1};
  spdag::parallel_for_each(kept.begin(), kept.end(), &amount::twice);
  EXPECT_TRUE(kept.size() == 2 && kept.front().value == 16 && kept.back().value == 2);

  std::array<int, 5> values{3, 1, 2, 0, -1};
  spdag::parallel_for_each(values.data(), until_zero(), [](int& n) { ++n; });
  EXPECT_EQ(spdag::parallel_find_if(values.data(), until_zero(), [](int n) { return n < 0; }), &values[3]);
  std::ostringstream text;
  spdag::parallel_copy_if(values.data(), until_zero(), std::ostream_iterator<int>(text), [](int n) { return n != 2; });
  EXPECT_EQ(text.str(), "43");
}

SPDAG_TEST(arguments, of_searches_and_filters_may_be_bits) {
  std::vector<bool> bits(20'001), kept(bits.size());
  spdag::parallel_for_each(bits.begin() + 7001, bits.end(), [](auto bit) { bit = true; });
  const auto is_set = [](bool bit) { return bit; };
  EXPECT_EQ(spdag::parallel_find_if(bits.begin(), bits.end(), is_set) - bits.begin(), 7001);
  EXPECT_EQ(spdag::parallel_copy_if(bits.begin(), bits.end(), kept.begin(), is_set) - kept.begin(), 13'000);
  EXPECT_EQ(std::count(kept.begin(), kept.end(), true), 13'000);
}

/// Walks two arrays in step. It has only the operations that the test needs.
struct zipped {
  using iterator_category = std::random_access_iterator_tag;
  using value_type = std::tuple<int, std::string>;
  using difference_type = std::ptrdiff_t;
  using pointer = void;
  using reference = std::tuple<int&, std::string&>;

  reference operator*() const { return {*key, *name}; }
  zipped operator+(difference_type count) const { return {key + count, name + count}; }
  difference_type operator-(const zipped& other) const { return key - other.key; }
  zipped& operator++() { return *this = *this + 1; }

  int* key;
  std::string* name;
};

SPDAG_TEST(arguments, may_be_zipped_and_keep_every_element_after_a_failure) {
  std::vector<int> keys(5000);
  std::iota(keys.rbegin(), keys.rend(), 0);
  std::vector<std::string> names(keys.size());
  std::transform(keys.begin(), keys.end(), names.begin(), [](int key) { return std::to_string(key); });
  const zipped first{keys.data(), names.data()};
  bool fails = true;
  const auto less = [&](const auto& a, const auto& b) {
    if (fails && std::get<0>(a) == 2500) throw std::range_error("failed");
    return a < b;
  };
  EXPECT_THROW(spdag::parallel_stable_sort(first, first + 5000, less), std::range_error);
  fails = false;
  spdag::parallel_stable_sort(first, first + 5000, less);
  for (int i = 0; i < 5000; ++i) ASSERT_EQ(*(first + i), std::tuple(i, std::to_string(i)));
}

}  // namespace
