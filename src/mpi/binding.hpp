// Noticing that a launcher has bound this rank to one core.
#pragma once

#include <spdag/version.hpp>
#include <string>

namespace spdag {
inline namespace v1 {
namespace detail {

/// Whether the default workers would all share one core, though the machine has other CPUs. `machine` is where Linux
/// describes those. It may run the loader, so call it without the MPI lock.
bool is_confined_to_one_core(const std::string& machine = "/sys/devices/system/cpu");

}  // namespace detail
}  // namespace v1
}  // namespace spdag
