// Stands in for the shipped header: std::atomic's interface on the checker's words.
#pragma once

#include <spdag/detail/config.hpp>
#include <type_traits>

#include "checker.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

template <class T>
class atomic {
  using order = std::memory_order;
  using site = model::site;
  static constexpr order seq_cst = std::memory_order_seq_cst;

 public:
  atomic(T value, site from = site::here()) noexcept : word_(encode(value), from) {}

  T load(order how = seq_cst, site from = site::here()) const noexcept { return decode(word_.load(how, from)); }

  void store(T value, order how = seq_cst, site from = site::here()) noexcept { word_.store(encode(value), how, from); }

  T exchange(T value, order how = seq_cst, site from = site::here()) noexcept {
    return decode(word_.exchange(encode(value), how, from));
  }

  T fetch_add(T value, order how = seq_cst, site from = site::here()) noexcept {
    return decode(word_.fetch_add(value, how, from));
  }

  T fetch_sub(T value, order how = seq_cst, site from = site::here()) noexcept {
    return decode(word_.fetch_add(0 - encode(value), how, from));
  }

  T fetch_or(T value, order how = seq_cst, site from = site::here()) noexcept {
    return decode(word_.fetch_or(value, how, from));
  }

  T fetch_and(T value, order how = seq_cst, site from = site::here()) noexcept {
    return decode(word_.fetch_and(value, how, from));
  }

  bool compare_exchange_strong(T& expected, T value, site from = site::here()) noexcept {
    return compare_exchange_strong(expected, value, seq_cst, seq_cst, from);
  }

  bool compare_exchange_strong(T& expected, T value, order success, order failure, site from = site::here()) noexcept {
    std::uint64_t seen = encode(expected);
    const bool replaced = word_.compare_exchange(seen, encode(value), success, failure, from);
    expected = decode(seen);
    return replaced;
  }

 private:
  static std::uint64_t encode(T value) noexcept {
    if constexpr (std::is_pointer_v<T>) {
      return reinterpret_cast<std::uintptr_t>(value);
    } else {
      return value;
    }
  }

  static T decode(std::uint64_t bits) noexcept {
    if constexpr (std::is_pointer_v<T>) {
      return reinterpret_cast<T>(static_cast<std::uintptr_t>(bits));
    } else {
      return static_cast<T>(bits);
    }
  }

  model::word word_;
};

/// Relacy runs each thread's operations in program order, so a compiler barrier means nothing to it.
inline void light_fence() noexcept {}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
