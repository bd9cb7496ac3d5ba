// Nobody waits for the locks here: a thread that finds one taken uses the heap. So a holder may allocate, lose its
// processor, or be left behind by a fork().
#include "scheduler/job_memory.hpp"

#include <array>
#include <atomic>
#include <cassert>
#include <mutex>
#include <new>
#include <utility>

#include "platform/spin_lock.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

/// Its blocks follow it.
struct slab {
  static constexpr std::size_t capacity = 16'000;

  std::atomic<std::size_t> unfreed{capacity};
};

/// Empty slabs on their way back from the workers to the submitters.
class alignas(64) spare_slabs {
 public:
  slab& take() {
    const std::unique_lock guard(lock_, std::try_to_lock);
    void* memory = guard && count_ > 0 ? kept_[--count_] : ::operator new(sizeof(slab) + slab::capacity);
    return *::new (memory) slab;
  }

  void give(slab& empty) noexcept {
    if (const std::unique_lock guard(lock_, std::try_to_lock); guard && count_ < kept_.size()) {
      kept_[count_++] = &empty;
      return;
    }
    ::operator delete(&empty);
  }

  void clear() noexcept {
    const std::unique_lock guard(lock_, std::try_to_lock);
    while (guard && count_ > 0) ::operator delete(kept_[--count_]);
  }

 private:
  spin_lock lock_;
  std::size_t count_ = 0;
  std::array<void*, 64> kept_{};
};

spare_slabs the_spare_slabs;

/// Frees so many bytes of a slab, and then the slab if they were its last.
void release_bytes(slab& owner, std::size_t length) noexcept {
  sanitizer::release(&owner);
  const std::size_t before = owner.unfreed.fetch_sub(length);
  assert(before >= length);
  if (before != length) return;
  sanitizer::acquire(&owner);
  the_spare_slabs.give(owner);
}

/// Lies before each block.
struct block_header {
  slab* owner;  ///< Null for a block that came straight from the heap.
};

struct alignas(64) open_slab {
  void* take(std::size_t length) {
    assert(length < slab::capacity && length % alignof(block_header) == 0);
    // Its last byte is never handed out, so that the slab lasts for as long as it is open.
    if (used + length >= slab::capacity) close();
    if (current == nullptr) current = &the_spare_slabs.take();
    return reinterpret_cast<char*>(current + 1) + std::exchange(used, used + length);
  }

  void close() noexcept {
    if (current != nullptr) release_bytes(*std::exchange(current, nullptr), slab::capacity - std::exchange(used, 0));
  }

  spin_lock lock;
  slab* current = nullptr;
  std::size_t used = 0;
};

open_slab the_open_slab;

}  // namespace

void* job_memory::allocate(std::size_t size, bool in_line) {
  const std::size_t length = sizeof(block_header) + size;
  std::unique_lock guard(the_open_slab.lock, std::defer_lock);
  if (!in_line || !guard.try_lock()) return ::new (::operator new(length)) block_header{nullptr} + 1;
  void* const start = the_open_slab.take(length);
  return ::new (start) block_header{the_open_slab.current} + 1;
}

void job_memory::deallocate(void* block, std::size_t size) noexcept {
  block_header* const start = static_cast<block_header*>(block) - 1;
  if (start->owner == nullptr) return ::operator delete(start);
  release_bytes(*start->owner, sizeof(block_header) + size);
}

// Whoever holds a lock meanwhile is using some other scheduler, which will trim in its turn.
void job_memory::trim() noexcept {
  if (const std::unique_lock guard(the_open_slab.lock, std::try_to_lock); guard) the_open_slab.close();
  the_spare_slabs.clear();
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
