// Living in someone else's process: fork(), dlclose() and privileges.
#pragma once

#include <atomic>
#include <mutex>
#include <spdag/version.hpp>

namespace spdag {
inline namespace v1 {
namespace detail {

/// Guards process-wide set-up. It is held across fork(), so a child never inherits half of one. Its holder
/// must not run the loader, start a thread or call the user's code; see lease.hpp.
std::unique_lock<std::mutex> lock_process();

/// Has `reset` called in the child of each fork(). For use while the library loads.
void on_fork_in_child(void (*reset)()) noexcept;

/// Starts counting forks, unless that has begun. lock_process() calls it. Throws std::bad_alloc.
void watch_forks();

/// The variable's value, or null if it is unset or the program has more privileges than its user.
const char* trusted_variable(const char* name) noexcept;

/// Changes in the child of each fork(), once watch_forks() has been called.
extern std::atomic<unsigned> fork_generation;

}  // namespace detail
}  // namespace v1
}  // namespace spdag
