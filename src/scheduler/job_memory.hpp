// Memory for submitted jobs that pass through an inbox. One thread makes such a job and another frees it, and with a
// block of the heap for each, the two would meet at the allocator's lock for every job. So jobs that are made in a row
// share a *slab*, which the last of them gives back for reuse. An inbox is first in, first out, so they end at about
// the same time.
//
// Invariant: a slab counts its bytes that have not been freed, including those that it has yet to hand out. The process
// has at most one slab with such bytes, the *open* one.
#pragma once

#include <cstddef>
#include <spdag/version.hpp>

namespace spdag {
inline namespace v1 {
namespace detail {

struct job_memory {
  /// Gives a block that is aligned as a pointer is, for an object that is too. A job that may outlive its neighbours
  /// must not be `in_line`, since it would keep their memory. Throws std::bad_alloc.
  static void* allocate(std::size_t size, bool in_line);
  static void deallocate(void* block, std::size_t size) noexcept;

  /// Gives up the open slab and the spare ones, so that nothing is kept once all jobs have ended.
  static void trim() noexcept;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
