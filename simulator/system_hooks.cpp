// Stands in front of the C library's threads, futexes, fences and clocks. Outside a simulation each passes its call on.
#include <dlfcn.h>
#include <linux/futex.h>
#include <linux/membarrier.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdarg>
#include <ctime>
#include <utility>

#include "machine.hpp"

void* simulator::next_function(const char* name) noexcept { return dlsym(RTLD_NEXT, name); }

namespace {

using simulator::machine;
using simulator::picoseconds;

#define SPDAG_REAL(name)                                                                            \
  [] {                                                                                              \
    static auto* const real = reinterpret_cast<decltype(&(name))>(simulator::next_function(#name)); \
    return real;                                                                                    \
  }()

/// The steady clock begins here, since the scheduler takes the time 0 for long ago.
constexpr std::chrono::seconds clock_at_start{1000};

picoseconds from_timespec(const timespec& time, std::chrono::seconds origin) noexcept {
  // Any time beyond this is past the limit of every simulation, and would overflow.
  const std::chrono::seconds whole =
      std::min(std::chrono::seconds(time.tv_sec) - origin, std::chrono::seconds(1'000'000));
  return whole + std::chrono::nanoseconds(time.tv_nsec);
}

long futex(machine& all, int* word, int operation, int value, const timespec* deadline) noexcept {
  all.spend(all.given.costs.system_call);
  all.catch_up();
  const int command = operation & FUTEX_CMD_MASK;
  if (command == FUTEX_WAKE) return all.wake(word, value);
  picoseconds until = picoseconds::max();
  if (deadline != nullptr) {
    until = command == FUTEX_WAIT ? all.self->time + from_timespec(*deadline, {})
                                  : from_timespec(*deadline, clock_at_start);
  }
  const int error = *word != value ? EAGAIN : all.block(word, until) ? 0 : ETIMEDOUT;
  if (error != 0) errno = error;
  return error != 0 ? -1 : 0;
}

int exchange_lock_word(machine& all, pthread_mutex_t* mutex, int value) noexcept {
  all.atomic_access(mutex, true, true);
  return std::exchange(mutex->__data.__lock, value);
}

constexpr int unlocked = 0, locked = 1, contended = 2;

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved.
extern "C" {

void spdag_simulated_pause() noexcept {
  if (machine* all = machine::active) all->spend(all->given.costs.pause);
}

long syscall(long number, ...) noexcept {
  std::array<long, 6> given{};
  va_list rest;
  va_start(rest, number);
  for (long& each : given) each = va_arg(rest, long);
  va_end(rest);
  machine* all = machine::active;
  if (all != nullptr && number == SYS_futex) {
    return futex(*all, reinterpret_cast<int*>(given[0]), static_cast<int>(given[1]), static_cast<int>(given[2]),
                 reinterpret_cast<const timespec*>(given[3]));
  }
  if (all != nullptr && number == SYS_membarrier) {
    if (static_cast<int>(given[0]) == MEMBARRIER_CMD_PRIVATE_EXPEDITED) all->heavy_fence();
    return 0;
  }
  // Finding the function guards a static variable, which must not need this one in its turn.
  static decltype(&syscall) real = nullptr;
  if (real == nullptr) real = reinterpret_cast<decltype(&syscall)>(simulator::next_function("syscall"));
  return real(number, given[0], given[1], given[2], given[3], given[4], given[5]);
}

int clock_gettime(clockid_t clock, timespec* time) noexcept {
  machine* all = machine::active;
  if (all == nullptr || clock != CLOCK_MONOTONIC) return SPDAG_REAL(clock_gettime)(clock, time);
  all->spend(all->given.costs.clock);
  const std::int64_t now =
      (std::chrono::duration_cast<std::chrono::nanoseconds>(all->self->time) + clock_at_start).count();
  *time = {now / 1'000'000'000, now % 1'000'000'000};
  return 0;
}

int nanosleep(const timespec* length, timespec* left) {
  machine* all = machine::active;
  if (all == nullptr) return SPDAG_REAL(nanosleep)(length, left);
  all->catch_up();
  all->block(length, all->self->time + from_timespec(*length, {}));
  return 0;
}

int sched_yield() noexcept {
  if (machine::active == nullptr) return SPDAG_REAL(sched_yield)();
  machine::active->spend(machine::active->given.costs.system_call);
  return 0;
}

int sched_getcpu() noexcept {
  return machine::active == nullptr ? SPDAG_REAL(sched_getcpu)() : static_cast<int>(machine::active->self->core);
}

int pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*routine)(void*),
                   void* argument) noexcept {
  if (machine::active == nullptr) return SPDAG_REAL(pthread_create)(thread, attributes, routine, argument);
  *thread = machine::active->start_thread([=] { routine(argument); });
  return 0;
}

int pthread_join(pthread_t thread, void** result) {
  if (machine::active == nullptr) return SPDAG_REAL(pthread_join)(thread, result);
  machine::active->join(thread);
  return 0;
}

int pthread_detach(pthread_t thread) noexcept {
  return machine::active == nullptr ? SPDAG_REAL(pthread_detach)(thread) : 0;
}

int pthread_mutex_lock(pthread_mutex_t* mutex) noexcept {
  machine* all = machine::active;
  if (all == nullptr) return SPDAG_REAL(pthread_mutex_lock)(mutex);
  all->atomic_access(mutex, true, true);
  if (mutex->__data.__lock == unlocked) {
    mutex->__data.__lock = locked;
    return 0;
  }
  while (exchange_lock_word(*all, mutex, contended) != unlocked)
    futex(*all, &mutex->__data.__lock, FUTEX_WAIT, contended, nullptr);
  return 0;
}

int pthread_mutex_unlock(pthread_mutex_t* mutex) noexcept {
  machine* all = machine::active;
  if (all == nullptr) return SPDAG_REAL(pthread_mutex_unlock)(mutex);
  if (exchange_lock_word(*all, mutex, unlocked) == contended)
    futex(*all, &mutex->__data.__lock, FUTEX_WAKE, 1, nullptr);
  return 0;
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
