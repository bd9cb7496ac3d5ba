// The thief's half of the asymmetric fence.
#pragma once

#include <spdag/detail/config.hpp>

namespace spdag {
inline namespace v1 {
namespace detail {

/// Whether heavy_fence() can be relied on from now on. Not if the kernel refuses, nor under ThreadSanitizer.
SPDAG_API bool heavy_fence_works() noexcept;

/// A full fence on every running thread of the process. Takes microseconds.
SPDAG_API void heavy_fence() noexcept;

}  // namespace detail
}  // namespace v1
}  // namespace spdag
