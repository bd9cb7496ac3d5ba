#pragma once

#include <atomic>
#include <chrono>
#include <spdag/version.hpp>

namespace spdag {
inline namespace v1 {
namespace detail {

using time_point = std::chrono::steady_clock::time_point;

/// Blocks while `word` holds `expected`, until a wake or the deadline. May return early.
void futex_wait(std::atomic<int>& word, int expected, time_point deadline) noexcept;

/// Wakes one thread that waits on `word`, which may have been freed by now. Safe in a signal handler.
void futex_wake(std::atomic<int>& word) noexcept;

}  // namespace detail
}  // namespace v1
}  // namespace spdag
