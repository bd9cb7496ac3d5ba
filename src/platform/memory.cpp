#include "platform/memory.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <charconv>
#include <new>

#include "platform/sanitizer.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

class no_stack : public std::bad_alloc {
 public:
  explicit no_stack(const char* message) noexcept : message_(message) {}
  const char* what() const noexcept override { return message_; }

 private:
  const char* message_;
};

std::atomic<std::size_t> stacks_mapped{0};
std::atomic<std::size_t> stack_budget{0};

std::size_t max_mappings() noexcept {
  std::size_t count = 65530;  // The kernel's default.
  const int file = open("/proc/sys/vm/max_map_count", O_RDONLY | O_CLOEXEC);
  if (file < 0) return count;
  std::array<char, 32> text{};
  const ssize_t length = read(file, text.data(), text.size());
  close(file);
  if (length > 0) std::from_chars(text.data(), text.data() + length, count);
  return count;
}

}  // namespace

std::size_t max_stacks() noexcept {
  if (stack_budget == 0) {
    // A stack and its guard are two mappings. The sanitizers add their own, and ThreadSanitizer has few fibers.
    const std::size_t each = sanitizer::checks_addresses() ? 4 : 2;
    stack_budget = std::min<std::size_t>(max_mappings() / 8 * 7 / each, sanitizer::checks_threads() ? 4000 : 1 << 18);
  }
  return stack_budget;
}

void* map_stack(std::size_t size) {
  if (stacks_mapped++ >= max_stacks()) {
    --stacks_mapped;
    throw no_stack("spdag: out of stacks: too many tasks are waiting at once (the limit follows vm.max_map_count)");
  }
  void* start =
      mmap(nullptr, guard_size + size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (start != MAP_FAILED) {
    void* bottom = static_cast<char*>(start) + guard_size;
    if (mprotect(bottom, size, PROT_READ | PROT_WRITE) == 0) {
      madvise(bottom, size, MADV_NOHUGEPAGE);  // Before Linux 6.7 a first touch could cost a huge page.
      return bottom;
    }
    munmap(start, guard_size + size);
  }
  --stacks_mapped;
  throw no_stack("spdag: cannot map a stack: out of memory, address space or mappings");
}

void release_pages(void* bottom, std::size_t size) noexcept {
  const auto page = static_cast<std::size_t>(getpagesize());
  madvise(bottom, size / page * page, MADV_DONTNEED);
}

void unmap_stack(void* bottom, std::size_t size) noexcept {
  munmap(static_cast<char*>(bottom) - guard_size, guard_size + size);
  --stacks_mapped;
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
