// Stands in for the shipped header: Relacy's system-wide fence in place of membarrier.
#pragma once

#include <spdag/version.hpp>

#include "checker.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

inline void heavy_fence(model::site from = model::site::here()) noexcept { model::heavy_fence(from); }

}  // namespace detail
}  // namespace v1
}  // namespace spdag
