// The shipped deque and its control, called in the order in which promotion.cpp and search.cpp call them.
#pragma once

#include <algorithm>
#include <array>
#include <mutex>
#include <utility>

#include "platform/spin_lock.hpp"
#include "scheduler/deque_control.hpp"

namespace model {

struct entry {
  plain<entry*> below;
  plain<unsigned> payload;
  bool is_loose = false;  ///< Whoever runs a loose entry frees it. Any other is a branch, in its owner's frame.
};

class seat {
 public:
  explicit seat(bool has_heavy_fence) noexcept {
    control.use_heavy_fence(has_heavy_fence);
    control.lower();
  }

  std::unique_lock<spdag::detail::spin_lock> lock_own() noexcept {
    std::unique_lock guard(lock);
    control.reconcile();
    return guard;
  }

  /// By the owner, with the lock held.
  void promote_own(bool only_half) noexcept {
    if (entry* oldest = promote(deque.newest(), only_half)) {
      oldest->below = nullptr;
    } else {
      deque.set_top(nullptr);
    }
  }

  /// Asks the owner for work, and seizes its deque if no answer comes. True if that promoted anything.
  bool ask() noexcept {
    std::unique_lock guard(lock);
    if (!control.has_entries()) return false;
    control.raise(spdag::detail::thief_asks);
    guard.unlock();
    pause();
    guard.lock();
    return control.is_pending(spdag::detail::thief_asks) && seize();
  }

  /// With the lock held.
  bool seize() noexcept {
    entry* top = control.has_entries() ? control.seize() : nullptr;
    if (top != nullptr) promote(top, false);
    return top != nullptr;
  }

  /// Takes the oldest public entry that `wanted` accepts, with the lock held.
  template <class Predicate>
  entry* take(Predicate wanted) noexcept {
    entry** end = public_.data() + public_size_;
    entry** found = std::find_if(public_.data(), end, wanted);
    if (found == end) return nullptr;
    std::rotate(found, found + 1, end);
    return public_[--public_size_];
  }

  template <class Predicate>
  bool offers(Predicate wanted) const noexcept {
    return std::any_of(public_.data(), public_.data() + public_size_, wanted);
  }

  std::size_t public_size() const noexcept { return public_size_; }

  spdag::detail::spin_lock lock;
  spdag::detail::private_deque<entry> deque;
  spdag::detail::deque_control<entry> control{deque};

 private:
  static constexpr std::size_t capacity = 8;

  /// Returns the oldest entry that stays private.
  entry* promote(entry* highest, bool only_half) noexcept {
    std::array<entry*, capacity> chain{};
    std::size_t length = 0;
    for (entry* each = highest; each != nullptr; each = each->below) {
      require(public_size_ + length < capacity, "the deque holds no more than was pushed");
      chain[length++] = each;
    }
    for (const std::size_t kept = only_half ? length / 2 : 0; length > kept;) {
      entry* oldest = chain[--length];
      if (oldest->is_loose) oldest->below = nullptr;
      public_[public_size_++] = oldest;
    }
    return length == 0 ? nullptr : chain[length - 1];
  }

  std::array<entry*, capacity> public_{};
  std::size_t public_size_ = 0;
};

}  // namespace model
