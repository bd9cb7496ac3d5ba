// The locks and other functions of POSIX threads, which this stands in front of for the whole process, and the guards
// of function-local statics, which the linker's --wrap redirects.
#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <cerrno>
#include <exception>

#include "check/entry_point.hpp"
#include "check/fatal.hpp"
#include "check/ordering.hpp"
#include "check/start.hpp"
#include "check/tasks.hpp"

namespace spdag {
inline namespace v1 {
namespace detail::checker {
namespace {

/// The C library's own function. On x86-64 it has two versions of those on condition variables.
template <class Function>
Function* next_definition(shared_word<Function*>& found, const char* name) noexcept {
  if (SPDAG_UNLIKELY(found.get() == nullptr)) {
    void* const newer =
        __builtin_strncmp(name, "pthread_cond", 12) == 0 ? dlvsym(RTLD_NEXT, name, "GLIBC_2.3.2") : nullptr;
    found.set(reinterpret_cast<Function*>(newer != nullptr ? newer : dlsym(RTLD_NEXT, name)));
  }
  return found.get();
}

int locked(int result, const volatile void* mutex, bool is_shared) noexcept {
  if (const turn held{}; held && (result == 0 || result == EOWNERDEAD)) note_lock(held.self(), mutex, is_shared);
  return result;
}

void unlocking(const volatile void* mutex) noexcept {
  if (const turn held{}) note_unlock(held.self(), mutex);
}

void releasing(const volatile void* object) noexcept {
  if (const turn held{}) release(held.self(), object);
}

int acquired(int result, const volatile void* object) noexcept {
  if (const turn held{}) acquire(held.self(), object);
  return result;
}

void notifying(const void* condition) noexcept {
  if (const turn held{}) note_notify(held.self(), condition);
}

void awaiting(const void* mutex) noexcept {
  if (const turn held{}) note_await(mutex);
  unlocking(mutex);
}

int awaited(int result, const void* condition, const void* mutex) noexcept {
  locked(0, mutex, false);
  return acquired(result, condition);
}

struct thread_start {
  thread_start(void* (*its_routine)(void*), void* its_argument) noexcept
      : routine(its_routine), argument(its_argument) {}

  void* (*routine)(void*);
  void* argument;
  strand_set before;
};

void* run_thread(void* erased) {
  auto* const start = static_cast<thread_start*>(erased);
  void* (*const routine)(void*) = start->routine;
  void* const argument = start->argument;
  begin_thread(start->before);
  if (const turn held{}) delete start;
  const scope_guard end([] { releasing(reinterpret_cast<void*>(pthread_self())); });
  return routine(argument);
}

struct once_call {
  pthread_once_t* flag;
  void (*routine)();
};

__thread once_call newest_once;

void run_once() {
  const once_call own = newest_once;
  own.routine();
  releasing(own.flag);
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses, readability-inconsistent-declaration-parameter-name)
#define SPDAG_NEXT(name, ...)                                  \
  [](auto... arguments) {                                      \
    static shared_word<int (*)(decltype(arguments)...)> found; \
    return next_definition(found, #name)(arguments...);        \
  }(__VA_ARGS__)

#define SPDAG_LOCK(name, type, is_shared) \
  SPDAG_ENTRY_POINT int name(type* lock) noexcept { return locked(SPDAG_NEXT(name, lock), lock, is_shared); }
#define SPDAG_TIMED_LOCKS(prefix, suffix, type, is_shared)                                                  \
  SPDAG_LOCK(prefix##suffix, type, is_shared)                                                               \
  SPDAG_LOCK(prefix##try##suffix, type, is_shared)                                                          \
  SPDAG_ENTRY_POINT int prefix##timed##suffix(type* lock, const timespec* time) noexcept {                  \
    return locked(SPDAG_NEXT(prefix##timed##suffix, lock, time), lock, is_shared);                          \
  }                                                                                                         \
  SPDAG_ENTRY_POINT int prefix##clock##suffix(type* lock, clockid_t clock, const timespec* time) noexcept { \
    return locked(SPDAG_NEXT(prefix##clock##suffix, lock, clock, time), lock, is_shared);                   \
  }
#define SPDAG_BEFORE(name, type, note)                \
  SPDAG_ENTRY_POINT int name(type* object) noexcept { \
    note(object);                                     \
    return SPDAG_NEXT(name, object);                  \
  }

SPDAG_TIMED_LOCKS(pthread_mutex_, lock, pthread_mutex_t, false)
SPDAG_TIMED_LOCKS(pthread_rwlock_, wrlock, pthread_rwlock_t, false)
SPDAG_TIMED_LOCKS(pthread_rwlock_, rdlock, pthread_rwlock_t, true)
SPDAG_LOCK(pthread_spin_lock, pthread_spinlock_t, false)
SPDAG_LOCK(pthread_spin_trylock, pthread_spinlock_t, false)
SPDAG_BEFORE(pthread_mutex_unlock, pthread_mutex_t, unlocking)
SPDAG_BEFORE(pthread_rwlock_unlock, pthread_rwlock_t, unlocking)
SPDAG_BEFORE(pthread_spin_unlock, pthread_spinlock_t, unlocking)
SPDAG_BEFORE(pthread_cond_signal, pthread_cond_t, notifying)
SPDAG_BEFORE(pthread_cond_broadcast, pthread_cond_t, notifying)
SPDAG_BEFORE(sem_post, sem_t, releasing)

SPDAG_ENTRY_POINT int pthread_cond_wait(pthread_cond_t* condition, pthread_mutex_t* mutex) {
  awaiting(mutex);
  return awaited(SPDAG_NEXT(pthread_cond_wait, condition, mutex), condition, mutex);
}

SPDAG_ENTRY_POINT int pthread_cond_timedwait(pthread_cond_t* condition, pthread_mutex_t* mutex, const timespec* time) {
  awaiting(mutex);
  return awaited(SPDAG_NEXT(pthread_cond_timedwait, condition, mutex, time), condition, mutex);
}

SPDAG_ENTRY_POINT int pthread_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* mutex, clockid_t clock,
                                             const timespec* time) {
  awaiting(mutex);
  return awaited(SPDAG_NEXT(pthread_cond_clockwait, condition, mutex, clock, time), condition, mutex);
}

SPDAG_ENTRY_POINT int sem_wait(sem_t* counter) { return acquired(SPDAG_NEXT(sem_wait, counter), counter); }
SPDAG_ENTRY_POINT int sem_trywait(sem_t* counter) noexcept {
  return acquired(SPDAG_NEXT(sem_trywait, counter), counter);
}
SPDAG_ENTRY_POINT int sem_timedwait(sem_t* counter, const timespec* time) {
  return acquired(SPDAG_NEXT(sem_timedwait, counter, time), counter);
}

SPDAG_ENTRY_POINT int pthread_once(pthread_once_t* flag, void (*routine)()) {
  newest_once = {flag, routine};
  return acquired(SPDAG_NEXT(pthread_once, flag, run_once), flag);
}

SPDAG_ENTRY_POINT int pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*routine)(void*),
                                     void* argument) noexcept {
  thread_start* start = nullptr;
  if (const turn held{}) {
    start = make_or_stop<thread_start>(routine, argument);
    if (task_state* const creator = held.self().active) creator->lead_to(start->before);
  }
  if (start == nullptr) return SPDAG_NEXT(pthread_create, thread, attributes, routine, argument);
  const int error = SPDAG_NEXT(pthread_create, thread, attributes, run_thread, static_cast<void*>(start));
  if (error == 0) return 0;
  const turn held;
  delete start;
  return error;
}

SPDAG_ENTRY_POINT int pthread_join(pthread_t thread, void** result) {
  return acquired(SPDAG_NEXT(pthread_join, thread, result), reinterpret_cast<void*>(thread));
}
// NOLINTEND(bugprone-macro-parentheses, readability-inconsistent-declaration-parameter-name)

// libstdc++ counts the owners of an exception out of sight, and the last one destroys it.
extern "C" [[gnu::weak]] void __real__ZNSt15__exception_ptr13exception_ptr10_M_releaseEv(void** owner);

SPDAG_ENTRY_POINT void __wrap__ZNSt15__exception_ptr13exception_ptr10_M_releaseEv(void** owner) {
  releasing(*owner);
  acquired(0, *owner);
  __real__ZNSt15__exception_ptr13exception_ptr10_M_releaseEv(owner);
}

extern "C" void __real___cxa_end_catch();

SPDAG_ENTRY_POINT void __wrap___cxa_end_catch() {
  static_cast<void>(std::current_exception());  // A handler is an owner too, and destroying this says so.
  __real___cxa_end_catch();
}

// The compiler's own test of a guard is an atomic load, which acquires.
extern "C" int __real___cxa_guard_acquire(void* guard);
extern "C" void __real___cxa_guard_release(void* guard);
extern "C" void __real___cxa_guard_abort(void* guard);

SPDAG_ENTRY_POINT int __wrap___cxa_guard_acquire(void* guard) {
  return acquired(__real___cxa_guard_acquire(guard), guard);
}

SPDAG_ENTRY_POINT void __wrap___cxa_guard_release(void* guard) {
  releasing(guard);
  __real___cxa_guard_release(guard);
}

SPDAG_ENTRY_POINT void __wrap___cxa_guard_abort(void* guard) {
  releasing(guard);
  __real___cxa_guard_abort(guard);
}

}  // namespace detail::checker
}  // namespace v1
}  // namespace spdag
