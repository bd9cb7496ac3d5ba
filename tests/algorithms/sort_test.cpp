#include <cstring>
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
  std::array<bool, 3> flags{true, false, true};
  spdag::parallel_sort(flags.begin(), flags.end());
  EXPECT_EQ(flags, (std::array{false, true, true}));
}

SPDAG_TEST(sorts, order_equal_elements_as_one_worker_does) {
  std::mt19937 random(1);
  std::vector<keyed> here = keys_of_shape(140'000, 6, random), alone = here;
  spdag::parallel_sort(here.begin(), here.end(), by_key);
  spdag::scheduler(1).run([&] { spdag::parallel_sort(alone.begin(), alone.end(), by_key); });
  EXPECT_TRUE(here == alone);
}

template <class Range, class Less = std::less<>>
bool sorts_as_std_does(Range got, Less less = {}) {
  std::vector<typename Range::value_type> expected(got.begin(), got.end());
  std::sort(expected.begin(), expected.end(), less);
  spdag::parallel_sort(got.begin(), got.end(), less);
  return std::equal(got.begin(), got.end(), expected.begin());
}

// Long enough to be distributed into buckets, by several tasks if there are the workers.
constexpr int many_numbers = 70'001;
constexpr int number_shapes = 10;

template <class T>
std::vector<T> numbers_of_shape(int size, int shape) {
  using limits = std::numeric_limits<T>;
  std::mt19937_64 random(static_cast<unsigned>(size));
  const std::array<T, 6> extremes{limits::lowest(),   limits::max(),        limits::denorm_min(),
                                  limits::infinity(), static_cast<T>(-0.0), static_cast<T>(-limits::infinity())};
  std::vector<T> numbers;
  for (std::int64_t i = 0; i < size; ++i) {
    const auto noise = static_cast<std::int64_t>(random());
    const std::array<std::int64_t, number_shapes - 1> shapes{noise,
                                                             noise % 40,
                                                             noise % 5000,
                                                             noise >> (i % 64),
                                                             noise % 50 == 0 ? noise : 7,
                                                             noise % 4 * 100'000'000 + noise / 4 % 3000,
                                                             noise % 100 == 0 ? noise % size : i,
                                                             -i / 3,
                                                             i + 1 == size ? 0 : i};
    numbers.push_back(shape + 1 == number_shapes ? extremes.at(random() % extremes.size())
                                                 : static_cast<T>(shapes.at(static_cast<std::size_t>(shape))));
  }
  return numbers;
}

SPDAG_TEST(sorts, order_numbers_of_every_shape_by_their_bits) {
  for (int shape = 0; shape < number_shapes; ++shape) {
    // Each number of workers takes a different type through the distribution.
    const auto check = [&](unsigned workers, auto zero, auto less) {
      for (const int size : {0, 1, 24, 25, 700, test.workers() == workers ? many_numbers : 3000}) {
        EXPECT_TRUE(sorts_as_std_does(numbers_of_shape<decltype(zero)>(size, shape), less))
            << size << " of shape " << shape << " and type " << typeid(zero).name();
      }
    };
    check(1, std::int16_t{}, std::less<>());
    check(2, std::uint64_t{}, std::less<std::uint64_t>());
    check(3, 0.0, std::greater<>());
    check(8, 0, std::less<>());
    check(1, 0.0F, std::greater<>());
  }
}

SPDAG_TEST(sorts, distribute_numbers_through_iterators_that_are_not_pointers) {
  const std::vector<std::int64_t> numbers = numbers_of_shape<std::int64_t>(many_numbers, 3);
  EXPECT_TRUE(sorts_as_std_does(std::deque<std::int64_t>(numbers.begin(), numbers.end())));
}

SPDAG_TEST(sorts, distribute_a_long_bucket_again_or_leave_it_to_quicksort) {
  constexpr int size = 2 * many_numbers;
  std::vector<int> shuffled(size);
  std::iota(shuffled.begin(), shuffled.end(), 0);
  std::shuffle(shuffled.begin(), shuffled.end(), std::mt19937(1));
  // The sample sees only the least numbers, so nearly all the others share the last bucket.
  spdag::detail::sampler next(size);
  for (int i = 0; i < 2048; ++i) shuffled.at(static_cast<std::size_t>(next())) = -i;
  std::vector<int> expected = shuffled;
  std::sort(expected.begin(), expected.end());
  for (const int levels : {1, 2}) {
    std::vector<int> got = shuffled;
    spdag::detail::number_sort<std::vector<int>::iterator, false>::run(got.begin(), got.end(), levels);
    EXPECT_TRUE(got == expected) << levels;
  }
}

SPDAG_TEST(sorts, give_each_zero_and_each_nan_its_place) {
  const double nan = std::numeric_limits<double>::quiet_NaN(), infinity = std::numeric_limits<double>::infinity();
  // These sizes and numbers of values reach the radix sort, the counting sort and the distribution.
  for (const auto& [size, ordinary] : {std::pair(700, 1), {many_numbers, 1}, {many_numbers, many_numbers / 2}}) {
    std::vector<double> expected;
    const auto copies = static_cast<std::size_t>(size - ordinary) / 6 + 1;
    for (const double each : {-nan, -infinity, -0.0, 0.0}) expected.insert(expected.end(), copies, each);
    for (int i = 1; i <= ordinary; ++i) expected.push_back(i);
    for (const double each : {infinity, nan}) expected.insert(expected.end(), copies, each);
    std::vector<double> got = expected;
    std::shuffle(got.begin(), got.end(), std::mt19937(1));
    spdag::parallel_sort(got.begin(), got.end());
    EXPECT_EQ(std::memcmp(got.data(), expected.data(), got.size() * sizeof(double)), 0) << size << ' ' << ordinary;
  }
}

SPDAG_TEST(sorts, notice_one_descent_wherever_it_is) {
  // The check goes in pieces of 2048 from the start of the longest tail, which here is at 7500.
  for (const std::size_t at : {1U, 3403U, 3404U, 3405U, 3406U, 3407U, 5451U, 5452U, 7499U, 7500U, 7501U, 7999U}) {
    std::vector<int> all(8000);
    std::iota(all.begin(), all.end(), 0);
    std::vector<int> got = all;
    std::rotate(got.begin(), got.end() - static_cast<std::ptrdiff_t>(at), got.end());
    spdag::parallel_sort(got.begin(), got.end());
    EXPECT_TRUE(got == all) << at;
  }
}

SPDAG_TEST(sorts, merge_a_short_tail_in_few_comparisons) {
  std::vector<int> got(8000);
  std::iota(got.begin(), got.end(), 0);
  got.insert(got.end(), {4000, -1, 9000, 4000, 17});
  std::atomic<int> comparisons{0};
  std::vector<int> expected = got;
  std::sort(expected.begin(), expected.end());
  spdag::parallel_sort(got.begin(), got.end(), [&](int& a, int& b) { return ++comparisons, a < b; });
  EXPECT_TRUE(got == expected);
  EXPECT_LT(comparisons, 8200);
}

// Numbers are sorted with no call to a comparator, so this map is what cancels: when it is first asked in a given step.
struct cancelling_map {
  static constexpr std::size_t most_buckets = 5;
  static std::size_t buckets() { return most_buckets; }

  std::size_t bucket_of(int number) const {
    if (step == 2) stop.request();
    return static_cast<std::size_t>(number) % most_buckets;
  }

  template <class Visit>
  void classify(int* first, int* last, Visit visit) const {
    if (step == 1) stop.request();
    for (; first != last; ++first) visit(*first, static_cast<std::size_t>(*first) % most_buckets);
  }

  spdag::cancellation& stop;
  int step;
};

SPDAG_TEST(sorts, lose_no_number_if_a_distribution_is_cancelled) {
  std::vector<int> all(20'011);
  std::iota(all.begin(), all.end(), 0);
  for (const int step : {1, 2}) {
    std::vector<int> got = all;
    spdag::cancellation stop;
    const bool finished = spdag::cancellable(
        stop, [&] { spdag::detail::distribution<int*, cancelling_map>::run(got.data(), 20'011, {stop, step}, 12); });
    EXPECT_TRUE(!finished || test.workers() > 1);
    std::sort(got.begin(), got.end());
    EXPECT_TRUE(got == all) << step;
  }
}

// A number that cancels when it is overwritten, if it has been given a cancellation.
struct tripwire {
  struct key_of {
    unsigned operator()(const tripwire& each) const { return each.number; }
  };

  tripwire() = default;
  tripwire(const tripwire&) = default;
  tripwire& operator=(const tripwire& other) {  // NOLINT(bugprone-unhandled-self-assignment): it owns nothing.
    if (stop != nullptr) stop->request();
    number = other.number;
    return *this;
  }

  unsigned number = 0;
  spdag::cancellation* stop = nullptr;
};

SPDAG_TEST(sorts, lose_no_number_if_cancelled_while_writing_out_the_counts) {
  std::vector<tripwire> got(many_numbers);
  for (std::size_t i = 0; i < got.size(); ++i) got[i].number = i % 2;
  spdag::cancellation stop;
  got.front().stop = &stop;
  const bool finished = spdag::cancellable(
      stop, [&] { spdag::detail::counting_sort<tripwire*, tripwire::key_of>::try_run(got.data(), many_numbers, 3); });
  EXPECT_TRUE(!finished || test.workers() > 1);
  EXPECT_EQ(std::count_if(got.begin(), got.end(), [](auto& each) { return each.number == 1; }), many_numbers / 2);
}

constexpr int string_shapes = 6;

std::vector<std::string> strings_of_shape(int size, int shape) {
  std::mt19937 random(static_cast<unsigned>(size));
  const auto word = [&](std::string_view letters, unsigned longest) {
    std::string text(random() % (longest + 1), ' ');
    for (char& each : text) each = letters[random() % letters.size()];
    return text;
  };
  const std::string_view zero("\0", 1), awkward("\0\1\177\200\377", 5);
  const std::array<std::function<std::string()>, string_shapes> shapes{
      [&] { return word("abcdefghijklmnopqrstuvwxyz", 30); },
      [&] { return word(awkward, 9); },
      [&] { return word(zero, 20); },
      [&] { return word("a", 200); },
      [&] { return std::string(70, '/') + word("ab", 2) + std::string(20, '/') + word("xyz", 12); },
      [&] { return word("ab", 1); }};
  std::vector<std::string> strings(static_cast<std::size_t>(size));
  std::generate(strings.begin(), strings.end(), shapes.at(static_cast<std::size_t>(shape)));
  return strings;
}

SPDAG_TEST(sorts, order_strings_of_every_shape_by_their_bytes) {
  for (int shape = 0; shape < string_shapes; ++shape) {
    for (const int size : {0, 17, 500, 3000}) {
      const std::vector<std::string> strings = strings_of_shape(size, shape);
      EXPECT_TRUE(sorts_as_std_does(strings)) << size << " of shape " << shape;
      EXPECT_TRUE(sorts_as_std_does(std::deque<std::string_view>(strings.begin(), strings.end()), std::greater<>()))
          << size << " of shape " << shape;
    }
  }
}

SPDAG_TEST(sorts, order_equal_strings_as_one_worker_does) {
  const std::vector<std::string> strings = strings_of_shape(support::scaled(140'000), 1);
  std::vector<std::string_view> here(strings.begin(), strings.end()), alone = here;
  spdag::parallel_sort(here.begin(), here.end());
  spdag::scheduler(1).run([&] { spdag::parallel_sort(alone.begin(), alone.end()); });
  EXPECT_TRUE(std::is_sorted(here.begin(), here.end()));
  EXPECT_TRUE(std::equal(here.begin(), here.end(), alone.begin(), [](auto a, auto b) { return a.data() == b.data(); }));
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
