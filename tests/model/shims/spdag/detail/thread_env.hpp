// Stands in for the shipped header: a thread whose memory and coins are the checker's.
#pragma once

#include <spdag/detail/atomic.hpp>

namespace spdag {
inline namespace v1 {
namespace detail {

struct thread_env {
  template <class T>
  using atomic = detail::atomic<T>;

  static std::uint32_t random() noexcept { return model::choose(256) * 0x01010101U; }
  unsigned processor() const noexcept { return index; }

  static void* allocate(std::size_t size, std::size_t alignment) noexcept { return model::allocate(size, alignment); }
  static void deallocate(void* memory, std::size_t /*alignment*/, model::site from = model::site::here()) noexcept {
    model::deallocate(memory, from);
  }

  static void count_nodes(std::size_t /*count*/) noexcept {}
  static void count_arrive() noexcept {}

  unsigned index = 0;
};

struct place {};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
