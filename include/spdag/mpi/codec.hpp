// How values cross ranks.
#pragma once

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

/// Specialise this for a type that is not trivially copyable, or that holds a pointer, with
///   static void encode(const T&, encoder&);
///   static T decode(decoder&);
template <class T, class Enable = void>
struct codec;

class encoder {
 public:
  /// Appends to `out`.
  explicit encoder(std::string& out) noexcept : out_(out), start_(out.size()) {}

  template <class T>
  void put(const T& value) {
    codec<T>::encode(value, *this);
  }

  /// Throws std::length_error past max_message_size.
  SPDAG_PER_MODE void put_bytes(const void* first, std::size_t count) {
    if (count > max_message_size - (out_.size() - start_))
      SPDAG_THROW(std::length_error("spdag: a message is larger than mpi::max_message_size, which is 256 MiB"));
    if (count != 0) out_.append(static_cast<const char*>(first), count);
  }

 private:
  std::string& out_;
  std::size_t start_;
};

class decoder {
 public:
  /// `in` must outlive it.
  explicit decoder(std::string_view in) noexcept : rest_(in) {}

  template <class T>
  T get() {
    return codec<T>::decode(*this);
  }

  /// The next `count` bytes. Throws usage_error if there are fewer.
  SPDAG_PER_MODE std::string_view get_bytes(std::size_t count) {
    if (count > rest_.size())
      SPDAG_THROW(usage_error("spdag: an mpi::codec's decode reads more than its encode wrote"));
    return std::exchange(rest_, rest_.substr(count)).substr(0, count);
  }

  std::size_t remaining() const noexcept { return rest_.size(); }

 private:
  std::string_view rest_;
};

template <class T, class Enable>
struct codec : detail::built_in_codec<T> {
  static_assert(std::is_trivially_copyable_v<T>, "what crosses ranks must be trivially copyable or have an mpi::codec");
  static_assert(!std::is_pointer_v<T> && !std::is_same_v<T, std::string_view>,
                "an address means nothing on another rank: send a value, or a lambda that calls the function");
  static void encode(const T& value, encoder& out) {
    if constexpr (std::is_empty_v<T>) {
      out.put(std::array<char, sizeof(T)>{});  // It has no byte that was ever written.
    } else {
      out.put_bytes(std::addressof(value), sizeof(T));
    }
  }

  static T decode(decoder& in) {
    detail::uninitialized<T> room;
    std::memcpy(static_cast<void*>(&room), in.get_bytes(sizeof(T)).data(), sizeof(T));
    return std::move(room.get());
  }
};

template <class Char>
struct codec<std::basic_string<Char>> {
  static void encode(const std::basic_string<Char>& text, encoder& out) {
    out.put(std::uint64_t{text.size() * sizeof(Char)});
    out.put_bytes(text.data(), text.size() * sizeof(Char));
  }

  static std::basic_string<Char> decode(decoder& in) {
    const std::string_view bytes = in.get_bytes(in.get<std::uint64_t>());
    std::basic_string<Char> text(bytes.size() / sizeof(Char), Char());
    std::memcpy(text.data(), bytes.data(), text.size() * sizeof(Char));
    return text;
  }
};

template <class T>
struct codec<std::vector<T>> : detail::built_in_codec<std::vector<T>> {
  static void encode(const std::vector<T>& values, encoder& out) {
    out.put(std::uint64_t{values.size()});
    if constexpr (is_flat) {
      out.put_bytes(values.data(), values.size() * sizeof(T));
    } else {
      for (const auto& each : values) out.put<T>(each);
    }
  }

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

template <class First, class Second>
struct codec<std::pair<First, Second>> {
  static void encode(const std::pair<First, Second>& both, encoder& out) {
    out.put(both.first);
    out.put(both.second);
  }

  static std::pair<First, Second> decode(decoder& in) { return {in.get<First>(), in.get<Second>()}; }
};

}  // namespace mpi
}  // namespace v1
}  // namespace spdag

#include <spdag/detail/restore_macros.hpp>
