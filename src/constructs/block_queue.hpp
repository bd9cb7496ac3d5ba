// One participant's queue in a task pool: the asymmetric block queue of Pirkelbauer and others (Blaze-Tasks, section
// 4.3), with a private end added so that the owner can work depth first with no atomic operation.
//
// Invariant: head <= split <= tail, counting slots from the start of the first block ever. Slots in [head, split) are
// public: any participant claims the oldest by advancing head, and only then reads it. Slots in [split, tail) are the
// owner's. Head and split only grow, so a public slot is never written again. Split moves under the lock: the owner
// publishes on request, or a thief seizes, exactly as on a worker's deque. The floor is this queue's limit.
//
// Only the owner allocates and frees. A block below the head is stamped with the pool's epoch, and freed once no thief
// has been reading since before that.
#pragma once

#include <algorithm>
#include <mutex>
#include <new>
#include <spdag/detail/pool_queue.hpp>
#include <spdag/detail/thread_env.hpp>
#include <utility>

#include "platform/spin_lock.hpp"
#include "scheduler/attention.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

class block_queue : public queue_end {
 public:
  /// Throws std::bad_alloc.
  block_queue(const slot_type& slots, std::size_t block_length, bool has_heavy_fence, unsigned workers)
      : slots_(slots), block_length_(block_length), oldest_(make_block(0, nullptr)) {
    limit.reset(has_heavy_fence, workers);
    head_block_.store(oldest_);
    enter_block(oldest_, 0);
  }

  block_queue(const block_queue&) = delete;
  block_queue& operator=(const block_queue&) = delete;

  ~block_queue() {
    const block* holder = head_block_.load();
    for (std::uint64_t index = head_.load(), stop = index_of(own_tail()); index < stop; ++index) {
      slots_.destroy(locate(holder, index));
    }
    while (oldest_ != nullptr) free_block(std::exchange(oldest_, oldest_->next.load()));
  }

  // The owner's operations.

  /// Moves the tail on from a full block. Throws std::bad_alloc.
  void extend() {
    if (tail_block_->next.load() == nullptr) {
      tail_block_->next.store(make_block(tail_block_->base + block_length_, tail_block_));
    }
    const std::lock_guard guard(lock_);
    block* next = tail_block_->next.load();
    enter_block(next, next->base);
    limit.raise();  // The floor is in the old block.
  }

  /// After a move_tail down has failed: takes the newest private task, or returns null with the tail restored.
  void* pop_private(bool wanted) noexcept {
    const std::lock_guard guard(lock_);
    const std::uintptr_t restored = own_tail() + slots_.size;
    const std::uint64_t count = index_of(restored);
    if (!wanted || count == split_.load()) {
      tail.store(restored);
      return nullptr;
    }
    if (count == tail_block_->base) {
      // The block being left stays as the spare, so that a search at this boundary does not allocate each time.
      if (block* spare = tail_block_->next.exchange(nullptr)) free_block(spare);
      enter_block(tail_block_->previous, count - 1);
      limit.raise();
    }
    return slot(*tail_block_, count - 1);
  }

  /// Lowers the floor, publishes half of the private tasks if a thief is asking, and returns the reasons.
  unsigned serve() noexcept {
    const std::lock_guard guard(lock_);
    const auto set_floor = [this] {
      const std::uint64_t lowest = std::max<std::uint64_t>(split_.load(), tail_block_->base);
      limit.exchange_threshold(reinterpret_cast<std::uintptr_t>(slot(*tail_block_, lowest)));
    };
    set_floor();
    const unsigned reasons = limit.lower();
    // An eager owner only keeps something on offer, since it would lose the order of whatever it took back.
    const bool shares =
        (reasons & attention::thief_asks) != 0 || ((reasons & attention::stays_eager) != 0 && public_size() == 0);
    if (shares && publish_half(own_tail())) set_floor();
    return reasons;
  }

  /// Makes a quarter of all the tasks public, if fewer are, and returns that number.
  std::uint64_t publish_quarter() noexcept {
    const std::lock_guard guard(lock_);
    const std::uint64_t head = head_.load(), quarter = (index_of(own_tail()) - head + 3) / 4;
    if (head + quarter > split_.load()) {
      split_.store(head + quarter);
      limit.raise();
    }
    return quarter;
  }

  void publish_all() noexcept {
    const std::lock_guard guard(lock_);
    split_.store(index_of(own_tail()));
    limit.raise();
  }

  /// Whether the head has left a block, so that reclaim() has something to do.
  bool has_spent_block() const noexcept {
    const block* first = head_block_.load();
    return first != tail_block_ && head_.load() >= first->base + block_length_;
  }

  /// Retires the blocks that the head has left. `oldest_reader()` is the least epoch at which a thief now reading
  /// began.
  template <class OldestReader>
  void reclaim(atomic<std::uint64_t>& epoch, OldestReader oldest_reader) noexcept {
    while (has_spent_block()) {
      block* spent = head_block_.load();
      head_block_.store(spent->next.load());
      spent->retired_at = epoch.fetch_add(1);
    }
    const std::uint64_t horizon = oldest_reader();
    while (oldest_ != head_block_.load() && oldest_->retired_at < horizon) {
      free_block(std::exchange(oldest_, oldest_->next.load()));
    }
  }

  // Any participant's operations.

  /// Claims the oldest public task, giving up after `attempts` lost races. A thief must be reading, in the sense of
  /// reclaim(), until it has moved the task out.
  void* claim(unsigned attempts) noexcept {
    const block* holder = head_block_.load();
    for (std::uint64_t index = head_.load(); attempts > 0 && index < split_.load(); --attempts) {
      if (head_.compare_exchange_strong(index, index + 1)) {
        sanitizer::acquire(&tail);
        return locate(holder, index);
      }
    }
    return nullptr;
  }

  std::uint64_t public_size() const noexcept {
    const std::uint64_t head = head_.load();
    return split_.load() - head;
  }

  bool has_private_tasks() noexcept {
    const std::lock_guard guard(lock_);
    return private_size(tail.load()) > 0;
  }

  /// Tasks go from private to public, so this order of looking misses none.
  bool has_tasks() noexcept { return has_private_tasks() || public_size() > 0; }

  bool is_raised() const noexcept { return floor.load() == raised; }

  /// By a thief: has some of the private tasks published, unless some are public already. True if that took a seizure.
  bool request() noexcept {
    if (public_size() > 0 || limit.is_pending(attention::thief_asks) || !has_private_tasks()) return false;
    return limit.ask_or_seize([this] { return public_size() > 0; }, [this] { return seize(); });
  }

  alignas(64) attention limit{floor};

 private:
  struct block {
    block(std::uint64_t first_index, block* before) noexcept : base(first_index), previous(before) {}

    const std::uint64_t base;
    block* const previous;  // Good while a private task lies below this block.
    atomic<block*> next{nullptr};
    std::uint64_t retired_at = 0;
  };

  /// Publishes half of a silent owner's private tasks. False if there were none.
  bool seize() noexcept {
    const std::lock_guard guard(lock_);
    limit.freeze();
    return publish_half(tail.load(std::memory_order_acquire));  // Pairs with queue_end::move_tail.
  }

  std::size_t alignment() const noexcept { return std::max(slots_.alignment, alignof(std::max_align_t)); }
  std::size_t header_size() const noexcept { return (sizeof(block) + alignment() - 1) & ~(alignment() - 1); }

  block* make_block(std::uint64_t base, block* previous) const {
    void* memory = thread_env::allocate(header_size() + block_length_ * slots_.size, alignment());
    if (memory == nullptr) throw std::bad_alloc();
    return ::new (memory) block(base, previous);
  }

  void free_block(block* spent) const noexcept {
    spent->~block();
    thread_env::deallocate(spent, alignment());
  }

  void* slot(const block& holder, std::uint64_t index) const noexcept {
    return reinterpret_cast<char*>(const_cast<block*>(&holder)) + header_size() + (index - holder.base) * slots_.size;
  }

  /// Walks `holder` forward to the block of `index`.
  void* locate(const block*& holder, std::uint64_t index) const noexcept {
    while (index >= holder->base + block_length_) holder = holder->next.load();
    return slot(*holder, index);
  }

  /// A pop in flight may have put `address` one slot below its block.
  std::uint64_t index_of(std::uintptr_t address) const noexcept {
    return tail_block_->base + block_length_ - (end - address) / slots_.size;
  }

  std::int64_t private_size(std::uintptr_t address) const noexcept {
    return static_cast<std::int64_t>(index_of(address) - split_.load());
  }

  bool publish_half(std::uintptr_t address) noexcept {
    const std::int64_t size = private_size(address);
    if (size > 0) split_.fetch_add(static_cast<std::uint64_t>(size + 1) / 2);
    return size > 0;
  }

  void enter_block(block* holder, std::uint64_t index) noexcept {
    tail_block_ = holder;
    end = reinterpret_cast<std::uintptr_t>(slot(*holder, holder->base + block_length_));
    tail.store(reinterpret_cast<std::uintptr_t>(slot(*holder, index)));
  }

  const slot_type& slots_;
  const std::size_t block_length_;
  block* oldest_;  // The blocks from here up to the head's are retired.
  block* tail_block_ = nullptr;

  alignas(64) spin_lock lock_;
  atomic<std::uint64_t> head_{0};
  atomic<std::uint64_t> split_{0};
  atomic<block*> head_block_{nullptr};
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
