#include <deque>
#include <numeric>
#include <random>

#include "support/errors.hpp"
#include "support/fixture.hpp"
#include "support/scale.hpp"

namespace {

SPDAG_SUITE(sorts);

using keyed = std::array<int, 2>;

std::vector<keyed> keys_of_shape(int size, int shape, std::mt19937& random) {
  std::vector<keyed> keys;
  for (int i = 0; i < size; ++i) {
    const auto noise = static_cast<int>(random() >> 1);
    const std::array<int, 8> shapes{
        noise, noise % 3, i, -i, 7, std::min(i, size - i), i % 1000, i + 1 == size ? -1 : i};
    keys.push_back({shapes.at(static_cast<std::size_t>(shape)), i});
  }
  return keys;
}

bool by_key(const keyed& a, const keyed& b) { return a[0] < b[0]; }

SPDAG_TEST(sorts, agree_with_the_standard_library_on_seeded_inputs) {
  std::mt19937 random(test.workers());
  for (const int scale : {1, 10, 100, 5000, support::sanitized ? 10'000 : 140'000}) {
    for (int shape = 0; shape < 8; ++shape) {
      const int size = scale - 1 + static_cast<int>(random() % static_cast<unsigned>(scale + 1));
      std::vector<keyed> unstable = keys_of_shape(size, shape, random), stable = unstable, expected = unstable;
      std::sort(expected.begin(), expected.end());
      spdag::parallel_stable_sort(stable.begin(), stable.end(), by_key);
      spdag::parallel_sort(unstable.begin(), unstable.end(), by_key);
      ASSERT_TRUE(stable == expected) << size << " of shape " << shape;
      ASSERT_TRUE(std::is_sorted(unstable.begin(), unstable.end(), by_key)) << size << " of shape " << shape;
      std::sort(unstable.begin(), unstable.end());
      ASSERT_TRUE(unstable == expected) << size << " of shape " << shape;
    }
  }
}

SPDAG_TEST(sorts, take_numbers_narrow_wide_and_fractional) {
  const auto check = [](auto zero) {
    std::mt19937 random(3);
    std::vector<decltype(zero)> got(7000);
    for (auto& each : got) each = static_cast<decltype(zero)>(static_cast<int>(random() % 200) - 100);
    auto expected = got;
    std::sort(expected.begin(), expected.end(), std::greater<>());
    spdag::parallel_sort(got.begin(), got.end(), std::greater<>());
    EXPECT_TRUE(got == expected);
  };
  check(std::int8_t{});
  check(0.0F);
  check(0.0L);
}

SPDAG_TEST(sorts, order_equal_elements_as_one_worker_does) {
  std::mt19937 random(1);
  std::vector<keyed> here = keys_of_shape(140'000, 6, random), alone = here;
  spdag::parallel_sort(here.begin(), here.end(), by_key);
  spdag::scheduler(1).run([&] { spdag::parallel_sort(alone.begin(), alone.end(), by_key); });
  EXPECT_TRUE(here == alone);
}

struct boxed_key {
  int key;
  support::counted held{};
};
using boxes = std::deque<std::unique_ptr<boxed_key>>;

boxes shuffled_boxes(int size) {
  boxes all;
  for (int i = 0; i < size; ++i) all.push_back(std::make_unique<boxed_key>(boxed_key{i}));
  std::shuffle(all.begin(), all.end(), std::mt19937(1));
  return all;
}

template <class Watch>
void sort_boxes(boxes& all, bool stable, Watch watch) {
  const auto less = [&, own = std::make_unique<int>()](auto& a, auto& b) {
    watch();
    return a->key > b->key;
  };
  stable ? spdag::parallel_stable_sort(all.rbegin(), all.rend(), less)
         : spdag::parallel_sort(all.rbegin(), all.rend(), less);
}

bool is_whole(const boxes& all) { return std::count(all.begin(), all.end(), nullptr) == 0; }

SPDAG_TEST(sorts, take_move_only_elements_through_iterators_that_are_not_pointers) {
  for (const bool stable : {false, true}) {
    boxes all = shuffled_boxes(support::scaled(140'000));
    sort_boxes(all, stable, [] {});
    int expected = 0;
    for (const auto& each : all) ASSERT_EQ(each->key, expected++);
  }
}

SPDAG_TEST(sorts, leak_nothing_if_a_comparison_throws_and_lose_nothing_if_cancelled) {
  for (const bool stable : {false, true}) {
    for (long fatal = 0; fatal < 70'000; fatal = 3 * fatal + 1) {
      std::atomic<long> made{0};
      boxes all = shuffled_boxes(9000);
      spdag::cancellation stop;
      EXPECT_FALSE(spdag::cancellable(stop, [&] {
        sort_boxes(all, stable, [&] {
          if (made++ == fatal) stop.request();
        });
      }));
      ASSERT_TRUE(is_whole(all));
      std::shuffle(all.begin(), all.end(), std::mt19937(2));
      made = 0;
      const auto throw_once = [&] {
        if (made++ == fatal) throw support::failure{1};
      };
      EXPECT_EQ(support::failure_of([&] { sort_boxes(all, stable, throw_once); }), 1);
      EXPECT_TRUE(!stable || is_whole(all));
    }
  }
}

// McIlroy's adversary decides the keys as late as it can, so that every pivot is a poor one.
TEST(sorting, stays_within_n_log_n_against_an_adversary) {
  const std::size_t size = support::scaled(200'000);
  std::vector<std::size_t> items(size), keys(size, size);
  std::iota(items.begin(), items.end(), 0);
  keys[0] = 1;
  keys[1] = 0;
  std::size_t next_key = 2, suspect = 0, comparisons = 0;
  spdag::scheduler(1).run([&] {
    spdag::parallel_sort(items.begin(), items.end(), [&](std::size_t a, std::size_t b) {
      ++comparisons;
      if (keys[a] == size && keys[b] == size) keys[a == suspect ? a : b] = next_key++;
      suspect = keys[a] == size ? a : keys[b] == size ? b : suspect;
      return keys[a] < keys[b];
    });
  });
  EXPECT_TRUE(std::is_sorted(items.begin(), items.end(), [&](auto a, auto b) { return keys[a] < keys[b]; }));
  EXPECT_LT(comparisons, 6 * size * 18);
}

}  // namespace
