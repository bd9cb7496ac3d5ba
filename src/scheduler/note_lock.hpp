// A spin lock for data that a signal handler needs too. The handler may have interrupted the holder, so it never waits:
// if the lock is held it leaves a *note*, and the holder does the handler's work before it lets go.
//
// Invariant: the lock becomes free only from a state with no note.
#pragma once

#include <spdag/detail/atomic.hpp>

#include "platform/sanitizer.hpp"
#include "platform/spin_wait.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

class note_lock {
 public:
  void lock() noexcept {
    const auto try_lock = [this] {
      unsigned seen = free;
      return state_.load() == seen && state_.compare_exchange_strong(seen, held);
    };
    while (!try_lock() && !spin_until(try_lock, std::chrono::microseconds(5))) yield_processor();
    sanitizer::acquire(this);
  }

  /// True if the caller now holds it.
  bool lock_or_leave_note() noexcept {
    unsigned seen = free;
    while (!state_.compare_exchange_strong(seen, seen == free ? held : held_with_note)) {
    }
    if (seen == free) sanitizer::acquire(this);
    return seen == free;
  }

  template <class OnNote>
  void unlock(OnNote on_note) noexcept {
    for (;;) {
      sanitizer::release(this);
      if (unsigned seen = held; state_.compare_exchange_strong(seen, free)) return;
      state_.exchange(held);  // A store would not be ordered after a note that has just been left again.
      on_note();
    }
  }

 private:
  static constexpr unsigned free = 0, held = 1, held_with_note = 2;

  atomic<unsigned> state_{free};
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
