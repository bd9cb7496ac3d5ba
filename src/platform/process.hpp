// Living in someone else's process: fork() and dlclose().
#pragma once

#include <atomic>
#include <mutex>
#include <spdag/version.hpp>

namespace spdag {
inline namespace v1 {
namespace detail {

/// Guards process-wide set-up. It is held across fork(), so a child never inherits half of one.
std::unique_lock<std::mutex> lock_process();

/// Has `reset` called in the child of each fork(). For use while the library loads.
void on_fork_in_child(void (*reset)()) noexcept;

/// Changes in the child of each fork(), once lock_process() has been called.
extern std::atomic<unsigned> fork_generation;

}  // namespace detail
}  // namespace v1
}  // namespace spdag
