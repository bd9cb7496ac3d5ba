#include "platform/memory.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <boost/intrusive/set.hpp>
#include <cerrno>
#include <charconv>
#include <new>

#include "platform/process.hpp"
#include "platform/sanitizer.hpp"
#include "platform/valgrind.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

// MADV_GUARD_INSTALL, from Linux 6.13. It makes a guard without splitting a mapping, so neighbouring stacks merge.
constexpr int install_guard_region = 102;
constexpr std::size_t most_stacks = std::size_t{1} << 18;
// gdb's gcore leaves out any mapping that has a guard region, so the first stacks do without.
constexpr std::size_t stacks_with_plain_guards = 256;

/// The top of a stack that has been emptied but is still mapped; see unmap_stack.
struct retired_stack : boost::intrusive::set_base_hook<boost::intrusive::link_mode<boost::intrusive::normal_link>> {
  explicit retired_stack(std::size_t its_size) noexcept : size(its_size) {}

  char* bottom() noexcept { return reinterpret_cast<char*>(this + 1) - size; }
  bool operator<(const retired_stack& other) const noexcept { return std::less<>()(this, &other); }

  std::size_t size;
};

/// Guarded by lock_process(), and never destroyed.
boost::intrusive::set<retired_stack>& retired_stacks() noexcept {
  using set = boost::intrusive::set<retired_stack>;
  alignas(set) static std::array<unsigned char, sizeof(set)> room;
  static auto* const stacks = ::new (&room) set;
  return *stacks;
}

std::atomic<std::size_t> stacks_in_use{0};
std::atomic<bool> has_retired{false};

/// An answer that costs system calls. Threads that race each work it out, so that none waits for another.
template <std::size_t (*Compute)() noexcept>
std::size_t remembered() noexcept {
  static std::atomic<std::size_t> answer{SIZE_MAX};
  if (answer == SIZE_MAX) answer = Compute();
  return answer;
}

/// How many stacks fit in the kernel's limit on mappings if none of them merge.
std::size_t count_separate_stacks() noexcept {
  std::size_t mappings = usual_mapping_limit;
  if (const int file = open("/proc/sys/vm/max_map_count", O_RDONLY | O_CLOEXEC); file >= 0) {
    std::array<char, 32> text{};
    // NOLINTNEXTLINE(clang-analyzer-unix.BlockInCriticalSection): the kernel answers at once.
    const ssize_t length = read(file, text.data(), text.size());
    close(file);
    if (length > 0) std::from_chars(text.data(), text.data() + length, mappings);
  }
  return std::min(stacks_within(mappings), most_stacks);
}

/// 1 if guard regions work. An emulator may report success and install nothing, so the kernel is made to read one.
std::size_t probe_guard_regions() noexcept {
  if (sanitizer::checks_addresses() || sanitizer::checks_threads()) return 0;
  if (valgrind::ask(valgrind::request::is_running) != 0) return 0;  // It takes them for memory that it may read.
  void* probe = mmap(nullptr, guard_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (probe == MAP_FAILED) return SIZE_MAX;  // It will be tried again.
  const bool works = madvise(probe, guard_size, install_guard_region) == 0 &&
                     access(static_cast<const char*>(probe), F_OK) != 0 && errno == EFAULT;
  munmap(probe, guard_size);
  return works ? 1 : 0;
}

bool has_guard_regions() noexcept { return remembered<probe_guard_regions>() == 1; }

void* reuse_retired(std::size_t size) {
  if (!has_retired) return nullptr;
  const auto guard = lock_process();
  auto& stacks = retired_stacks();
  const auto found =
      std::find_if(stacks.begin(), stacks.end(), [size](const retired_stack& each) { return each.size == size; });
  if (found == stacks.end()) return nullptr;
  void* bottom = found->bottom();
  stacks.erase(found);
  return bottom;
}

void* map_fresh(std::size_t size) noexcept {
  void* start = mmap(nullptr, guard_size + size, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (start == MAP_FAILED) return nullptr;
  void* bottom = static_cast<char*>(start) + guard_size;
  if (stacks_in_use > stacks_with_plain_guards && has_guard_regions() &&
      madvise(start, guard_size, install_guard_region) == 0)
    return bottom;
  // A locked mapping cannot have a guard region either, and then this stack counts against the limit on mappings.
  if (stacks_in_use <= remembered<count_separate_stacks>() && mprotect(start, guard_size, PROT_NONE) == 0) {
    madvise(bottom, size, MADV_NOHUGEPAGE);  // Before Linux 6.7 a first touch could cost a huge page.
    return bottom;
  }
  munmap(start, guard_size + size);
  return nullptr;
}

void unmap(void* bottom, std::size_t size) noexcept {
  munmap(static_cast<char*>(bottom) - guard_size, guard_size + size);
}

}  // namespace

std::size_t max_stacks() noexcept { return has_guard_regions() ? most_stacks : remembered<count_separate_stacks>(); }

void* map_stack(std::size_t size) {
  const bool has_room = ++stacks_in_use <= max_stacks();
  void* bottom = has_room ? reuse_retired(size) : nullptr;
  if (has_room && bottom == nullptr) bottom = map_fresh(size);
  if (bottom != nullptr) return bottom;
  --stacks_in_use;
  throw no_stack(has_room ? no_stack::refused : no_stack::too_many);
}

void release_pages(void* bottom, std::size_t size) noexcept {
  const auto page = static_cast<std::size_t>(getpagesize());
  madvise(bottom, size / page * page, MADV_DONTNEED);
}

// Unmapping a stack from among merged ones splits their mapping. So while more stacks are in use than could each have
// a mapping, one that is freed only gives up its pages. Such stacks are unmapped later, in the order of their
// addresses.
void unmap_stack(void* bottom, std::size_t size) noexcept {
  const bool must_stay = --stacks_in_use > remembered<count_separate_stacks>() && has_guard_regions();
  must_stay ? release_pages(bottom, size - sizeof(retired_stack)) : unmap(bottom, size);
  if (!must_stay && !has_retired) return;
  auto guard = lock_process();
  if (must_stay)
    retired_stacks().insert(*::new (static_cast<char*>(bottom) + size - sizeof(retired_stack)) retired_stack(size));
  has_retired = true;
  if (stacks_in_use > remembered<count_separate_stacks>()) return;
  boost::intrusive::set<retired_stack> unwanted = std::move(retired_stacks());
  has_retired = false;
  guard.unlock();
  while (retired_stack* lowest = unwanted.unlink_leftmost_without_rebalance()) unmap(lowest->bottom(), lowest->size);
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
