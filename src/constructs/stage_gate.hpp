// Lets the items of a pipeline into a stage one at a time. An item that cannot enter is left at the gate, with no
// stack, and is handed the gate by the one that leaves before it.
//
// Invariant: at most one item has the gate, and no item waits while it could have it. An ordered gate is reserved for
// the item whose number is the count of those that have left, so that item needs no lock to enter. The count changes,
// and items begin to wait, only under the lock. So either an item sees its turn, or its predecessor sees it waiting.
#pragma once

#include <boost/intrusive/set.hpp>
#include <cassert>
#include <cstdint>
#include <mutex>
#include <spdag/detail/atomic.hpp>
#include <utility>

#include "platform/spin_lock.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

struct ticket : boost::intrusive::set_base_hook<> {
  friend bool operator<(const ticket& one, const ticket& other) noexcept { return one.number < other.number; }

  std::uint64_t number = 0;  ///< The item's place in the order of the source, from 0.
};

/// All the calls on one gate pass the same `is_ordered`.
class stage_gate {
 public:
  ~stage_gate() { assert(!is_taken_ && waiting_.empty()); }

  /// False if the item has to wait. It then belongs to the gate, and the caller must not touch it.
  bool enter(ticket& arriving, bool is_ordered) noexcept {
    if (is_ordered && SPDAG_LIKELY(is_turn_of(arriving))) return true;
    const std::lock_guard guard(lock_);
    if (is_ordered ? is_turn_of(arriving) : !std::exchange(is_taken_, true)) return true;
    add_waiter(arriving);
    return false;
  }

  /// Returns the item that has the gate now, if any. The oldest goes first, since an ordered stage may be waiting for
  /// it.
  ticket* leave(const ticket& leaving, bool is_ordered) noexcept {
    const std::lock_guard guard(lock_);
    assert(is_ordered ? is_turn_of(leaving) : is_taken_);
    if (is_ordered) {
      sanitizer::release(&left_);
      left_.store(leaving.number + 1, std::memory_order_release);  // Pairs with is_turn_of.
    }
    if (SPDAG_UNLIKELY(!waiting_.empty())) return take_waiter(is_ordered);
    is_taken_ = false;
    return nullptr;
  }

 private:
  bool is_turn_of(const ticket& candidate) noexcept {
    if (left_.load(std::memory_order_acquire) != candidate.number) return false;  // Pairs with leave.
    sanitizer::acquire(&left_);
    return true;
  }

  __attribute__((noinline)) void add_waiter(ticket& arriving) noexcept { waiting_.insert(arriving); }

  __attribute__((noinline)) ticket* take_waiter(bool is_ordered) noexcept {
    ticket& oldest = *waiting_.begin();
    if (is_ordered && !is_turn_of(oldest)) return nullptr;
    waiting_.erase(waiting_.begin());
    return &oldest;
  }

  atomic<std::uint64_t> left_{0};  // Only an ordered gate uses this,
  bool is_taken_ = false;          // and only an unordered one this.
  spin_lock lock_;
  boost::intrusive::multiset<ticket> waiting_;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
