// The C library's allocator, which this replaces for the whole process, and its functions on memory, which the linker's
// --wrap redirects for the program's own code alone.
#include <sys/types.h>
#include <cerrno>
#include <cstddef>

#include "check/accesses.hpp"
#include "check/entry_point.hpp"
#include "check/memory.hpp"

namespace spdag {
inline namespace v1 {
namespace detail::checker {

extern "C" {
void* __libc_malloc(std::size_t size);
void* __libc_calloc(std::size_t count, std::size_t size);
void* __libc_realloc(void* block, std::size_t size);
void* __libc_memalign(std::size_t alignment, std::size_t size);
void __libc_free(void* block);

void* __real_memcpy(void* to, const void* from, std::size_t size);
void* __real_memmove(void* to, const void* from, std::size_t size);
void* __real_memset(void* to, int byte, std::size_t size);
int __real_memcmp(const void* a, const void* b, std::size_t size);
std::size_t __real_strlen(const char* text);
void* __real__Znwm(std::size_t size);
void* __real__Znam(std::size_t size);
void* __real_mmap(void* address, std::size_t size, int protection, int flags, int file, off_t offset);
}

namespace {

// The caller of operator new, which is of more interest than the line in the standard library that calls malloc.
__thread const void* caller_of_new = nullptr;

void* allocated(void* block, std::size_t size, const void* caller) noexcept {
  if (caller_of_new != nullptr) caller = caller_of_new;
  caller_of_new = nullptr;
  if (const turn held{}; held && block != nullptr) note_allocation(held.self(), number(block), size, number(caller));
  return block;
}

void freeing(void* block, const void* caller) noexcept {
  if (block == nullptr) return;
  if (const turn held{}) note_free(held.self(), number(block), number(caller));
}

SPDAG_INLINE void check_copy(void* to, const void* from, std::size_t size, const void* caller) noexcept {
  check_range(from, size, false, caller);
  check_range(to, size, true, caller);
}

}  // namespace

#define SPDAG_CALLER __builtin_return_address(0)

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
SPDAG_ENTRY_POINT void* malloc(std::size_t size) noexcept { return allocated(__libc_malloc(size), size, SPDAG_CALLER); }

SPDAG_ENTRY_POINT void* calloc(std::size_t count, std::size_t size) noexcept {
  return allocated(__libc_calloc(count, size), count * size, SPDAG_CALLER);
}

SPDAG_ENTRY_POINT void* realloc(void* block, std::size_t size) noexcept {
  freeing(block, SPDAG_CALLER);
  return allocated(__libc_realloc(block, size), size, SPDAG_CALLER);
}

SPDAG_ENTRY_POINT void* memalign(std::size_t alignment, std::size_t size) noexcept {
  return allocated(__libc_memalign(alignment, size), size, SPDAG_CALLER);
}

SPDAG_ENTRY_POINT void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept {
  return allocated(__libc_memalign(alignment, size), size, SPDAG_CALLER);
}

SPDAG_ENTRY_POINT int posix_memalign(void** result, std::size_t alignment, std::size_t size) noexcept {
  if (alignment < sizeof(void*) || (alignment & (alignment - 1)) != 0) return EINVAL;
  void* const block = allocated(__libc_memalign(alignment, size), size, SPDAG_CALLER);
  if (block == nullptr) return ENOMEM;
  *result = block;
  return 0;
}

SPDAG_ENTRY_POINT void free(void* block) noexcept {
  freeing(block, SPDAG_CALLER);
  __libc_free(block);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

// Clang's instrumentation calls these three by names of its own.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define SPDAG_MEMORY_CALLS(prefix)                                                        \
  SPDAG_ENTRY_POINT void* prefix##memcpy(void* to, const void* from, std::size_t size) {  \
    check_copy(to, from, size, SPDAG_CALLER);                                             \
    return __real_memcpy(to, from, size);                                                 \
  }                                                                                       \
  SPDAG_ENTRY_POINT void* prefix##memmove(void* to, const void* from, std::size_t size) { \
    check_copy(to, from, size, SPDAG_CALLER);                                             \
    return __real_memmove(to, from, size);                                                \
  }                                                                                       \
  SPDAG_ENTRY_POINT void* prefix##memset(void* to, int byte, std::size_t size) {          \
    check_range(to, size, true, SPDAG_CALLER);                                            \
    return __real_memset(to, byte, size);                                                 \
  }
// NOLINTEND(bugprone-macro-parentheses)
SPDAG_MEMORY_CALLS(__tsan_)
SPDAG_MEMORY_CALLS(__wrap_)

SPDAG_ENTRY_POINT void* __wrap__Znwm(std::size_t size) {
  caller_of_new = SPDAG_CALLER;
  return __real__Znwm(size);
}

SPDAG_ENTRY_POINT void* __wrap__Znam(std::size_t size) {
  caller_of_new = SPDAG_CALLER;
  return __real__Znam(size);
}

SPDAG_ENTRY_POINT int __wrap_memcmp(const void* a, const void* b, std::size_t size) {
  for (const void* each : {a, b}) check_range(each, size, false, SPDAG_CALLER);
  return __real_memcmp(a, b, size);
}

SPDAG_ENTRY_POINT std::size_t __wrap_strlen(const char* text) {
  const std::size_t length = __real_strlen(text);
  check_range(text, length + 1, false, SPDAG_CALLER);
  return length;
}

SPDAG_ENTRY_POINT void* __wrap_mmap(void* address, std::size_t size, int protection, int flags, int file,
                                    off_t offset) {
  void* const mapped = __real_mmap(address, size, protection, flags, file, offset);
  if (const turn held{}; held && number(mapped) != UINTPTR_MAX) forget_range(number(mapped), number(mapped) + size);
  return mapped;
}

}  // namespace detail::checker
}  // namespace v1
}  // namespace spdag
