// Checks a scheduler's options and fills in their defaults.
#pragma once

#include <cstddef>
#include <spdag/options.hpp>

namespace spdag {
inline namespace v1 {
namespace detail {

inline constexpr unsigned max_workers = 4096;
inline constexpr std::size_t min_stack_size = std::size_t{64} << 10;
inline constexpr std::size_t max_stack_size = std::size_t{1} << 30;

/// Throws std::invalid_argument, naming the option and its value, if one is out of range.
void check_ranges(const options& requested);

/// Returns `requested` with `workers` from 1 to `max_workers`. SPDAG_WORKERS is read only if `workers` is zero.
/// Throws std::invalid_argument, naming the option or variable and its value, if one is out of range.
options resolve(options requested);

}  // namespace detail
}  // namespace v1
}  // namespace spdag
