// The calls that -fsanitize=thread puts in place of atomic operations.
#include <cstdint>

#include "check/entry_point.hpp"
#include "check/ordering.hpp"
#include "check/watchdog.hpp"

namespace spdag {
inline namespace v1 {
namespace detail::checker {
namespace {

__extension__ using uint128 = unsigned __int128;

// The compilers make calls to libatomic of 16-byte operations, and the program need not have linked that. Such an
// object is only ever used through these functions, so a lock will do.
template <class T, class Change>
T update(volatile T* object, Change change) noexcept {
  if constexpr (sizeof(T) > sizeof(std::uint64_t)) {
    static bool is_locked = false;
    while (__atomic_exchange_n(&is_locked, true, __ATOMIC_SEQ_CST)) {
    }
    const T old = *object, next = change(old);
    if (next != old) *object = next;
    __atomic_store_n(&is_locked, false, __ATOMIC_SEQ_CST);
    return old;
  } else {
    T old = __atomic_load_n(object, __ATOMIC_SEQ_CST);
    // What changes nothing is not stored, since the object of a load may be read-only.
    while (change(old) != old &&
           !__atomic_compare_exchange_n(object, &old, change(old), true, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)) {
    }
    return old;
  }
}

struct effect {
  int order;
  bool reads, writes;
};

/// Makes the change under the turn, so that the checker hears of operations in the order in which they happen.
template <class T, class Change, class Describe>
T operate(const volatile T* object, Change change, Describe effect_after) noexcept {
  const turn held;
  const T old = update(const_cast<volatile T*>(object), change);
  if (!held) return old;
  const effect done = effect_after(old);
  constexpr int order_bits = 7;  // GCC passes flags in the others.
  note_atomic(held.self(), object, done.order & order_bits, done.reads, done.writes);
  watchdog::note_atomic(held.self(), change(old) != old);
  return old;
}

template <class T, class Change>
T operate(const volatile T* object, effect done, Change change) noexcept {
  return operate(object, change, [done](T /*old*/) { return done; });
}

template <class T>
T compare_exchange(volatile T* object, T expected, T desired, int order, int failure_order) noexcept {
  return operate(
      object, [=](T old) { return old == expected ? desired : old; },
      [=](T old) { return effect{old == expected ? order : failure_order, true, old == expected}; });
}

template <class T>
int try_exchange(volatile T* object, T* expected, T desired, int order, int failure_order) noexcept {
  const T wanted = *expected, old = compare_exchange(object, wanted, desired, order, failure_order);
  if (old != wanted) *expected = old;
  return old == wanted;
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses)
#define SPDAG_UPDATE(bits, T, name, result)                                                                          \
  SPDAG_ENTRY_POINT T __tsan_atomic##bits##_##name(volatile T* object, T value, int order) {                         \
    return operate(object, {order, true, true}, [value]([[maybe_unused]] T old) { return static_cast<T>(result); }); \
  }
#define SPDAG_TRY_EXCHANGE(bits, T, name)                                                                   \
  SPDAG_ENTRY_POINT int __tsan_atomic##bits##_##name(volatile T* object, T* expected, T desired, int order, \
                                                     int failed) {                                          \
    return try_exchange(object, expected, desired, order, failed);                                          \
  }
#define SPDAG_ATOMICS(bits, T)                                                                                         \
  SPDAG_ENTRY_POINT T __tsan_atomic##bits##_load(const volatile T* object, int order) {                                \
    return operate(object, {order, true, false}, [](T old) { return old; });                                           \
  }                                                                                                                    \
  SPDAG_ENTRY_POINT void __tsan_atomic##bits##_store(volatile T* object, T value, int order) {                         \
    operate(object, {order, false, true}, [value](T /*old*/) { return value; });                                       \
  }                                                                                                                    \
  SPDAG_ENTRY_POINT T __tsan_atomic##bits##_compare_exchange_val(volatile T* object, T expected, T desired, int order, \
                                                                 int failed) {                                         \
    return compare_exchange(object, expected, desired, order, failed);                                                 \
  }                                                                                                                    \
  SPDAG_TRY_EXCHANGE(bits, T, compare_exchange_strong)                                                                 \
  SPDAG_TRY_EXCHANGE(bits, T, compare_exchange_weak)                                                                   \
  SPDAG_UPDATE(bits, T, exchange, value)                                                                               \
  SPDAG_UPDATE(bits, T, fetch_add, old + value)                                                                        \
  SPDAG_UPDATE(bits, T, fetch_sub, old - value)                                                                        \
  SPDAG_UPDATE(bits, T, fetch_and, old& value)                                                                         \
  SPDAG_UPDATE(bits, T, fetch_or, old | value)                                                                         \
  SPDAG_UPDATE(bits, T, fetch_xor, old ^ value)                                                                        \
  SPDAG_UPDATE(bits, T, fetch_nand, ~(old & value))
// NOLINTEND(bugprone-macro-parentheses)

SPDAG_ATOMICS(8, std::uint8_t)
SPDAG_ATOMICS(16, std::uint16_t)
SPDAG_ATOMICS(32, std::uint32_t)
SPDAG_ATOMICS(64, std::uint64_t)
SPDAG_ATOMICS(128, uint128)

SPDAG_ENTRY_POINT void __tsan_atomic_thread_fence(int order) {
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
  if (const turn held{}) note_fence(held.self(), order);
}

SPDAG_ENTRY_POINT void __tsan_atomic_signal_fence(int /*order*/) {}

}  // namespace detail::checker
}  // namespace v1
}  // namespace spdag
