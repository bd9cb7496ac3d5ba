// What the sanitizers need to be told. Their entry points are weak, so one build of the library serves plain and
// sanitized programs alike.
#pragma once

#include <cstddef>
#include <spdag/detail/config.hpp>

// NOLINTBEGIN(bugprone-macro-parentheses, bugprone-reserved-identifier, readability-identifier-naming)
#ifdef __ELF__
#define SPDAG_HOOK(result, name, parameters) \
  extern "C" __attribute__((weak, visibility("default"))) result name parameters
#else
// Apple's linker refuses a weak symbol that nothing defines, so there the sanitizers are told nothing.
#define SPDAG_HOOK(result, name, parameters) \
  namespace spdag {                          \
  inline result(*name) parameters = nullptr; \
  }                                          \
  static_assert(true)
#endif
SPDAG_HOOK(void, __tsan_acquire, (void* address));
SPDAG_HOOK(void, __tsan_release, (void* address));
SPDAG_HOOK(void*, __tsan_get_current_fiber, ());
SPDAG_HOOK(void*, __tsan_create_fiber, (unsigned flags));
SPDAG_HOOK(void, __tsan_destroy_fiber, (void* fiber));
SPDAG_HOOK(void, __tsan_switch_to_fiber, (void* fiber, unsigned flags));
SPDAG_HOOK(void, __sanitizer_start_switch_fiber, (void** fake_stack, const void* bottom, std::size_t size));
SPDAG_HOOK(void, __sanitizer_finish_switch_fiber, (void* fake_stack, const void** old_bottom, std::size_t* old_size));
SPDAG_HOOK(void, __asan_unpoison_memory_region, (const volatile void* address, std::size_t size));
SPDAG_HOOK(void, __lsan_register_root_region, (const void* address, std::size_t size));
SPDAG_HOOK(void, __lsan_unregister_root_region, (const void* address, std::size_t size));
// NOLINTEND(bugprone-macro-parentheses, bugprone-reserved-identifier, readability-identifier-naming)

namespace spdag {
inline namespace v1 {
namespace detail::sanitizer {

#if defined(__SANITIZE_THREAD__)
inline constexpr bool sees_our_atomics = true;
#elif defined(__has_feature)
inline constexpr bool sees_our_atomics = __has_feature(thread_sanitizer);
#else
inline constexpr bool sees_our_atomics = false;
#endif

inline bool checks_threads() noexcept { return SPDAG_UNLIKELY(__tsan_switch_to_fiber != nullptr); }
/// HWASan has AddressSanitizer's hooks for fibers too, so this asks for an entry point that it lacks.
inline bool checks_addresses() noexcept { return SPDAG_UNLIKELY(__asan_unpoison_memory_region != nullptr); }

/// These describe an ordering that ThreadSanitizer cannot see. They are silent if it can, so they hide no bug of ours.
inline void release(void* address) noexcept {
  if (!sees_our_atomics && checks_threads()) __tsan_release(address);
}
inline void acquire(void* address) noexcept {
  if (!sees_our_atomics && checks_threads()) __tsan_acquire(address);
}

}  // namespace detail::sanitizer
}  // namespace v1
}  // namespace spdag
