#pragma once

#include <cstdint>
#include <cstring>
#include <spdag/version.hpp>
#include <string_view>

namespace spdag {
inline namespace v1 {
namespace detail {

/// With the constants of SplitMix64's finaliser.
constexpr std::uint64_t mix(std::uint64_t state, std::uint64_t more) noexcept {
  state = (state ^ state >> 30) * 0xbf58476d1ce4e5b9 + more + 0x9e3779b97f4a7c15;
  state = (state ^ state >> 27) * 0x94d049bb133111eb;
  return state ^ state >> 31;
}

inline std::uint64_t mix(std::uint64_t state, std::string_view bytes) noexcept {
  for (std::size_t at = 0; at < bytes.size(); at += 8) {
    std::uint64_t word = 0;
    bytes.copy(reinterpret_cast<char*>(&word), 8, at);
    state = mix(state, word);
  }
  return state;
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
