#include "check/thread_state.hpp"

#include <pthread.h>
#include <sched.h>
#include <unistd.h>
#include <cerrno>

#include "platform/barrier.hpp"

namespace spdag {
inline namespace v1 {
namespace detail::checker {
namespace {

bool is_changing = false;  // A lock for `holder`.
thread_state* holder = nullptr;

}  // namespace

__thread thread_state* thread_state::own = nullptr;

[[gnu::noinline]] thread_state* thread_state::current_afresh() noexcept {
  asm volatile("");  // Keeps the compiler from finding the function pure.
  return own;
}

// The lock's holder may be waiting for this thread to leave the checker, so it says that it is only waiting.
void turn::take(thread_state& self) noexcept {
  const int saved_errno = errno;
  self.is_waiting.set(true);
  while (__atomic_exchange_n(&is_changing, true, __ATOMIC_ACQUIRE)) sched_yield();
  self.is_waiting.set(false);
  if (holder != nullptr && holder != &self) {
    // A change costs microseconds, so a thread that is at work keeps the turn for a while.
    if (holder->is_busy.get()) usleep(500);
    holder->has_turn.set(false);
    heavy_fence();
    while (holder->is_busy.get() && !holder->is_waiting.get()) sched_yield();
  }
  holder = &self;
  self.has_turn.set(true);
  __atomic_store_n(&is_changing, false, __ATOMIC_RELEASE);
  errno = saved_errno;
}

void turn::guard_forks() noexcept {
  const auto enter = [] {
    if (thread_state* self = thread_state::current(); self != nullptr && !try_enter(*self)) take(*self);
  };
  static constexpr auto leave = [] {
    if (thread_state* self = thread_state::current()) self->is_busy.set(false);
  };
  pthread_atfork(enter, leave, [] {
    is_changing = false;
    leave();
  });
}

}  // namespace detail::checker
}  // namespace v1
}  // namespace spdag
