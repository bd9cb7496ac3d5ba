// The elements and comparators whose order is known, so that a sort may look at bits instead of comparing.
#pragma once

#include <cstdint>
#include <cstring>
#include <functional>
#include <limits>
#include <spdag/detail/config.hpp>
#include <string>
#include <string_view>
#include <type_traits>

namespace spdag {
inline namespace v1 {
namespace detail {

template <class Less, class T>
inline constexpr bool is_ascending_v =
#ifdef __cpp_lib_ranges
    std::is_same_v<Less, std::ranges::less> ||
#endif
    std::is_same_v<Less, std::less<>> || std::is_same_v<Less, std::less<T>>;

template <class Less, class T>
inline constexpr bool is_descending_v =
#ifdef __cpp_lib_ranges
    std::is_same_v<Less, std::ranges::greater> ||
#endif
    std::is_same_v<Less, std::greater<>> || std::is_same_v<Less, std::greater<T>>;

template <class T>
inline constexpr bool is_number_v =
    (std::is_integral_v<T> && !std::is_same_v<T, bool> && sizeof(T) <= sizeof(std::uint64_t)) ||
    (std::numeric_limits<double>::is_iec559 && (std::is_same_v<T, float> || std::is_same_v<T, double>));

template <class T>
inline constexpr bool is_string_v = std::is_same_v<T, std::string> || std::is_same_v<T, std::string_view>;

/// Maps a number to its *key*: an unsigned integer that is smaller if the number comes earlier.
///
/// Numbers with the same key have the same bits; -0.0 counts as less than 0.0. So there is only one way to arrange
/// numbers by key, and how the work was shared out cannot show in the result.
template <class T, bool Descending>
struct number_key {
  using type = std::conditional_t<sizeof(T) <= sizeof(std::uint32_t), std::uint32_t, std::uint64_t>;

  SPDAG_INLINE type operator()(T number) const noexcept {
    constexpr int top = std::numeric_limits<type>::digits - 1;
    constexpr type sign = type{1} << top;
    type key = 0;
    if constexpr (std::is_floating_point_v<T>) {
      std::memcpy(&key, &number, sizeof key);
      key ^= (0 - (key >> top)) | sign;  // The bits of a negative number grow as it falls.
    } else {
      key = static_cast<type>(+number) ^ (std::is_signed_v<T> ? sign : 0);
    }
    return Descending ? ~key : key;
  }
};

/// The number of bits that `value` needs.
constexpr unsigned width_of(std::uint64_t value) noexcept {
  return value == 0 ? 0 : 64 - static_cast<unsigned>(__builtin_clzll(value));
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
