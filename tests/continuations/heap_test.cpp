// Replaces operator new to count its calls. A sanitizer needs its own.
#include <cstddef>
#include <cstdlib>
#include <new>

#include "continuations/front_ends.hpp"
#include "support/scale.hpp"

#ifndef SPDAG_TEST_SANITIZED

namespace continuations {
namespace {

thread_local long allocations = 0;

SPDAG_FRONT_END_SUITE(heap, one_worker);

SPDAG_TEST(heap, a_task_allocates_nothing) {
  const long before = allocations;
  test.run_tasks(100'000, [](int) {});
  EXPECT_LT(allocations - before, 50);
}

coro::task<> use_a_large_array() { (co_await coro::scratch<char>(20'000))[0] = 1; }

/// On its way down, it meets every position in a segment.
coro::task<> repeat_at_each_depth(int depth) {
  const long before = allocations;
  for (int turn = 0; turn < 50; ++turn) co_await coro::call(use_a_large_array);
  EXPECT_LE(allocations - before, 4) << "at depth " << depth;
  if (depth > 0) co_await coro::call(repeat_at_each_depth, depth - 1);
}

TEST(frame_stack, keeps_the_segment_that_a_large_array_needed) {
  spdag::scheduler(1).run([] { coro::run(repeat_at_each_depth, 200); });
}

}  // namespace
}  // namespace continuations

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
// These are not inlined, or the compiler would object to a free of what came from new.
[[gnu::noinline]] void* operator new(std::size_t size) {
  ++continuations::allocations;
  if (void* block = std::malloc(size == 0 ? 1 : size)) return block;
  throw std::bad_alloc();
}
[[gnu::noinline]] void operator delete(void* block) noexcept { std::free(block); }
[[gnu::noinline]] void operator delete(void* block, std::size_t /*size*/) noexcept { std::free(block); }
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

#endif
