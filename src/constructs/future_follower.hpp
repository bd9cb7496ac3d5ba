// A follower is a future<void> that becomes ready when a shared state does. Each `then` of a shared_future has its own.
// The shared state is not its input, so cancelling a follower goes no further, and frees it at once.
//
// Invariant: whoever takes a follower off its leader's list, under the leader's lock, is the one to publish it.
#pragma once

#include <cassert>
#include <spdag/future.hpp>

namespace spdag {
inline namespace v1 {
namespace detail {

class future_follower final : public future_state<void> {
 public:
  explicit future_follower(future_core& leader) noexcept : leader_(&leader) { value.emplace(); }

  /// Joins the leader's list, or becomes ready if the leader is.
  void follow() noexcept {
    std::unique_lock guard(leader_->lock_);
    assert(leader_->is_shared_);
    if (!leader_->published_) {
      if (leader_->listener_) of(leader_->listener_).link_ = &next_;
      link_ = &leader_->listener_;
      next_ = std::exchange(*link_, ptr(this));
      return;
    }
    guard.unlock();
    publish(ptr(this), nullptr);
  }

  /// Moves the followers of a published leader onto a stack, so that the oldest is on top.
  static void push_all(ptr list, ptr& stack) noexcept {
    while (list) {
      ptr rest = std::exchange(of(list).next_, std::move(stack));
      stack = std::exchange(list, std::move(rest));
    }
  }

  /// The stack must not be empty.
  static ptr pop(ptr& stack) noexcept {
    ptr rest = std::move(of(stack).next_);
    return std::exchange(stack, std::move(rest));
  }

 private:
  static future_follower& of(const ptr& erased) noexcept { return static_cast<future_follower&>(*erased.get()); }

  bool claim_for_cancel() noexcept override {
    const std::lock_guard guard(leader_->lock_);
    if (leader_->published_) return false;
    if (next_) of(next_).link_ = link_;
    *link_ = std::move(next_);  // The canceller has a reference too.
    return true;
  }

  const ptr leader_;
  ptr next_;             // The one that came before it.
  ptr* link_ = nullptr;  // What points to it in the list.
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
