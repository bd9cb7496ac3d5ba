// spdag::tbb supplies oneTBB's algorithms, groups and arenas on spdag. This decides where its other names come from,
// and comes first in each header that a program can include.
//
// Everything is in the inline namespace tbb::spdag_v1, so that a program can also link code that was built on oneTBB.
#pragma once

#if __cplusplus < 201703L
#error "spdag::tbb needs C++17"
#endif

#include <cstddef>
#include <new>

// Where oneTBB is installed its containers are used, and they include its ranges by relative paths.
#if !defined(SPDAG_TBB_STANDALONE) && !__has_include(<oneapi/tbb/detail/_config.h>)
#define SPDAG_TBB_STANDALONE
#endif

// The race checker has to know which memory belongs to a thread, so it too needs the layer's own thread-local classes.
#if defined(SPDAG_TBB_STANDALONE) || defined(SPDAG_CHECK)
#define SPDAG_TBB_OWN_THREAD_LOCALS
#endif

// A program's libraries must agree on the layer's global state, even if they hide their symbols.
#define SPDAG_TBB_SHARED __attribute__((visibility("default")))

// NOLINTBEGIN(readability-identifier-naming)
#ifdef SPDAG_TBB_STANDALONE
// The release of oneTBB whose interface this follows.
#define TBB_VERSION_MAJOR 2021
#define TBB_VERSION_MINOR 8
#define TBB_INTERFACE_VERSION 12080
#define TBB_INTERFACE_VERSION_MAJOR 12
#define TBB_INTERFACE_VERSION_MINOR 8

namespace tbb {}
namespace oneapi {
namespace tbb = ::tbb;  // NOLINT(misc-unused-alias-decls)
}
#else
#include <oneapi/tbb/detail/_namespace_injection.h>

// Defining a header's guard keeps oneTBB's own headers from including it.
#define __TBB_task_H
#ifdef SPDAG_CHECK
#define __TBB_enumerable_thread_specific_H
#endif

// Its enumerable_thread_specific names these, for a kind of key that needs resumable tasks.
namespace tbb::detail {
namespace d1 {
using suspend_point = const struct resumable_tasks_are_not_supplied*;
}
namespace r1 {
#if __has_attribute(error)
__attribute__((error("spdag::tbb does not supply resumable tasks")))
#endif
d1::suspend_point
current_suspend_point() __asm__("spdag_tbb_does_not_supply_resumable_tasks");

#ifdef SPDAG_CHECK
// oneTBB's allocators would reuse memory without the checker's knowing, so its containers get operator new's.
void* cache_aligned_allocate(std::size_t size) __asm__("spdag_tbb_allocate");
void* allocate_memory(std::size_t size) __asm__("spdag_tbb_allocate");
void cache_aligned_deallocate(void* block) __asm__("spdag_tbb_free");
void deallocate_memory(void* block) __asm__("spdag_tbb_free");

extern "C" {
[[gnu::used]] inline void* spdag_tbb_allocate(std::size_t size) { return ::operator new(size, std::align_val_t{128}); }
[[gnu::used]] inline void spdag_tbb_free(void* block) { ::operator delete(block, std::align_val_t{128}); }
}
#endif
}  // namespace r1
}  // namespace tbb::detail
#endif
// NOLINTEND(readability-identifier-naming)
