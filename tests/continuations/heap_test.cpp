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
