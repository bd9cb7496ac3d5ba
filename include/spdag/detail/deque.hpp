// The owner's end of a private deque: a list through the tasks themselves, from the newest down.
//
// Invariant: the owner stores `top`, then loads `limit`, and if that is raised it does nothing more to the deque until
// it has taken the deque's lock. So a thief that raises the limit and then issues a heavy fence reads `top` as it was
// just before or just after one operation. The thief's side is src/scheduler/work_queue.hpp.
#pragma once

#include <cstdint>
#include <spdag/detail/atomic.hpp>

namespace spdag {
inline namespace v1 {
namespace detail {

template <class Entry>
struct private_deque {
  static constexpr std::uintptr_t raised = UINTPTR_MAX;

  /// The value of `top` while the owner reads an entry that a thief would free.
  static Entry* busy() noexcept { return reinterpret_cast<Entry*>(alignof(Entry)); }  // NOLINT(*-no-int-to-ptr)

  /// The caller goes on to check the limit.
  SPDAG_INLINE void push(Entry& entry) noexcept {
    entry.below = newest();
    set_top(&entry);
  }

  /// Pops an entry that the caller keeps alive. False, with nothing changed, if that needs the lock.
  SPDAG_INLINE bool try_pop(Entry& entry) noexcept {
    if (SPDAG_UNLIKELY(newest() != &entry)) return false;
    set_top(entry.below);
    if (SPDAG_LIKELY(!is_raised())) return true;
    set_top(&entry);
    return false;
  }

  /// The same for newest(), when a thief that had seized it would have freed it.
  SPDAG_INLINE bool try_pop_loose(Entry* entry) noexcept {
    set_top(busy());
    const bool calm = !is_raised();
    set_top(SPDAG_LIKELY(calm) ? static_cast<Entry*>(entry->below) : entry);
    return calm;
  }

  /// Calls `change`, which alters the newest entry, as if that were popped and pushed again. False, with nothing
  /// changed, if `entry` is not the newest or that needs the lock. The deque never looks empty meanwhile, so no sleeper
  /// can miss the entry, and the limit need not be checked again.
  template <class Change>
  SPDAG_INLINE bool try_change(Entry& entry, Change change) noexcept {
    if (SPDAG_UNLIKELY(newest() != &entry)) return false;
    set_top(busy());
    const bool calm = !is_raised();
    if (SPDAG_LIKELY(calm)) change();
    set_top(&entry);
    return calm;
  }

  SPDAG_INLINE Entry* newest() const noexcept {
    return top.load(std::memory_order_relaxed);  // Needs no pair: only the owner stores it.
  }

  SPDAG_INLINE void set_top(Entry* entry) noexcept {
    top.store(entry, std::memory_order_release);  // Pairs with the load in work_queue::seize.
    light_fence();                                // Separates that store from the next load of the limit.
  }

  SPDAG_INLINE bool is_raised() const noexcept {
    return limit.load(std::memory_order_relaxed) == raised;  // Ordered by the asymmetric fence.
  }

  atomic<Entry*> top{nullptr};
  /// The lowest stack address at which a construct may start, or `raised` to call the owner out of line.
  atomic<std::uintptr_t> limit{raised};
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
