// Guarantee 5: recursion through any construct continues on a fresh stack.
#include <atomic>
#include <functional>
#include <string_view>

#include "support/constructs.hpp"
#include "support/errors.hpp"
#include "support/scale.hpp"

namespace {

using spdag::dag::vertex;
using support::failure;

constexpr int levels = support::sanitized ? 20'000 : 1'000'000;

/// Recurses through `subject`, by its first and its second task in turn, and calls `bottom` there. Returns the depth.
int descend(const support::construct& subject, int left, const std::function<void()>& bottom) {
  if (left == 0) {
    bottom();
    return 0;
  }
  int below = 0;
  const auto task = [&](int i) {
    if (i == left % 2) below = descend(subject, left - 1, bottom);
  };
  subject.run_tasks(2, std::cref(task));
  return below + 1;
}

/// A level of nested pools takes some 5 KiB, so pools go a tenth as deep as the other constructs.
int levels_through(const support::construct& subject) {
  return std::string_view(subject.name).rfind("execute_tasks", 0) == 0 ? levels / 10 : levels;
}

SPDAG_CONSTRUCT_SUITE(no_stack_overflow_alone, std::array{1U});

SPDAG_TEST(no_stack_overflow_alone, at_full_depth) {
  const support::construct& subject = test.GetParam().subject;
  EXPECT_EQ(descend(subject, levels_through(subject), [] {}), levels_through(subject));
}

SPDAG_CONSTRUCT_SUITE(no_stack_overflow, (std::array{1U, 3U}));

SPDAG_TEST(no_stack_overflow, in_recursions_side_by_side) {
  const support::construct& subject = test.GetParam().subject;
  const int depth = levels_through(subject) / 50;
  test.run_tasks(3, [&](int) { EXPECT_EQ(descend(subject, depth, [] {}), depth); });
}

SPDAG_TEST(no_stack_overflow, and_an_exception_climbs_back_over_every_stack) {
  EXPECT_EQ(support::failure_of([&] { descend(test.GetParam().subject, levels / 100, [] { throw failure{1}; }); }), 1);
}

SPDAG_SUITE_AT(no_stack_overflow_in, std::array{2U});

SPDAG_TEST(no_stack_overflow_in, a_million_nested_runs) {
  const std::function<int(int)> nest = [&](int left) {
    return left == 0 ? 0 : 1 + test.scheduler().run([&] { return nest(left - 1); });
  };
  EXPECT_EQ(nest(levels), levels);
}

void relay(int left, int& hops) {
  if (left == 0) return;
  ++hops;
  spdag::async([left, &hops] { relay(left - 1, hops); });
}

SPDAG_TEST(no_stack_overflow_in, a_million_asyncs_that_each_start_the_next) {
  int hops = 0;
  spdag::finish([&] { relay(levels, hops); });
  EXPECT_EQ(hops, levels);
}

/// Nests chains in their first vertices, so that all the `then`s wait at once and end one after another.
void nest_chains(vertex& self, int left, bool fail, int& thens) {
  if (left == 0 && fail) throw failure{1};
  if (left == 0) return;
  self.chain([left, fail, &thens](vertex& v) { nest_chains(v, left - 1, fail, thens); },
             [&thens, held = support::counted()](vertex&) { ++thens; });
}

SPDAG_TEST(no_stack_overflow_in, a_million_nested_chains) {
  int thens = 0;
  spdag::dag::run([&](vertex& root) { nest_chains(root, levels, false, thens); });
  EXPECT_EQ(thens, levels);
}

SPDAG_TEST(no_stack_overflow_in, a_million_nested_chains_that_fail) {
  int thens = 0;
  const auto root = [&](vertex& v) { nest_chains(v, levels, true, thens); };
  EXPECT_EQ(support::failure_of([&] { spdag::dag::run(root); }), 1);
  EXPECT_EQ(thens, 0);
}

void comb(vertex& self, int left, bool leftwards, std::atomic<int>& teeth) {
  if (left == 0) return;
  const auto rest = [left, leftwards, &teeth](vertex& v) { comb(v, left - 1, leftwards, teeth); };
  const auto tooth = [&teeth](vertex&) { ++teeth; };
  leftwards ? self.spawn(rest, tooth) : self.spawn(tooth, rest);
}

SPDAG_TEST(no_stack_overflow_in, a_million_nested_spawns) {
  for (const bool leftwards : {true, false}) {
    std::atomic<int> teeth{0};
    spdag::dag::run([&](vertex& root) { comb(root, levels, leftwards, teeth); },
                    spdag::dag::incounter_policy::dynamic(1));
    EXPECT_EQ(teeth, levels);
  }
}

}  // namespace
