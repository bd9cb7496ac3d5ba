// What the checker keeps for each thread, and the *turn*: the one lock round all the rest of its state.
//
// A checked program runs on one worker, but submitted jobs, blocking calls and the program's own threads can be beside
// that. A thread keeps the turn until another takes it by an asymmetric fence, so a hook needs no atomic instruction.
//
// The checker shares inline functions, such as those of std::vector, with the program, and the linker may choose the
// instrumented copy. So whatever calls one holds the turn, and a hook that finds its own thread busy does nothing.
#pragma once

#include <cstdint>

#include "check/fatal.hpp"
#include "check/strand_set.hpp"
#include "observer/observer.hpp"

namespace spdag {
inline namespace v1 {
namespace detail::checker {

class task_state;

/// A word that threads share. std::atomic's members are among those that may be instrumented.
template <class T>
class shared_word {
 public:
  SPDAG_INLINE T get() const noexcept { return __atomic_load_n(&value_, __ATOMIC_ACQUIRE); }
  SPDAG_INLINE void set(T value) noexcept { __atomic_store_n(&value_, value, __ATOMIC_RELEASE); }
  /// For its only writer.
  SPDAG_INLINE void count() noexcept { set(get() + 1); }

 private:
  T value_{};
};

/// A thread's stack or a fiber's.
struct stack_region {
  bool has_noted(std::uintptr_t pointer) const noexcept { return pointer >= lowest_used && pointer < high; }

  std::uintptr_t low = 0, high = 0;
  std::uintptr_t lowest_used = 0;  ///< No access below this is on record.
};

/// It is never freed, since the thread that next takes the turn may look at it.
struct thread_state {
  /// Null for a thread that began before the checker did. It is not inlined where a task may have changed threads.
  SPDAG_INLINE static thread_state* current() noexcept { return own; }
  static thread_state* current_afresh() noexcept;

  static __thread thread_state* own;
  static inline shared_word<thread_state*> newest;

  shared_word<bool> is_busy, has_turn, is_waiting;
  task_state* active = nullptr;   ///< The running task, unless that is paused.
  task_state* watched = nullptr;  ///< The same, unless it is in a check::ignore.
  stack_region* stack = nullptr;  ///< The one that it was last seen on.
  shared_word<std::uint64_t> accesses;
  shared_word<bool> is_in_construct;  ///< Whether the active task is one of a construct's or a future's.
  thread_state* older = nullptr;      ///< The list of all of them, for the watchdog.
  observed_thread* runtime = nullptr;
  strand_set last_ended;  ///< What precedes the end of its last task, whose callable it may yet have to destroy.
};

/// Holds the turn for a scope, unless the thread is unknown or is in the checker already.
class turn {
 public:
  SPDAG_INLINE explicit turn(thread_state* self = thread_state::current()) noexcept
      : self_(self != nullptr && !self->is_busy.get() ? self : nullptr) {
    if (SPDAG_LIKELY(self_ != nullptr) && SPDAG_UNLIKELY(!try_enter(*self_))) take(*self_);
  }
  turn(const turn&) = delete;
  turn& operator=(const turn&) = delete;
  SPDAG_INLINE ~turn() {
    if (SPDAG_LIKELY(self_ != nullptr)) self_->is_busy.set(false);
  }

  SPDAG_INLINE explicit operator bool() const noexcept { return self_ != nullptr; }
  SPDAG_INLINE thread_state& self() const noexcept {
    if (SPDAG_UNLIKELY(self_ == nullptr)) stop_checking("spdag was used on a thread that began before the checker did");
    return *self_;
  }

  /// Marks the thread as busy. False if it has not got the turn.
  SPDAG_INLINE static bool try_enter(thread_state& self) noexcept {
    self.is_busy.set(true);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    return self.has_turn.get();
  }

  /// After try_enter has failed.
  static void take(thread_state& self) noexcept;

  /// Has fork() wait for the turn, so that the child's state is whole.
  static void guard_forks() noexcept;

 private:
  thread_state* const self_;
};

}  // namespace detail::checker
}  // namespace v1
}  // namespace spdag
