// The affinity masks of single threads. CPUs have the operating system's numbers.
#pragma once

#include <pthread.h>

#include <cstddef>
#include <spdag/detail/config.hpp>
#include <vector>

namespace spdag {
inline namespace v1 {
namespace detail {

/// Whether the caller is the *main thread*, whose id is the process's.
SPDAG_API bool is_main_thread() noexcept;

/// The mask of the main thread, in ascending order. The kernel keeps it after that thread has exited, and in the child
/// of a fork() it is the thread that forked. If the kernel will not tell, every online CPU.
SPDAG_API std::vector<int> main_thread_cpus();

/// Binds `thread` to the `count` CPUs at `cpus`. Binding is only a hint, so a failure is ignored.
void bind_thread(pthread_t thread, const int* cpus, std::size_t count) noexcept;

}  // namespace detail
}  // namespace v1
}  // namespace spdag
