// Problem sizes that shrink under a sanitizer. An emulator counts as one: it is as slow, and distorts memory use as
// much.
#pragma once

#if defined(SPDAG_TEST_EMULATED) || defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SPDAG_TEST_SANITIZED 1
#elif defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define SPDAG_TEST_SANITIZED 1
#endif
#endif

namespace support {

#ifdef SPDAG_TEST_SANITIZED
inline constexpr bool sanitized = true;
#else
inline constexpr bool sanitized = false;
#endif

/// `size`, or a tenth of it under a sanitizer.
constexpr int scaled(int size) { return sanitized ? (size + 9) / 10 : size; }

}  // namespace support
