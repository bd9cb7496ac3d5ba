// The CRC of POSIX cksum, in a form that can be computed piece by piece. Bytes are read as a polynomial over GF(2), and
// all arithmetic is modulo the generator.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace example {

constexpr std::uint32_t crc_generator = 0x04c11db7;  // Without its leading term, so also equal to x^32.

constexpr std::uint32_t crc_product(std::uint32_t a, std::uint32_t b) {
  std::uint32_t product = 0;
  for (; b != 0; b >>= 1) {
    if ((b & 1) != 0) product ^= a;
    a = (a << 1) ^ ((a >> 31) * crc_generator);
  }
  return product;
}

class crc {
 public:
  crc() = default;
  crc(const unsigned char* bytes, std::size_t size) : length_(size) {
    for (std::size_t i = 0; i < size; ++i) remainder_ = step(remainder_, bytes[i]);
  }

  /// The CRC of this piece and then `back`. It is associative, but does not commute.
  crc followed_by(crc back) const {
    std::uint32_t shifted = remainder_;
    std::uint32_t power = 0x100;  // x^8 shifts by one byte.
    for (std::uint64_t bytes = back.length_; bytes != 0; bytes >>= 1) {
      if ((bytes & 1) != 0) shifted = crc_product(shifted, power);
      power = crc_product(power, power);
    }
    back.remainder_ ^= shifted;
    back.length_ += length_;
    return back;
  }

  std::uint64_t length() const { return length_; }

  /// What cksum prints, which covers the length too.
  std::uint32_t checksum() const {
    std::uint32_t sum = remainder_;
    for (std::uint64_t rest = length_; rest != 0; rest >>= 8) sum = step(sum, static_cast<unsigned char>(rest));
    return ~sum;
  }

 private:
  static std::uint32_t step(std::uint32_t sum, unsigned char byte) {
    static constexpr auto table = [] {
      std::array<std::uint32_t, 256> entries{};
      for (std::uint32_t i = 0; i < entries.size(); ++i) entries[i] = crc_product(crc_generator, i);
      return entries;
    }();
    return (sum << 8) ^ table[(sum >> 24) ^ byte];
  }

  std::uint32_t remainder_ = 0;
  std::uint64_t length_ = 0;
};

}  // namespace example
