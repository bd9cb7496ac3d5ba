// The other side of a private deque: how any thread calls its owner out of line, and how a thief seizes it.
//
// Invariant: no reason is lost. Whoever wants the owner sets a reason and then raises the limit; the owner lowers the
// limit and then reads the reasons. The limit is lowered only under the deque's lock, so it stays raised from the start
// of a seizure until the owner has reconciled.
//
// Without a heavy fence the limit is never lowered. Every operation of the owner then ends under the lock, which gives
// a thief the same two possible views of `top`.
#pragma once

#include <spdag/detail/deque.hpp>

#include "platform/barrier.hpp"
#include "platform/sanitizer.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

/// Why a limit was raised. Any other cause is a state that the owner checks each time it lowers the limit.
enum reason : unsigned {
  no_reason = 0,
  thief_asks = 1,    ///< A thief is waiting for an answer.
  sleeper_asks = 2,  ///< A worker has gone to sleep, and wants to be woken by the next push.
};

template <class Entry>
class deque_control {
 public:
  using deque = private_deque<Entry>;

  explicit deque_control(deque& controlled) noexcept : deque_(controlled) {}

  /// Only while nobody uses the deque.
  void use_heavy_fence(bool available) noexcept {
    asymmetric_ = available;
    raise();
  }

  /// From any thread, or a signal handler.
  void raise(unsigned reasons = no_reason) noexcept {
    if (reasons != no_reason) reasons_.fetch_or(reasons);
    deque_.limit.store(deque::raised);
  }

  bool is_pending(reason which) const noexcept { return (reasons_.load() & which) != 0; }

  /// By the owner, with the lock held and after reconcile(). Returns the reasons and forgets them.
  unsigned lower() noexcept {
    if (asymmetric_) deque_.limit.store(stack_limit_);
    return reasons_.load() == no_reason ? no_reason : reasons_.exchange(no_reason);
  }

  std::uintptr_t stack_limit() const noexcept { return stack_limit_; }

  /// By the owner, when it changes stacks. A raised limit stays raised.
  void set_stack_limit(std::uintptr_t limit) noexcept {
    std::uintptr_t lowered = stack_limit_;
    stack_limit_ = limit;
    deque_.limit.compare_exchange_strong(lowered, limit);
  }

  /// With the lock held: whether there may be entries that nobody has promoted.
  bool has_entries() const noexcept { return seized_ == nullptr && deque_.top.load() != nullptr; }

  /// By a thief, with the lock held, if has_entries(). The result and all below it are the thief's to promote.
  Entry* seize() noexcept {
    raise();
    if (asymmetric_) heavy_fence();  // Separates that store of the limit from this load of top, for the owner too.
    Entry* top = deque_.top.load(std::memory_order_acquire);  // Pairs with private_deque::set_top.
    sanitizer::acquire(&deque_.top);
    seized_ = top == deque::busy() ? nullptr : top;
    return seized_;
  }

  /// By a thief that has promoted nothing and still has the lock.
  void give_back() noexcept { seized_ = nullptr; }

  /// By the owner, first thing with the lock held: drops what a thief has seized. At most the newest entry is left.
  void reconcile() noexcept {
    if (SPDAG_LIKELY(seized_ == nullptr)) return;
    if (Entry* top = deque_.newest(); top == seized_) {
      deque_.set_top(nullptr);
    } else {
      top->below = nullptr;
    }
    seized_ = nullptr;
  }

 private:
  deque& deque_;
  atomic<unsigned> reasons_{no_reason};
  bool asymmetric_ = false;
  Entry* seized_ = nullptr;
  std::uintptr_t stack_limit_ = 0;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
