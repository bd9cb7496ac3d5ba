#include "platform/memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <atomic>

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

std::atomic<std::size_t> stacks_in_use{0};

void* map_with_guard(std::size_t size) noexcept {
  void* start = mmap(nullptr, guard_size + size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
  if (start == MAP_FAILED) return nullptr;
  if (mprotect(start, guard_size, PROT_NONE) == 0) return static_cast<char*>(start) + guard_size;
  munmap(start, guard_size + size);
  return nullptr;
}

}  // namespace

// POSIX does not say how many mappings a process may have.
std::size_t max_stacks() noexcept { return stacks_within(usual_mapping_limit); }

void* map_stack(std::size_t size) {
  const bool has_room = ++stacks_in_use <= max_stacks();
  if (void* bottom = has_room ? map_with_guard(size) : nullptr) return bottom;
  --stacks_in_use;
  throw no_stack(has_room ? no_stack::refused : no_stack::too_many);
}

void unmap_stack(void* bottom, std::size_t size) noexcept {
  munmap(static_cast<char*>(bottom) - guard_size, guard_size + size);
  --stacks_in_use;
}

// posix_madvise may not discard anything, so this is the call that macOS, FreeBSD and Linux share. The system takes the
// pages once it needs them.
void release_pages(void* bottom, std::size_t size) noexcept {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  madvise(bottom, size / page * page, MADV_FREE);
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
