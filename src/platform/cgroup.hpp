// The CPU quota that control groups, version 1 or 2, put on this process.
#pragma once

#include <optional>
#include <spdag/version.hpp>
#include <string>

namespace spdag {
inline namespace v1 {
namespace detail {

/// The tightest quota on the process's group and its visible ancestors, in CPUs, rounded up; at least one. A file that
/// is missing or malformed sets no quota. Every path read, those under /proc included, is prefixed with `root`.
std::optional<unsigned> cgroup_cpu_quota(const std::string& root = "");

}  // namespace detail
}  // namespace v1
}  // namespace spdag
