#pragma once

#include <cstdint>

namespace random_programs {

/// An affine map modulo 2^64. Composition is associative and does not commute, so a result shows the operands' order.
struct value {
  std::uint64_t scale = 1;
  std::uint64_t shift = 0;

  static value of(std::uint64_t seed) {
    const std::uint64_t bits = (seed + 1) * 0x9E37'79B9'7F4A'7C15;
    return {(bits ^ (bits >> 31)) | 1, bits};
  }

  /// One number that stands for the value, for sums in which order does not count.
  std::uint64_t digest() const { return scale * 31 + shift; }

  friend value operator*(value left, value right) {
    return {left.scale * right.scale, left.shift * right.scale + right.shift};
  }
};

}  // namespace random_programs
