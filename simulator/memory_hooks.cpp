// The functions that a compiler calls under -fsanitize=thread. Only one thread runs at a time, so atomic operations are
// done with plain ones, and every execution is sequentially consistent.
#include <cstddef>
#include <utility>

#include "machine.hpp"

namespace {

using simulator::machine;

void plain(const volatile void* address, bool is_write) noexcept {
  if (machine* all = machine::active) all->access(address, is_write);
}

void range(const void* address, std::size_t size, bool is_write) noexcept {
  for (std::size_t offset = 0; offset < size; offset += 64) plain(static_cast<const char*>(address) + offset, is_write);
}

template <class T>
T& atomic(T* address, bool is_write, bool is_locked) noexcept {
  if (machine* all = machine::active) all->atomic_access(address, is_write, is_locked);
  return *address;
}

template <class T, class Update>
T update(T* address, Update next) noexcept {
  T& value = atomic(address, true, true);
  return std::exchange(value, static_cast<T>(next(value)));
}

template <class T>
bool compare_exchange(T* address, T* expected, T desired) noexcept {
  const T seen = update(address, [&](T value) { return value == *expected ? desired : value; });
  return std::exchange(*expected, seen) == seen;
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and parts of names.
#define SPDAG_PLAIN_HOOKS(bytes)                                              \
  void __tsan_read##bytes(void* address) { plain(address, false); }           \
  void __tsan_write##bytes(void* address) { plain(address, true); }           \
  void __tsan_unaligned_read##bytes(void* address) { plain(address, false); } \
  void __tsan_unaligned_write##bytes(void* address) { plain(address, true); }

#define SPDAG_UPDATE_HOOK(bits, T, name, next)                              \
  T __tsan_atomic##bits##_##name(T* address, T operand, int) {              \
    return update(address, [=]([[maybe_unused]] T value) { return next; }); \
  }

#define SPDAG_ATOMIC_HOOKS(bits, T)                                                                  \
  T __tsan_atomic##bits##_load(T* address, int) { return atomic(address, false, false); }            \
  void __tsan_atomic##bits##_store(T* address, T value, int order) {                                 \
    atomic(address, true, order == __ATOMIC_SEQ_CST) = value;                                        \
  }                                                                                                  \
  SPDAG_UPDATE_HOOK(bits, T, exchange, operand)                                                      \
  SPDAG_UPDATE_HOOK(bits, T, fetch_add, value + operand)                                             \
  SPDAG_UPDATE_HOOK(bits, T, fetch_sub, value - operand)                                             \
  SPDAG_UPDATE_HOOK(bits, T, fetch_and, value& operand)                                              \
  SPDAG_UPDATE_HOOK(bits, T, fetch_or, value | operand)                                              \
  SPDAG_UPDATE_HOOK(bits, T, fetch_xor, value ^ operand)                                             \
  bool __tsan_atomic##bits##_compare_exchange_strong(T* address, T* expected, T desired, int, int) { \
    return compare_exchange(address, expected, desired);                                             \
  }                                                                                                  \
  bool __tsan_atomic##bits##_compare_exchange_weak(T* address, T* expected, T desired, int, int) {   \
    return compare_exchange(address, expected, desired);                                             \
  }                                                                                                  \
  T __tsan_atomic##bits##_compare_exchange_val(T* address, T expected, T desired, int, int) {        \
    compare_exchange(address, &expected, desired);                                                   \
    return expected;                                                                                 \
  }
// NOLINTEND(bugprone-macro-parentheses)

// NOLINTBEGIN(readability-named-parameter)
extern "C" {

SPDAG_PLAIN_HOOKS(1)
SPDAG_PLAIN_HOOKS(2)
SPDAG_PLAIN_HOOKS(4)
SPDAG_PLAIN_HOOKS(8)
SPDAG_PLAIN_HOOKS(16)
SPDAG_ATOMIC_HOOKS(8, std::uint8_t)
SPDAG_ATOMIC_HOOKS(16, std::uint16_t)
SPDAG_ATOMIC_HOOKS(32, std::uint32_t)
SPDAG_ATOMIC_HOOKS(64, std::uint64_t)

void __tsan_read_range(void* address, std::size_t size) { range(address, size, false); }
void __tsan_write_range(void* address, std::size_t size) { range(address, size, true); }
void __tsan_vptr_read(void** address) { plain(address, false); }
void __tsan_vptr_update(void** address, void*) { plain(address, true); }
void* __tsan_memcpy(void* to, const void* from, std::size_t size) { return __builtin_memcpy(to, from, size); }
void* __tsan_memmove(void* to, const void* from, std::size_t size) { return __builtin_memmove(to, from, size); }
void* __tsan_memset(void* to, int value, std::size_t size) { return __builtin_memset(to, value, size); }
void __tsan_init() {}
void __tsan_func_entry(void*) {}
void __tsan_func_exit() {}
void __tsan_atomic_signal_fence(int) {}
void __tsan_atomic_thread_fence(int) {}

}  // extern "C"
// NOLINTEND(readability-named-parameter)
