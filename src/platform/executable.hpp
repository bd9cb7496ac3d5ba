#pragma once

#include <spdag/version.hpp>

namespace spdag {
inline namespace v1 {
namespace detail {

/// The file that this process is running. Only Linux is sure to have this name for it, so it may fail to open.
inline constexpr const char* own_executable = "/proc/self/exe";

}  // namespace detail
}  // namespace v1
}  // namespace spdag
