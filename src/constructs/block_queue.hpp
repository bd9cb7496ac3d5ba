// One participant's queue in a task pool: the asymmetric block queue of Pirkelbauer and others (Blaze-Tasks, section
// 4.3), with a private part added so that the owner can work in either order with no atomic operation.
//
// Invariant: head <= split <= tail, counting slots from the start of the first block ever. Slots in [head, split) are
// public: any participant claims the oldest by advancing head, and only then reads them. Slots in [split, tail) are the
// owner's. Head and split only grow, so a public slot is never written again. Split moves under the lock: the owner
// publishes on request, or a thief seizes, exactly as on a worker's deque. The floor is this queue's limit.
//
// An owner that works oldest first takes any public tasks before its private ones. When there are none it *opens the
// front*: from then on `front` stands for both head and split, which are equal and lag behind it, and the owner
// advances it with plain stores until it meets the tail or the end of its block. Nothing is reserved by that. Whoever
// publishes first *closes* the front, under the lock, by bringing head and split up to it.
//
// Finding and claiming public tasks is lock-free: a claim fails only because another has succeeded. A thief does not
// wait for the lock to look at the private tasks or to seize them either. Only has_tasks() waits for it.
//
// Only the owner allocates and frees. A block below the head is stamped with the pool's epoch, and freed once no thief
// has been reading since before that. So a thief that stalls keeps blocks from being freed, but holds nobody up.
#pragma once

#include <algorithm>
#include <cassert>
#include <memory>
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
  struct block;

 public:
  /// Consecutive tasks that have left a queue but still lie in its blocks. It destroys those that are not taken.
  class batch {
   public:
    batch(const block_queue& source, const block* holder, std::uint64_t first, std::uint64_t last) noexcept
        : source_(source), holder_(holder), first_(first), last_(last) {}
    batch(const batch&) = delete;
    batch& operator=(const batch&) = delete;
    ~batch() {
      while (void* left = take()) source_.slots_.destroy(left);
    }

    /// The oldest, which the caller must destroy, or null.
    void* take() noexcept { return is_empty() ? nullptr : take_adjacent(1).first; }

    /// Likewise up to `most` of the oldest, which lie side by side. Gives the first and their number, which is not 0.
    std::pair<void*, std::size_t> take_adjacent(std::uint64_t most) noexcept {
      assert(most > 0 && !is_empty());
      void* const oldest = source_.locate(holder_, first_);
      const std::uint64_t count = std::min({most, last_ - first_, holder_->base + source_.block_length_ - first_});
      first_ += count;
      return {oldest, count};
    }

    bool is_empty() const noexcept { return first_ >= last_; }

   private:
    const block_queue& source_;
    const block* holder_;
    std::uint64_t first_, last_;
  };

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
    close_front();
    for (batch rest(*this, head_block_.load(), head_.load(), index_of(own_tail())); void* left = rest.take();) {
      slots_.destroy(left);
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

  /// After take_front has failed: closes the front. If a thief has closed it, and saw it while it was one slot further
  /// on, then the task in that slot is the owner's after all, and is returned or else destroyed.
  void* leave_front(bool wanted) noexcept {
    const std::uintptr_t oldest = front.load();
    if (oldest == 0) return nullptr;
    {
      const std::lock_guard guard(lock_);
      close_front();
      front.store(0, std::memory_order_relaxed);  // Needs no pair: others rely on it only under the lock.
      if (closed_at_ == oldest) return nullptr;
      assert(closed_at_ == oldest + slots_.size);
    }
    if (wanted) return reinterpret_cast<void*>(oldest);
    slots_.destroy(reinterpret_cast<void*>(oldest));
    return nullptr;
  }

  /// Takes the oldest task, public or private, or returns null. It opens the front if the next can be taken there.
  void* take_oldest() noexcept {
    assert(front.load() == 0);
    if (void* found = claim_one()) return found;
    const std::lock_guard guard(lock_);
    if (void* found = claim_one()) return found;  // A thief may have published more before the lock was taken.
    const std::uint64_t index = split_.load();
    if (index == index_of(own_tail())) return nullptr;
    assert(!newest_first);
    skip_to(index + 1);
    const block* holder = head_block_.load();
    void* found = locate(holder, index);
    if (!is_raised()) open_front(*holder, index + 1);
    return found;
  }

  /// Claims the oldest public task, or returns null.
  void* claim_one() noexcept { return claim(UINT32_MAX, 1).take(); }

  /// With this queue empty, moves the tasks of `stolen` to it, and calls `moved(from, to, count)` for each stretch. The
  /// oldest goes to the first free slot, where no thief can take it, and is returned. Null if there are none. If this
  /// throws, each task has been queued or destroyed, or is still in `stolen`. A raised floor is left for the caller to
  /// serve.
  template <class Moved>
  void* adopt(batch& stolen, Moved moved) {
    const auto destroy = [this](void* task) { slots_.destroy(task); };
    std::unique_ptr<void, decltype(destroy)> oldest(stolen.take(), destroy);
    if (oldest == nullptr) return nullptr;
    const auto move_in = [&](void* from, std::size_t count) {
      auto* const to = reinterpret_cast<char*>(own_tail());
      slots_.relocate(from, to, count);
      moved(static_cast<char*>(from), to, count);
      return to;
    };
    for (;;) {
      if (own_tail() == end) extend();
      if (stolen.is_empty()) return move_in(oldest.release(), 1);
      const auto [from, count] = stolen.take_adjacent((end - own_tail()) / slots_.size);
      move_in(from, count);
      sanitizer::release(&tail);
      // A thief that seizes meanwhile may miss some of these, which is harmless since the tail only rises.
      move_tail(own_tail() + count * slots_.size, own_tail());
    }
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
    close_front();
    const std::uint64_t head = head_.load(), quarter = (index_of(own_tail()) - head + 3) / 4;
    if (head + quarter > split_.load()) {
      split_.store(head + quarter);
      limit.raise();
    }
    return quarter;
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

  /// Claims up to `most` of the oldest public tasks, giving up after `attempts` lost races. A thief must be reading, in
  /// the sense of reclaim(), until the batch has been destroyed.
  batch claim(unsigned attempts, std::uint64_t most) noexcept {
    const block* holder = head_block_.load();
    for (std::uint64_t first = head_.load(); attempts > 0; --attempts) {
      const std::uint64_t last = std::min(first + most, split_.load());
      if (first >= last) break;
      if (head_.compare_exchange_strong(first, last)) {
        sanitizer::acquire(&tail);
        return {*this, holder, first, last};
      }
    }
    return {*this, holder, 0, 0};
  }

  /// How many tasks a thief should claim. Depth first, the oldest task alone is likely to hold much of the work.
  /// Breadth first it is not, so a thief takes all that were published, up to a number that it can move in some
  /// microseconds.
  std::uint64_t steal_size() const noexcept { return newest_first ? 1 : blocks_per_steal * block_length_; }

  std::uint64_t public_size() const noexcept {
    const std::uint64_t head = head_.load();
    return std::max(split_.load(), head) - head;  // The head is ahead in the middle of skip_to.
  }

  /// A hint that takes no lock and writes nothing. It can be wrong, either way, only while the queue is being changed.
  bool seems_to_have_tasks() const noexcept { return public_size() > 0 || private_size(tail.load()) > 0; }

  /// Misses no task: it sees each one that was added before the owner last held the lock, or before a heavy fence.
  bool has_tasks() noexcept {
    if (public_size() > 0) return true;
    const std::lock_guard guard(lock_);
    return seems_to_have_tasks();
  }

  bool is_raised() const noexcept { return floor.load() == raised; }

  /// By a thief: has some of the private tasks published, unless some are public already. True if that took a seizure.
  bool request() noexcept {
    if (public_size() > 0 || limit.is_pending(attention::thief_asks) || private_size(tail.load()) <= 0) return false;
    return limit.ask_or_seize([this] { return public_size() > 0; }, [this] { return seize(); });
  }

  alignas(64) attention limit{floor};

 private:
  static constexpr std::uint64_t blocks_per_steal = 4;

  struct block {
    block(std::uint64_t first_index, block* before) noexcept : base(first_index), previous(before) {}

    const std::uint64_t base;
    block* const previous;  // Good while a private task lies below this block.
    atomic<block*> next{nullptr};
    std::uint64_t retired_at = 0;
  };

  /// Publishes half of a silent owner's private tasks. False if there were none, or if the lock is held: its holder may
  /// have lost its processor, and the thief can look elsewhere and ask again.
  bool seize() noexcept {
    const std::unique_lock guard(lock_, std::try_to_lock);
    if (!guard.owns_lock()) return false;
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

  /// Where slot 0 would be if all the slots lay as those of `holder` do. With that one word, an address in the block
  /// gives its index, so a thief can count tasks without touching a block that may be freed.
  std::uintptr_t origin_of(const block& holder) const noexcept {
    return reinterpret_cast<std::uintptr_t>(slot(holder, holder.base)) - holder.base * slots_.size;
  }

  /// The division is signed, since a pop in flight may have put `address` one slot below slot 0.
  std::uint64_t index_from(const atomic<std::uintptr_t>& origin, std::uintptr_t address) const noexcept {
    // Needs no pair: an origin is stored under the lock, and whoever reads it without the lock gets only a hint.
    const auto offset = static_cast<std::int64_t>(address - origin.load(std::memory_order_relaxed));
    return static_cast<std::uint64_t>(offset / static_cast<std::int64_t>(slots_.size));
  }

  std::uint64_t index_of(std::uintptr_t address) const noexcept { return index_from(tail_origin_, address); }
  std::uint64_t front_index(std::uintptr_t address) const noexcept { return index_from(front_origin_, address); }

  /// Without the lock, this may mix words from before and after a change, and then means nothing.
  std::int64_t private_size(std::uintptr_t address) const noexcept {
    const std::uint64_t oldest = front_end.load() != 0 ? front_index(front.load()) : split_.load();
    return static_cast<std::int64_t>(index_of(address) - oldest);
  }

  // The rest need the lock.

  bool publish_half(std::uintptr_t address) noexcept {
    close_front();
    const std::int64_t size = private_size(address);
    if (size <= 0) return false;
    // An owner that works oldest first is slow while any task is public, so it offers no more than one thief will take.
    const std::uint64_t half = static_cast<std::uint64_t>(size + 1) / 2;
    split_.fetch_add(newest_first ? half : std::min(half, steal_size()));
    return true;
  }

  /// Drops the private tasks below `index`, which the owner has taken. The head goes first, so that none seems public.
  void skip_to(std::uint64_t index) noexcept {
    assert(head_.load() == split_.load() && index >= split_.load());
    head_.store(index);
    split_.store(index);
  }

  void open_front(const block& holder, std::uint64_t index) noexcept {
    // These need no pair: others read them under the lock, or else for a hint.
    front_origin_.store(origin_of(holder), std::memory_order_relaxed);
    front.store(reinterpret_cast<std::uintptr_t>(slot(holder, index)), std::memory_order_relaxed);
    front_end.store(reinterpret_cast<std::uintptr_t>(slot(holder, holder.base + block_length_)),
                    std::memory_order_relaxed);
  }

  /// By the owner, or by a thief that has frozen the queue.
  void close_front() noexcept {
    if (front_end.load() == 0) return;
    closed_at_ = front.load();
    skip_to(front_index(closed_at_));
    front_end.store(0, std::memory_order_relaxed);  // Needs no pair: the owner's floor is raised until it has locked.
  }

  void enter_block(block* holder, std::uint64_t index) noexcept {
    tail_block_ = holder;
    tail_origin_.store(origin_of(*holder), std::memory_order_relaxed);  // Needs no pair: see index_from.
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
  atomic<std::uintptr_t> tail_origin_{0};   // See origin_of.
  atomic<std::uintptr_t> front_origin_{0};  // Good while the front is open.
  std::uintptr_t closed_at_ = 0;            // The front, as it was seen by whoever last closed it.
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
