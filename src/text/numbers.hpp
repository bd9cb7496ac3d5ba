// Numbers for people, the same in every locale.
#pragma once

#include <cmath>
#include <cstdint>
#include <spdag/version.hpp>
#include <string>

namespace spdag {
inline namespace v1 {
namespace detail {

/// `value` is not negative.
inline std::string with_one_decimal(double value) {
  const long long tenths = std::llround(10 * value);
  return std::to_string(tenths / 10) + '.' + std::to_string(tenths % 10);
}

inline std::string duration_text(std::int64_t nanoseconds) {
  const auto value = static_cast<double>(nanoseconds);
  if (value < 1e3) return std::to_string(nanoseconds) + " ns";
  return value < 1e6    ? with_one_decimal(value / 1e3) + " us"
         : value < 1e10 ? with_one_decimal(value / 1e6) + " ms"
                        : with_one_decimal(value / 1e9) + " s";
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
