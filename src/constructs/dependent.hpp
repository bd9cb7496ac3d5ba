// A node of a dag that runs while it is still being built. One thread, the builder, adds the edges into each new node,
// and any thread may be ending the nodes at their other ends.
//
// Invariant: an edge is counted by its target if and only if it entered its source's list before that was closed. A
// node's count includes a large bias until the builder has added all its edges, so it reaches zero once, and whoever
// brings it there has seen all that the sources did.
#pragma once

#include <cassert>
#include <cstdint>
#include <spdag/detail/atomic.hpp>

#include "platform/sanitizer.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

class dependent {
 public:
  /// It must last until its source has ended or its target has begun, whichever is later.
  struct edge {
    edge* older;
    dependent* target;
  };

  /// For the builder: has this node wait for `source`, unless that has ended.
  void follow(dependent& source, edge& room) noexcept {
    assert(&source != this);
    edge* newest = source.successors_.load(std::memory_order_acquire);  // Pairs with end.
    if (newest != closed()) {
      if (newest != nullptr && newest->target == this) return;
      room = {newest, this};
      if (source.successors_.compare_exchange_strong(newest, &room)) return void(++edges_);
    }
    assert(newest == closed());
    sanitizer::acquire(&source.successors_);
  }

  /// For the builder, after the last edge. True if the node is ready, and otherwise its last source will say so.
  bool seal() noexcept { return edges_ == 0 || count_down(bias - edges_); }

  /// Passes each successor that is now ready to `on_ready`, from the newest to the oldest.
  template <class OnReady>
  void end(OnReady on_ready) noexcept {
    sanitizer::release(&successors_);
    for (edge* next = successors_.exchange(closed()); next != nullptr;) {
      const edge taken = *next;  // It may lie in the target, which may be gone once it has been counted.
      if (taken.target->count_down(1)) on_ready(*taken.target);
      next = taken.older;
    }
  }

 private:
  static constexpr std::uint32_t bias = UINT32_MAX;

  static edge* closed() noexcept { return reinterpret_cast<edge*>(alignof(edge)); }  // NOLINT(*-no-int-to-ptr)

  /// The last to count needs no read-modify-write, since nobody else is left.
  bool count_down(std::uint32_t by) noexcept {
    sanitizer::release(&waiting_);
    if (waiting_.load() != by && waiting_.fetch_sub(by) != by) return false;
    sanitizer::acquire(&waiting_);
    return true;
  }

  atomic<edge*> successors_{nullptr};
  atomic<std::uint32_t> waiting_{bias};
  std::uint32_t edges_ = 0;  // Only the builder uses it.
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
