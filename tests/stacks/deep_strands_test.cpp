#include "platform/memory.hpp"
#include "support/fixture.hpp"

namespace {

int count_levels(spdag::work_first::strand& own, int left) {
  int below = 0;
  spdag::work_first::frame children(own);
  if (left > 1) children.spawn([&](spdag::work_first::strand& child) { below = count_levels(child, left - 1); });
  children.sync();
  return below + 1;
}

TEST(strand_stacks, reach_100000_levels_where_there_are_guard_regions) {
  constexpr int levels = 100'000;
  if (spdag::detail::max_stacks() < levels) GTEST_SKIP() << "this kernel or build has no guard regions";
  spdag::scheduler(2).run(
      [&] { EXPECT_EQ(spdag::work_first::run([&](auto& s) { return count_levels(s, levels); }), levels); });
}

}  // namespace
