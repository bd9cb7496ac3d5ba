// A list that any thread or signal handler may add to without a lock, and that one thread empties.
//
// Invariant: an adder's last access to the list and to its node is the exchange that links the two, so the reader may
// destroy both at once. Nodes leave only all together, so one that is added again cannot confuse an adder.
#pragma once

#include <spdag/detail/atomic.hpp>
#include <utility>

#include "platform/sanitizer.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

/// A Node has a `Node* next_arrival`.
template <class Node>
class arrival_list {
 public:
  bool is_empty() const noexcept { return newest_.load() == nullptr; }

  void add(Node& added) noexcept {
    Node* seen = newest_.load();
    do {
      added.next_arrival = seen;
      sanitizer::release(this);
    } while (!newest_.compare_exchange_strong(seen, &added));
  }

  /// Takes every node, and visits them in the order in which they came.
  template <class Visit>
  void drain(Visit visit) noexcept {
    if (is_empty()) return;
    Node *newest = newest_.exchange(nullptr), *oldest = nullptr;
    sanitizer::acquire(this);
    while (newest != nullptr) {
      Node* const older = newest->next_arrival;
      newest->next_arrival = oldest;
      oldest = std::exchange(newest, older);
    }
    while (oldest != nullptr) visit(*std::exchange(oldest, static_cast<Node*>(oldest->next_arrival)));
  }

 private:
  atomic<Node*> newest_{nullptr};
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
