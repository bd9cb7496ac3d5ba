// Loops of a few iterations have a path of their own.
#include <string>

#include "support/fixture.hpp"
#include "support/scale.hpp"
#include "support/waiting.hpp"

namespace {

SPDAG_SUITE(short_loops);
SPDAG_SUITE_AT(short_loops_with_thieves, support::plural_worker_counts);

std::string bracket(std::string&& left, std::string&& right) { return '(' + left + right + ')'; }

SPDAG_TEST(short_loops, visit_each_index_at_every_length_up_to_past_the_switch) {
  for (int length = 0; length <= 40; ++length) {
    std::vector<int> visits(static_cast<std::size_t>(length));
    spdag::parallel_for(-3, length - 3, [&](int i) { ++visits.at(static_cast<unsigned>(i + 3)); });
    EXPECT_EQ(std::count(visits.begin(), visits.end(), 1), length);
    EXPECT_EQ(
        spdag::parallel_reduce(0, length, 5, [](int i) { return i; }, std::plus<>()), 5 + length * (length - 1) / 2);
  }
}

SPDAG_TEST(short_loops, leave_their_asyncs_to_the_finish) {
  std::atomic<int> ran{0};
  spdag::finish([&] { spdag::parallel_for(0, 9, [&](int) { spdag::async([&] { ++ran; }); }); });
  EXPECT_EQ(ran, 9);
}

int nest_through_combine(int depth) {
  const auto deeper = [](int total, int left) { return total + 1 + (left == 0 ? 0 : nest_through_combine(left - 1)); };
  return spdag::parallel_reduce(0, 1, 0, [depth](int) { return depth; }, deeper);
}

SPDAG_TEST(short_loops, change_stacks_in_a_recursion_through_combine) {
  EXPECT_EQ(nest_through_combine(support::scaled(100'000)), support::scaled(100'000) + 1);
}

SPDAG_TEST(short_loops_with_thieves, group_alike_wherever_the_rest_is_stolen) {
  for (int blocked = 0; blocked < 4; ++blocked) {
    std::atomic<bool> last_ran{false};
    const auto letter = [&](int i) {
      if (i == 4) last_ran = true;
      EXPECT_TRUE(i != blocked || support::eventually([&] { return last_ran.load(); }));
      return std::string(1, static_cast<char>('a' + i));
    };
    EXPECT_EQ(spdag::parallel_reduce(0, 5, std::string("_"), letter, bracket), "(((((_a)b)c)d)e)");
  }
}

SPDAG_TEST(short_loops_with_thieves, drop_a_thiefs_values_when_either_side_throws) {
  for (const int thrower : {0, 5}) {
    std::atomic<bool> stolen{false};
    const auto make = [&](int i) {
      if (i == 3) stolen = true;
      EXPECT_TRUE(i != 0 || support::eventually([&] { return stolen.load(); }));
      if (i == thrower) throw std::range_error("item");
      return std::make_unique<support::counted>();
    };
    const auto keep = [](std::unique_ptr<support::counted>&& left, auto&&) { return std::move(left); };
    EXPECT_THROW(spdag::parallel_reduce(0, 6, std::make_unique<support::counted>(), make, keep), std::range_error);
  }
}

}  // namespace
