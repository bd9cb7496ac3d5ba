#pragma once

#include <spdag/detail/exceptions.hpp>
#include <spdag/version.hpp>

#define SPDAG_API __attribute__((visibility("default")))
#define SPDAG_INLINE inline __attribute__((always_inline))
#define SPDAG_COLD __attribute__((noinline, cold))
// For a slow path that every outermost call takes. GCC would move the call of a cold function out of its caller, to a
// local symbol that backtrace_symbols cannot name.
#define SPDAG_ENTRY __attribute__((noinline))
#ifdef __clang__
#define SPDAG_ONE_COPY __attribute__((noinline))
#else
#define SPDAG_ONE_COPY __attribute__((noinline, noclone))
#endif
// For the constructor of an object that acts until the end of its block, and so does nothing as a temporary.
#if __has_cpp_attribute(nodiscard) >= 201907L
#define SPDAG_MUST_BE_NAMED [[nodiscard]]
#else
#define SPDAG_MUST_BE_NAMED
#endif
#define SPDAG_LIKELY(condition) __builtin_expect(static_cast<bool>(condition), 1)
#define SPDAG_UNLIKELY(condition) __builtin_expect(static_cast<bool>(condition), 0)

// Marks a step of a protocol. In a build for testing, the program may delay the thread there to reach rare orderings.
#ifdef SPDAG_INJECT_DELAYS
extern "C" __attribute__((weak, visibility("default"))) void spdag_step() noexcept;
#define SPDAG_STEP() (spdag_step != nullptr ? spdag_step() : void())
#else
#define SPDAG_STEP() void()
#endif
