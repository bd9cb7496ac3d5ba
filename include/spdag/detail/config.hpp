#pragma once

#include <spdag/version.hpp>

#define SPDAG_API __attribute__((visibility("default")))
#define SPDAG_INLINE inline __attribute__((always_inline))
#define SPDAG_COLD __attribute__((noinline, cold))
#define SPDAG_LIKELY(condition) __builtin_expect(static_cast<bool>(condition), 1)
#define SPDAG_UNLIKELY(condition) __builtin_expect(static_cast<bool>(condition), 0)
