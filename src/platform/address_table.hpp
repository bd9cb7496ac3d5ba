// One table of buckets for the whole process, in which an address picks a bucket.
#pragma once

#include <array>
#include <cstdint>
#include <new>
#include <spdag/detail/task.hpp>

#include "platform/process.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

inline std::uint8_t hash_of_address(const void* address) noexcept {
  return static_cast<std::uint8_t>((reinterpret_cast<std::uintptr_t>(address) * 0x9e3779b97f4a7c15) >> 56);
}

template <class Bucket>
class address_table {
 public:
  static Bucket& at(const void* address) noexcept { return buckets()[hash_of_address(address)]; }

  /// Call it once. The child of a fork() has none of the threads that were using the table, and gets an empty one.
  static void prepare() noexcept {
    buckets();
    on_fork_in_child([] { ::new (&buckets()) table; });
  }

 private:
  using table = std::array<Bucket, 256>;

  // It is made on first use and never destroyed, since static constructors and destructors may need it.
  static table& buckets() noexcept {
    static uninitialized<table> room;
    static auto* const made = ::new (&room) table;
    return *made;
  }
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
