#include <cmath>
#include <deque>
#include <forward_list>
#include <list>
#include <map>
#include <numeric>
#include <random>

#include "support/errors.hpp"
#include "support/fixture.hpp"
#include "support/scale.hpp"

namespace {

SPDAG_SUITE(scans);
SPDAG_SUITE(folds);
SPDAG_SUITE(for_each);

using affine = std::pair<std::uint64_t, std::uint64_t>;

affine compose(affine f, affine g) { return {f.first * g.first, f.second * g.first + g.second}; }

SPDAG_TEST(scans, agree_with_the_standard_library_in_place_or_not) {
  std::mt19937_64 random(test.workers());
  for (const int size : {0, 1, 2, 15, 16, 17, 33, 2048, 2049, support::scaled(300'007)}) {
    std::deque<affine> input(static_cast<std::size_t>(size));
    for (affine& each : input) each = {random() | 1, random()};
    std::deque<affine> expected = input, got = input, in_place = input;
    std::inclusive_scan(input.begin(), input.end(), expected.begin(), compose);
    EXPECT_TRUE(spdag::parallel_inclusive_scan(input.cbegin(), input.cend(), got.begin(), compose) == got.end());
    EXPECT_TRUE(got == expected) << size;
    std::exclusive_scan(input.begin(), input.end(), expected.begin(), affine{3, 4}, compose);
    spdag::parallel_exclusive_scan(in_place.begin(), in_place.end(), in_place.begin(), affine{3, 4}, compose);
    EXPECT_TRUE(in_place == expected) << size;
  }
}

std::string append_digit(std::string text, int i) { return text += static_cast<char>('0' + i); }

SPDAG_TEST(folds, keep_what_a_function_returns_only_if_it_cannot_update_the_accumulator) {
  const auto zero = [] { return 0L; };
  const auto in_place = [](long& sum, long more) { return std::exchange(sum, sum + more); };
  const auto generic = [](auto&& sum, auto more) { return std::exchange(sum, sum + more); };
  EXPECT_EQ(spdag::parallel_fold(0, 1000, zero, [](long sum, int i) { return sum + i; }, std::plus<>()), 499'500);
  EXPECT_EQ(spdag::parallel_fold(0, 1000, zero, in_place, in_place), 499'500);
  EXPECT_EQ(spdag::parallel_fold(0, 1000, zero, generic, generic), 499'500);
  const auto concatenate = [](const std::string& front, const std::string& back) { return front + back; };
  EXPECT_EQ(spdag::parallel_fold(0, 10, [] { return std::string(); }, append_digit, concatenate), "0123456789");
}

SPDAG_TEST(scans, add_in_the_type_of_init_and_walk_lists) {
  const std::list<int> large(5000, 2'000'000'000);
  std::vector<long> sums(large.size());
  spdag::parallel_exclusive_scan(large.begin(), large.end(), sums.begin(), 1L);
  EXPECT_EQ(sums.back(), 1 + 4999 * 2'000'000'000L);
}

SPDAG_TEST(scans, take_move_only_elements) {
  std::vector<std::unique_ptr<int>> ones(3000);
  for (auto& each : ones) each = std::make_unique<int>(1);
  const auto add = [](const auto& a, const auto& b) { return std::make_unique<int>(*a + *b); };
  spdag::parallel_inclusive_scan(ones.begin(), ones.end(), ones.begin(), add);
  EXPECT_EQ(*ones.back(), 3000);
  spdag::parallel_exclusive_scan(ones.begin(), ones.end(), ones.begin(), std::make_unique<int>(0), add);
  EXPECT_EQ(*ones.back(), 2999 * 3000 / 2);
}

SPDAG_TEST(scans, and_folds_have_the_same_bits_as_on_one_worker) {
  std::vector<double> terms(support::scaled(200'000));
  std::mt19937 random(1);
  for (double& each : terms) each = std::ldexp(static_cast<double>(random()), static_cast<int>(random() % 60) - 60);
  const auto compute = [&] {
    std::vector<double> sums(terms.size());
    spdag::parallel_inclusive_scan(terms.begin(), terms.end(), sums.begin());
    sums.push_back(spdag::parallel_fold(
        0, terms.size(), [] { return 0.0; }, [&](double& sum, std::size_t i) { sum += terms[i]; },
        [](double& sum, double&& more) { sum += more; }));
    return sums;
  };
  const std::vector<double> alone = spdag::scheduler(1).run(compute);
  for (int round = 0; round < 5; ++round) EXPECT_TRUE(compute() == alone);
}

SPDAG_TEST(scans, pass_on_an_exception) {
  std::vector<int> values(5000, 1);
  const auto add = [](int a, int b) { return a == 4000 ? throw support::failure{3} : a + b; };
  EXPECT_EQ(
      support::failure_of([&] { spdag::parallel_inclusive_scan(values.begin(), values.end(), values.begin(), add); }),
      3);
}

SPDAG_TEST(folds, keep_the_order_with_few_move_only_accumulators) {
  using list = std::unique_ptr<std::vector<int>>;
  for (const int size : {0, 1, 2, 255, 257, 513, support::scaled(300'001)}) {
    std::atomic<int> made{0};
    const auto make = [&] {
      ++made;
      return std::make_unique<std::vector<int>>();
    };
    const list all = spdag::parallel_fold(
        -5, size - 5, make, [](list& to, int i) { to->push_back(i); },
        [](list& to, list&& from) { to->insert(to->end(), from->begin(), from->end()); });
    std::vector<int> expected(static_cast<std::size_t>(size));
    std::iota(expected.begin(), expected.end(), -5);
    EXPECT_TRUE(*all == expected) << size;
    EXPECT_LE(made, 512);
  }
}

SPDAG_TEST(folds, stop_within_a_leaf_when_cancelled) {
  spdag::cancellation stop;
  EXPECT_FALSE(spdag::cancellable(stop, [&] {
    spdag::parallel_fold(
        0L, 1L << 60, [] { return 0; },
        [&](int&, long i) {
          if (i == 100) stop.request();
        },
        [](int&, int&&) {});
  }));
}

SPDAG_TEST(for_each, visits_every_kind_of_range_once) {
  const auto bump = [](int& each) { ++each; };
  int array[3] = {};
  std::deque<int> deque(1000);
  std::forward_list<int> list(70'000);
  std::map<int, int> map{{1, 0}, {2, 0}};
  spdag::parallel_for_each(array, bump);
  spdag::parallel_for_each(deque, bump);
  spdag::parallel_for_each(list, bump);
  spdag::parallel_for_each(map, [](auto& entry) { entry.second += entry.first; });
  spdag::parallel_for_each(std::list<int>(), bump);
  EXPECT_EQ(std::count(std::begin(array), std::end(array), 1), 3);
  EXPECT_EQ(std::count(deque.begin(), deque.end(), 1), 1000);
  EXPECT_EQ(std::count(list.begin(), list.end(), 1), 70'000);
  EXPECT_EQ(map, (std::map<int, int>{{1, 1}, {2, 2}}));
}

}  // namespace
