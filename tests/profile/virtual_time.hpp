// A clock that moves only when a task says so, which makes work and span exact.
#pragma once

#include <cmath>
#include <spdag/spdag.hpp>

namespace support {

inline thread_local std::int64_t virtual_now = 0;

/// Never inlined, for tasks that change threads.
[[gnu::noinline]] inline void spend(std::int64_t nanoseconds) { virtual_now += nanoseconds; }

/// Each reading costs 7, which a recording has to measure and subtract.
inline spdag::profile record_exactly(const std::function<void()>& body) {
  return spdag::detail::run_recorded(body, [] { return virtual_now += 7; });
}

using work_and_span = std::pair<std::int64_t, std::int64_t>;

inline work_and_span measure(const std::function<void()>& body) {
  const spdag::profile found = record_exactly(body);
  return {std::llround(1e9 * found.work().count()), std::llround(1e9 * found.span().count())};
}

}  // namespace support
