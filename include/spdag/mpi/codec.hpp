// How values cross ranks.
#pragma once

/// @addtogroup topic_mpi_codecs

#include <spdag/detail/hide_macros.hpp>

#include <array>
#include <cstdint>
#include <cstring>
#include <spdag/detail/result.hpp>
#include <spdag/errors.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace spdag {
inline namespace v1 {
namespace detail {

/// The base of a codec for T that the program has not replaced.
template <class T>
struct built_in_codec {};

}  // namespace detail
namespace mpi {

/// The most bytes that a shipped callable, a task or a result may encode to.
inline constexpr std::size_t max_message_size = std::size_t{256} << 20;

template <class T, class Enable = void>
struct codec;

/// Turns values into the bytes that cross ranks. A codec's `encode` writes to one.
class encoder {
 public:
  /// Makes an encoder that appends to `out`, which must outlive it.
  explicit encoder(std::string& out) noexcept : out_(out), start_(out.size()) {}

  /// Appends `value` through its codec. Throws what that throws, which is std::length_error past max_message_size.
  template <class T>
  void put(const T& value) {
    codec<T>::encode(value, *this);
  }

  /// Appends the `count` bytes at `first`. Throws std::length_error if this encoder would pass max_message_size.
  SPDAG_PER_MODE void put_bytes(const void* first, std::size_t count) {
    if (count > max_message_size - (out_.size() - start_))
      SPDAG_THROW(std::length_error("spdag: a message is larger than mpi::max_message_size, which is 256 MiB"));
    if (count != 0) out_.append(static_cast<const char*>(first), count);
  }

 private:
  std::string& out_;
  std::size_t start_;
};

/// Reads values back in the order in which an encoder wrote them. A codec's `decode` reads from one.
class decoder {
 public:
  /// Makes a decoder that reads the bytes of `in`, which must outlive it.
  explicit decoder(std::string_view in) noexcept : rest_(in) {}

  /// Reads the next value through its codec. Throws what that throws, which is usage_error if too few bytes remain.
  template <class T>
  T get() {
    return codec<T>::decode(*this);
  }

  /// Reads the next `count` bytes, as a view into the input. Throws usage_error if there are fewer.
  SPDAG_PER_MODE std::string_view get_bytes(std::size_t count) {
    if (count > rest_.size())
      SPDAG_THROW(usage_error("spdag: an mpi::codec's decode reads more than its encode wrote"));
    return std::exchange(rest_, rest_.substr(count)).substr(0, count);
  }

  /// Returns the number of bytes that have not been read.
  std::size_t remaining() const noexcept { return rest_.size(); }

 private:
  std::string_view rest_;
};

/// Says how a T crosses ranks, which by default is as a copy of its bytes.
///
/// Specialise it, with the same two static functions, for a type that is not trivially copyable or that holds a
/// pointer. `Enable` defaults to void, and is for a partial specialisation that uses std::enable_if_t.
template <class T, class Enable>
struct codec : detail::built_in_codec<T> {
  static_assert(std::is_trivially_copyable_v<T>, "what crosses ranks must be trivially copyable or have an mpi::codec");
  static_assert(!std::is_pointer_v<T> && !std::is_same_v<T, std::string_view>,
                "an address means nothing on another rank: send a value, or a lambda that calls the function");
  /// Writes the bytes of `value` to `out`.
  static void encode(const T& value, encoder& out) {
    if constexpr (std::is_empty_v<T>) {
      out.put(std::array<char, sizeof(T)>{});  // It has no byte that was ever written.
    } else {
      out.put_bytes(std::addressof(value), sizeof(T));
    }
  }

  /// Reads a value that encode() wrote.
  static T decode(decoder& in) {
    detail::uninitialized<T> room;
    std::memcpy(static_cast<void*>(&room), in.get_bytes(sizeof(T)).data(), sizeof(T));
    return std::move(room.get());
  }
};

/// Lets strings cross ranks.
template <class Char>
struct codec<std::basic_string<Char>> {
  /// Writes the length of `text`, and then its characters.
  static void encode(const std::basic_string<Char>& text, encoder& out) {
    out.put(std::uint64_t{text.size() * sizeof(Char)});
    out.put_bytes(text.data(), text.size() * sizeof(Char));
  }

  /// Reads a string that encode() wrote.
  static std::basic_string<Char> decode(decoder& in) {
    const std::string_view bytes = in.get_bytes(in.get<std::uint64_t>());
    std::basic_string<Char> text(bytes.size() / sizeof(Char), Char());
    std::memcpy(text.data(), bytes.data(), text.size() * sizeof(Char));
    return text;
  }
};

/// Lets a vector cross ranks if its elements can.
template <class T>
struct codec<std::vector<T>> : detail::built_in_codec<std::vector<T>> {
  /// Writes the number of `values`, and then each of them.
  static void encode(const std::vector<T>& values, encoder& out) {
    out.put(std::uint64_t{values.size()});
    if constexpr (is_flat) {
      out.put_bytes(values.data(), values.size() * sizeof(T));
    } else {
      for (const auto& each : values) out.put<T>(each);
    }
  }

  /// Reads a vector that encode() wrote.
  static std::vector<T> decode(decoder& in) {
    const auto count = in.get<std::uint64_t>();
    std::vector<T> values;
    if constexpr (is_flat) {
      const std::string_view bytes = in.get_bytes(count * sizeof(T));
      values.resize(count);
      if (count != 0) std::memcpy(values.data(), bytes.data(), bytes.size());
    } else {
      while (values.size() < count) values.push_back(in.get<T>());
    }
    return values;
  }

 private:
  static constexpr bool is_flat = std::is_arithmetic_v<T> && !std::is_same_v<T, bool>;
};

/// Lets a pair cross ranks if both its members can.
template <class First, class Second>
struct codec<std::pair<First, Second>> {
  /// Writes the first member, and then the second.
  static void encode(const std::pair<First, Second>& both, encoder& out) {
    out.put(both.first);
    out.put(both.second);
  }

  /// Reads a pair that encode() wrote.
  static std::pair<First, Second> decode(decoder& in) { return {in.get<First>(), in.get<Second>()}; }
};

}  // namespace mpi
}  // namespace v1
}  // namespace spdag

#include <spdag/detail/restore_macros.hpp>
