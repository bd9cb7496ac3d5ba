// Replaces every form of operator new and operator delete.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <new>

#include "faults/resource.hpp"

#ifdef SPDAG_TEST_HOOKS_NEW

namespace faults {
namespace {

/// Lies just before each block.
struct block_header {
  void* start;
  bool tracked;
};

constexpr std::align_val_t usual_alignment{__STDCPP_DEFAULT_NEW_ALIGNMENT__};

// These two are not inlined, or the compiler would object to a free of what came from new.
[[gnu::noinline]] void* try_allocate(std::size_t size, std::align_val_t alignment) noexcept {
  const std::size_t offset = std::max(static_cast<std::size_t>(alignment), sizeof(block_header));
  void* start = nullptr;
  if (allocations.refuses() || posix_memalign(&start, offset, offset + size) != 0) return nullptr;
  char* block = static_cast<char*>(start) + offset;
  const block_header* header = ::new (block - sizeof(block_header)) block_header{start, tracking};
  if (header->tracked) ++live_blocks;
  return block;
}

[[gnu::noinline]] void deallocate(void* block) noexcept {
  if (block == nullptr) return;
  const block_header* header = static_cast<block_header*>(block) - 1;
  if (header->tracked) --live_blocks;
  std::free(header->start);
}

void* allocate(std::size_t size, std::align_val_t alignment) {
  if (void* block = try_allocate(size, alignment)) return block;
  throw std::bad_alloc();
}

TEST(new_hooks, refuse_the_chosen_request_and_count_the_blocks_that_live) {
  const long before = live_blocks;
  tracking = true;
  allocations.arm({1, false});
  void* volatile first = ::operator new(8);
  void* volatile second = ::operator new[](8, std::nothrow);
  void* volatile third = ::operator new(8, std::align_val_t{256});
  allocations.disarm();
  tracking = false;
  EXPECT_TRUE(second == nullptr);
  EXPECT_EQ(live_blocks, before + 2);
  ::operator delete(first);
  ::operator delete[](second);
  ::operator delete(third, std::align_val_t{256});
  EXPECT_EQ(live_blocks, before);
}

}  // namespace
}  // namespace faults

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are parts of declarations.
#define SPDAG_TEST_REPLACE(make, unmake)                                                                   \
  void* operator make(std::size_t size) { return faults::allocate(size, faults::usual_alignment); }        \
  void* operator make(std::size_t size, std::align_val_t align) { return faults::allocate(size, align); }  \
  void* operator make(std::size_t size, const std::nothrow_t&) noexcept {                                  \
    return faults::try_allocate(size, faults::usual_alignment);                                            \
  }                                                                                                        \
  void* operator make(std::size_t size, std::align_val_t align, const std::nothrow_t&) noexcept {          \
    return faults::try_allocate(size, align);                                                              \
  }                                                                                                        \
  void operator unmake(void* block) noexcept { faults::deallocate(block); }                                \
  void operator unmake(void* block, std::size_t) noexcept { faults::deallocate(block); }                   \
  void operator unmake(void* block, std::align_val_t) noexcept { faults::deallocate(block); }              \
  void operator unmake(void* block, std::size_t, std::align_val_t) noexcept { faults::deallocate(block); } \
  void operator unmake(void* block, const std::nothrow_t&) noexcept { faults::deallocate(block); }         \
  void operator unmake(void* block, std::align_val_t, const std::nothrow_t&) noexcept { faults::deallocate(block); }
// NOLINTEND(bugprone-macro-parentheses)

SPDAG_TEST_REPLACE(new, delete)
SPDAG_TEST_REPLACE(new[], delete[])
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

#endif
