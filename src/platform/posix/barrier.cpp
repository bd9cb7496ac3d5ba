// POSIX has no way to fence another thread, so owners and thieves use their ordinary, symmetric protocol.
#include "platform/barrier.hpp"

#include <cstdlib>

namespace spdag {
inline namespace v1 {
namespace detail {

bool heavy_fence_works() noexcept { return false; }

// Callers must ask first. To go on without the fence would lose tasks or run them twice.
void heavy_fence() noexcept { std::abort(); }

}  // namespace detail
}  // namespace v1
}  // namespace spdag
