// Stands in for the shipped header. The annotations order nothing here, so they can hide no race.
#pragma once

#include <spdag/version.hpp>

namespace spdag {
inline namespace v1 {
namespace detail::sanitizer {

inline void release(void* /*address*/) noexcept {}
inline void acquire(void* /*address*/) noexcept {}

}  // namespace detail::sanitizer
}  // namespace v1
}  // namespace spdag
