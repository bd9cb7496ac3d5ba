// A scheduler's workers. Each has a numbered *slot*. The first `workers` slots are the *residents*: one for a caller,
// and one for each thread that the scheduler starts with. Further callers and threads take the lowest vacant slot.
//
// Invariant: a slot's bit is set while a thread has it. Slots come in blocks that are reused and never freed, so any
// thread or signal handler may walk the bits without a lock. A walk costs one load for 64 vacant slots, so a burst of
// callers leaves little behind. Slot 0 is taken and left at each outermost call, so its bit stays set, where thieves
// read it, and a flag elsewhere says whether a caller has it.
#pragma once

#include <vector>

#include "scheduler/worker.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

struct worker_block {
  static constexpr std::size_t size = 64;

  /// The slots from `first` on.
  static std::uint64_t slots_from(std::size_t first) noexcept { return first < size ? ~std::uint64_t{0} << first : 0; }

  /// Visits the workers that are present in `slots`.
  template <class Visit>
  void for_each(Visit& visit, std::uint64_t slots) const {
    for (std::uint64_t bits = occupied & ~hidden & slots; bits != 0; bits &= bits - 1) {
      if (worker* each = workers[static_cast<std::size_t>(__builtin_ctzll(bits))]) visit(*each);
    }
  }

  std::uint64_t awake() const noexcept { return occupied & ~hidden & ~asleep; }

  std::atomic<std::uint64_t> occupied{0};
  std::atomic<std::uint64_t> hidden{0};  ///< Threads that keep their slots while they are not needed.
  std::atomic<worker_block*> next{nullptr};
  std::array<std::atomic<worker*>, size> workers{};  ///< Each is made when its slot is first taken.
  std::atomic<bool> is_in_use{true};
  worker_block* next_in_process = nullptr;
  alignas(cache_line) std::atomic<std::uint64_t> asleep{0};  ///< A hint for thieves.
  alignas(cache_line) std::atomic<bool> first_is_taken{false};
};

class worker_table {
 public:
  explicit worker_table(scheduler_state& its_scheduler) noexcept : scheduler_(its_scheduler) {}
  worker_table(const worker_table&) = delete;
  worker_table& operator=(const worker_table&) = delete;
  ~worker_table();

  /// Called once, first. It leaves the caller's slot vacant. Throws std::bad_alloc.
  void add_residents();
  const std::vector<worker*>& residents() const noexcept { return residents_; }

  /// Throws std::bad_alloc.
  worker& occupy() {
    worker& callers = *residents_.front();
    if (SPDAG_UNLIKELY(callers.block.first_is_taken.exchange(true))) return occupy_any();
    sanitizer::acquire(&callers);
    return callers;
  }

  void vacate(worker& leaving) const noexcept {
    assert(leaving.queue.public_size() == 0 && (leaving.block.occupied & bit_of(leaving)) != 0);
    if (SPDAG_UNLIKELY(leaving.slot() != 0)) drop_caches(leaving);
    sanitizer::release(&leaving);
    if (SPDAG_UNLIKELY(leaving.slot() != 0)) return void(leaving.block.occupied &= ~bit_of(leaving));
    leaving.block.first_is_taken.store(false, std::memory_order_release);  // Pairs with occupy.
  }

  /// A hidden worker is passed over by thieves, sleepers and cancellations, so it must have no fiber and no task.
  static void set_hidden(worker& self, bool is_hidden) noexcept {
    assert(self.queue.public_size() == 0 && ((self.block.hidden & bit_of(self)) != 0) != is_hidden);
    is_hidden ? self.block.hidden |= bit_of(self) : self.block.hidden &= ~bit_of(self);
  }

  static void set_asleep(worker& self, bool is_asleep) noexcept {
    is_asleep ? self.block.asleep |= bit_of(self) : self.block.asleep &= ~bit_of(self);
  }

  /// These three are hints. The last chooses evenly, by `random`, and may give null.
  bool is_awake(std::size_t slot) const noexcept;
  unsigned count_awake() const noexcept;
  worker* pick_awake(std::uint32_t random) const noexcept;

  /// Visits the workers that are present, from slot `first` up to `last`. It may miss one that comes or goes meanwhile.
  template <class Visit>
  void for_each(Visit visit, std::size_t first = 0, std::size_t last = SIZE_MAX) const {
    for (const worker_block* block = first_; block != nullptr; block = block->next) {
      if (first < worker_block::size)
        block->for_each(visit, worker_block::slots_from(first) & ~worker_block::slots_from(last));
      last -= std::min(last, worker_block::size);
      first -= std::min(first, worker_block::size);
    }
  }

  /// Adds the counts of all that have ever been present.
  void add_counts(statistics& total) const noexcept;

  /// One of the lowest 63 bits. Workers in the same position of different blocks share it, as do a block's last two.
  static std::uint64_t group_of(std::size_t slot) noexcept {
    return std::uint64_t{1} << std::min<std::size_t>(slot % worker_block::size, 62);
  }

  /// Raises the limits of those groups' workers, in every scheduler. Safe in a signal handler.
  static void raise_in_process(std::uint64_t groups) noexcept;

 private:
  static std::uint64_t bit_of(const worker& each) noexcept {
    return std::uint64_t{1} << each.slot() % worker_block::size;
  }
  worker& occupy_any();
  void drop_caches(worker& leaving) const noexcept;
  worker& prepare(worker_block& block, std::size_t slot);

  scheduler_state& scheduler_;
  std::atomic<worker_block*> first_{nullptr};
  std::vector<worker*> residents_;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
