// How an idle worker is given one thing to do, so that it need not search and the giver knows that it will be done.
//
// Invariant: while the slot is open its worker starts nothing else. A giver claims the slot and then fills it, and the
// worker cannot close a slot that has been claimed without taking what is put there.
#pragma once

#include <cassert>
#include <optional>
#include <spdag/detail/atomic.hpp>

#include "platform/sanitizer.hpp"
#include "platform/spin_wait.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

template <class Gift>
class handoff {
 public:
  /// By its worker. `key` says what it will accept, and is even and not zero.
  void open(std::uintptr_t key) noexcept {
    assert(key != closed && key % 2 == 0 && state_.load() == closed);
    sanitizer::release(this);
    state_.store(key);
  }

  bool is_filled() const noexcept { return state_.load() == filled; }

  /// By its worker, for a slot that it has opened. Returns what it was given, if anything.
  std::optional<Gift> close() noexcept {
    std::uintptr_t seen = state_.load();
    assert(seen != closed);
    if (seen % 2 == 0 && state_.compare_exchange_strong(seen, closed)) return std::nullopt;
    while (!spin_until([this] { return is_filled(); }, std::chrono::microseconds(5))) yield_processor();
    sanitizer::acquire(this);
    const Gift given = gift_;
    state_.store(closed);
    return given;
  }

  /// From any thread. It succeeds if the slot is open with a key that `accepts`, and then the caller must fill it soon.
  template <class Accepts>
  bool try_claim(Accepts accepts) noexcept {
    std::uintptr_t seen = state_.load();
    return seen != closed && seen % 2 == 0 && accepts(seen) && state_.compare_exchange_strong(seen, claimed);
  }

  void fill(const Gift& given) noexcept {
    assert(state_.load() == claimed);
    sanitizer::acquire(this);
    gift_ = given;
    sanitizer::release(this);
    state_.store(filled);
  }

 private:
  static constexpr std::uintptr_t closed = 0, claimed = 1, filled = 3;

  atomic<std::uintptr_t> state_{closed};
  Gift gift_{};
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
