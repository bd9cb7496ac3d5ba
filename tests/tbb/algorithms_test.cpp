// Ranges, partitioners and the algorithms.
#include <execution>
#include <list>
#include <mutex>
#include <sstream>

#include "tbb/support.hpp"

namespace tbb_test {
namespace {

TEST(ranges, split_in_half_or_in_proportion_until_the_grain) {
  range lower(0, 10, 5);
  EXPECT_TRUE(lower.is_divisible());
  const range upper(lower, tbb::split());
  EXPECT_EQ(std::tuple(lower.end(), upper.begin(), upper.size(), upper.grainsize()), std::tuple(5, 5, 5U, 5U));
  EXPECT_FALSE(lower.is_divisible());
  range whole(0, 100);
  tbb::proportional_split parts(3, 1);
  EXPECT_EQ(range(whole, parts).size(), 25U);
  EXPECT_TRUE(range(3, 3).empty());
}

TEST(ranges, boxes_are_split_across_their_longest_side_in_grains) {
  tbb::blocked_range2d<int> flat(0, 100, 50, 0, 40, 2);
  EXPECT_EQ(tbb::blocked_range2d<int>(flat, tbb::split()).cols().begin(), 20);
  std::vector<std::atomic<int>> counts(420);
  const auto count = [&](const tbb::blocked_range3d<int>& box) {
    EXPECT_LE(box.pages().size() * box.rows().size() * box.cols().size(), 2U * 3 * 4);
    for (int p = box.pages().begin(); p < box.pages().end(); ++p)
      for (int r = box.rows().begin(); r < box.rows().end(); ++r)
        for (int c = box.cols().begin(); c < box.cols().end(); ++c) ++counts.begin()[p * 70 + r * 10 + c];
  };
  tbb::parallel_for(tbb::blocked_range3d<int>(0, 6, 2, 0, 7, 3, 0, 10, 4), count, tbb::simple_partitioner());
  EXPECT_TRUE(all_are(counts, 1));
}

TEST(parallel_for, covers_a_range_once_in_pieces_of_at_least_half_a_grain) {
  for (const auto& [its_size, its_grain] : {std::pair(0, 1U), {1, 1}, {7, 100}, {1000, 1}, {1000, 100}, {10'007, 30}}) {
    with_each_partitioner([size = its_size, grain = its_grain](auto&& partitioner) {
      std::vector<std::atomic<int>> counts(static_cast<unsigned>(size));
      const auto count = [&](const range& piece) {
        EXPECT_GE(2 * piece.size(), std::min<std::size_t>(grain, 2 * counts.size()));
        EXPECT_TRUE(piece.size() <= grain || !(std::is_same_v<decltype(partitioner), tbb::simple_partitioner&&>));
        for (int i = piece.begin(); i != piece.end(); ++i) ++counts.begin()[i + 3];
      };
      tbb::parallel_for(range(-3, size - 3, grain), count, partitioner);
      EXPECT_TRUE(all_are(counts, 1));
    });
  }
}

TEST(parallel_for, takes_indices_with_any_step_and_a_context) {
  std::atomic<long> sum{0};
  tbb::task_group_context context;
  const auto add = [&](int i) { sum += i; };
  tbb::parallel_for(-5, 10, add);
  tbb::parallel_for(10, 0, add, context);
  tbb::parallel_for(0, 10, 3, add, tbb::static_partitioner(), context);
  EXPECT_EQ(sum, 30 + 18);
  EXPECT_THROW(tbb::parallel_for(0, 10, 0, add), std::invalid_argument);
}

TEST(parallel_for, copies_its_body) {
  struct with_scratch {
    void operator()(const range& piece) const {
      scratch = piece.begin();
      linger();
      EXPECT_EQ(scratch, piece.begin());
    }
    mutable int scratch = 0;
  };
  tbb::parallel_for(range(0, 64), with_scratch());
}

/// Concatenation shows any piece that is out of order.
struct lister {
  lister() = default;
  lister(lister& /*other*/, tbb::split /*tag*/) {}
  void operator()(const range& piece) {
    if (piece.begin() % 50 == 0) linger();
    for (int i = piece.begin(); i != piece.end(); ++i) seen.push_back(i);
  }
  void join(lister& upper) { seen.insert(seen.end(), upper.seen.begin(), upper.seen.end()); }

  std::vector<int> seen;
};

TEST(parallel_reduce, joins_bodies_in_order_and_keeps_the_first_ones_state) {
  std::vector<int> expected(1001);
  std::iota(expected.begin(), expected.end(), -1);
  with_each_partitioner([&](auto&& partitioner) {
    lister body;
    body.seen = {-1};
    tbb::parallel_reduce(range(0, 1000), body, partitioner);
    EXPECT_EQ(body.seen, expected);
  });
}

TEST(parallel_reduce, splits_no_body_on_one_thread) {
  struct unsplit {
    unsplit() = default;
    unsplit(unsplit& /*other*/, tbb::split /*tag*/) { ADD_FAILURE(); }
    void operator()(const range& piece) { count += piece.size(); }
    static void join(unsplit& /*upper*/) { ADD_FAILURE(); }
    std::size_t count = 0;
  } body;
  tbb::task_arena(1).execute([&] { tbb::parallel_reduce(range(0, 100), body, tbb::simple_partitioner()); });
  EXPECT_EQ(body.count, 100U);
}

std::string append_first(const range& piece, const std::string& text) { return text + std::to_string(piece.begin()); }

TEST(parallel_reduce, deterministic_one_has_a_tree_that_follows_the_range_alone) {
  const auto pair = [](const std::string& a, const std::string& b) { return "(" + a + " " + b + ")"; };
  EXPECT_EQ(tbb::parallel_deterministic_reduce(range(0, 10, 2), std::string(), append_first, pair),
            "((0 (2 3)) (5 (7 8)))");
  EXPECT_EQ(
      tbb::parallel_reduce(
          range(0, 5), std::string(), append_first, [](auto& a, auto& b) { return a + b; }, tbb::simple_partitioner()),
      "01234");
  EXPECT_EQ(tbb::parallel_reduce(range(0, 0), std::string("none"), append_first, pair), "none");
}

TEST(parallel_scan, writes_each_prefix_once_in_a_final_scan) {
  for (const int size : {0, 1, 2, 3, 500}) {
    const auto scan_with = [&](auto... partitioner) {
      std::vector<std::atomic<int>> right(static_cast<unsigned>(size));
      const auto scan = [&](const range& piece, std::string text, bool is_final) {
        for (int i = piece.begin(); i != piece.end(); ++i) {
          text += static_cast<char>('a' + i % 26);
          if (is_final) right.begin()[i] += text.size() == static_cast<unsigned>(i + 1) && text[0] == 'a' ? 1 : 2;
        }
        return text;
      };
      EXPECT_EQ(tbb::parallel_scan(range(0, size), std::string(), scan, std::plus<>(), partitioner...).size(),
                right.size());
      EXPECT_TRUE(all_are(right, 1));
    };
    scan_with();
    scan_with(tbb::simple_partitioner());
  }
}

TEST(parallel_invoke, calls_each_once) {
  std::atomic<int> sum{0};
  tbb::task_group_context context;
  tbb::parallel_invoke([&] { return sum += 1; }, [&] { sum += 2; });
  tbb::parallel_invoke([&] { sum += 4; }, [&] { sum += 8; }, linger, context);
  EXPECT_EQ(sum, 15);
}

TEST(parallel_for_each, takes_any_iterators_and_items_from_a_feeder) {
  std::list<int> listed(300, 1);
  tbb::parallel_for_each(listed, [](int& each) { ++each; });
  EXPECT_EQ(listed, std::list<int>(300, 2));

  std::atomic<int> sum{0};
  std::istringstream text("1 2 3 4 5 6 7 8");
  tbb::parallel_for_each(std::istream_iterator<int>(text), std::istream_iterator<int>(), [&](int n) { sum += n; });
  EXPECT_EQ(sum, 36);

  std::vector<std::atomic<int>> counts(1023);
  tbb::parallel_for_each(std::vector<int>{1}, [&](int id, tbb::feeder<int>& more) {
    ++counts.begin()[id - 1];
    if (id < 512) tbb::parallel_for(0, 2, [&](int side) { more.add(2 * id + side); });
  });
  EXPECT_TRUE(all_are(counts, 1));
}

TEST(parallel_sort, takes_iterators_or_a_container) {
  std::vector<int> keys(5000);
  std::generate(keys.begin(), keys.end(), [n = 0]() mutable { return ++n * 7919 % 1009; });
  tbb::parallel_sort(keys, [](int a, int b) { return a > b; });
  EXPECT_TRUE(std::is_sorted(keys.rbegin(), keys.rend()));
  tbb::parallel_sort(keys.begin(), keys.end());
  EXPECT_TRUE(std::is_sorted(keys.begin(), keys.end()));
}

TEST(parallel_pipeline, keeps_order_and_bounds_its_items) {
  using mode = tbb::filter_mode;
  int next = 0, unordered = 0;
  std::atomic<int> in_flight{0};
  std::string out, expected;
  const auto source = [&](tbb::flow_control& control) {
    if (next == 200) control.stop();
    EXPECT_LE(++in_flight, 3);
    return std::make_unique<int>(next++);
  };
  const auto spell = [](std::unique_ptr<int> n) { return *n % 7 == 0 ? linger() : void(), std::to_string(*n); };
  tbb::filter<std::string, std::string> count(mode::serial_out_of_order,
                                              [&](std::string text) { return ++unordered, text; });
  tbb::parallel_pipeline(
      3, tbb::make_filter<void, std::unique_ptr<int>>(mode::serial_in_order, source) &
             tbb::make_filter(mode::parallel, spell) & count &
             tbb::make_filter(mode::serial_in_order, [&](const std::string& text) { out += text, --in_flight; }));
  for (int i = 0; i < 200; ++i) expected += std::to_string(i);
  EXPECT_EQ(out, expected);
  EXPECT_EQ(unordered, 200);

  tbb::parallel_pipeline(2, tbb::make_filter<void, void>(mode::serial_in_order, [&](tbb::flow_control& control) {
                           if (--next == 0) control.stop();
                         }));
  EXPECT_EQ(next, 0);
}

TEST(standard_library, sorts_scans_and_searches) {
  std::vector<int> keys(20'000), sums(keys.size());
  std::iota(keys.rbegin(), keys.rend(), 0);
  std::sort(std::execution::par, keys.begin(), keys.end());
  EXPECT_TRUE(std::is_sorted(keys.begin(), keys.end()));
  std::inclusive_scan(std::execution::par, keys.begin(), keys.end(), sums.begin());
  EXPECT_EQ(sums.back(), 199'990'000);
  EXPECT_TRUE(std::any_of(std::execution::par, keys.begin(), keys.end(), [](int key) { return key == 77; }));
}

TEST(thread_locals, are_made_on_first_use_copied_and_combined) {
  tbb::enumerable_thread_specific<std::vector<int>> rows(2U, 5);
  bool exists = true;
  EXPECT_TRUE(rows.empty());
  EXPECT_EQ(rows.local(exists), std::vector({5, 5}));
  EXPECT_FALSE(exists);
  std::thread([&] { rows.local().push_back(1); }).join();
  auto copy = rows;
  EXPECT_NE(&copy.local(exists), &rows.local());
  EXPECT_TRUE(exists);
  EXPECT_EQ(copy.range().end() - copy.range().begin(), 2);
  rows.clear();
  EXPECT_EQ(rows.size(), 0U);

  tbb::combinable<long> sums([] { return 0L; });
  EXPECT_EQ(sums.combine(std::plus<>()), 0);
  tbb::parallel_for(0, 10'000, [&](int i) { sums.local() += i; });
  long total = 0;
  sums.combine_each([&](long part) { total += part; });
  EXPECT_EQ(total, 49'995'000);
  EXPECT_EQ(sums.combine(std::plus<>()), total);
}

#ifndef SPDAG_TBB_STANDALONE
TEST(containers, of_onetbb_work_with_the_algorithms) {
  tbb::concurrent_vector<int> listed;
  tbb::concurrent_map<int, int> table;
  tbb::parallel_for(0, 1000, [&](int i) { listed.push_back(i), table.emplace(i, i); });
  std::atomic<std::ptrdiff_t> count{0};
  const auto measure = [&](const auto& piece) { count += std::distance(piece.begin(), piece.end()); };
  tbb::parallel_for(listed.range(), measure);
  tbb::parallel_for(table.range(), measure);
  EXPECT_EQ(count, 2000);
}
#endif

}  // namespace
}  // namespace tbb_test
