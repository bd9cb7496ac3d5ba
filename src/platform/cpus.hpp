// Which CPUs a thread may use, and which it is on. CPUs have the operating system's numbers.
#pragma once

#include <spdag/version.hpp>
#include <vector>

namespace spdag {
inline namespace v1 {
namespace detail {

/// The calling thread's affinity mask, in ascending order. If the kernel will not tell, every online CPU. Never empty.
std::vector<int> allowed_cpus();

/// How many threads can run at once: the smaller of the affinity mask and the cgroup's quota, and at least one.
unsigned available_cpus();

/// Binds the calling thread to `cpu`. Binding is only a hint, so a failure is ignored.
void pin_thread(int cpu) noexcept;

/// The CPU that the calling thread was on a moment ago, or -1 if unknown.
int current_cpu() noexcept;

}  // namespace detail
}  // namespace v1
}  // namespace spdag
