// Which CPUs the process may use, and which a thread is on. CPUs have the operating system's numbers.
#pragma once

#include <spdag/version.hpp>
#include <vector>

namespace spdag {
inline namespace v1 {
namespace detail {

/// Finds out whether an OpenMP runtime binds threads, for allowed_cpus(). It may run the loader, so hold no lock.
void learn_openmp_places();

/// The CPUs for spdag's threads, in ascending order, and never none. They are those of the main thread's mask, or of
/// all OpenMP's places if that mask is the first place. It takes no lock and never runs the loader.
std::vector<int> allowed_cpus();

/// How many threads can run at once: the smaller of allowed_cpus() and the cgroup's quota, and at least one.
unsigned available_cpus();

/// The CPU that the calling thread was on a moment ago, or -1 if unknown.
int current_cpu() noexcept;

}  // namespace detail
}  // namespace v1
}  // namespace spdag
