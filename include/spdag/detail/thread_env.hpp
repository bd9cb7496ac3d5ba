#pragma once

#include <atomic>
#include <cstdint>
#include <new>
#include <spdag/dag/sp_vertex.hpp>

namespace spdag {
inline namespace v1 {
namespace detail {

/// A statistic with one writer.
class tally {
 public:
  // These need no pair: nothing is inferred from a count.
  void add(std::uint64_t amount = 1) noexcept { value_.store(get() + amount, std::memory_order_relaxed); }
  std::uint64_t get() const noexcept { return value_.load(std::memory_order_relaxed); }
  void reset() noexcept { value_.store(0, std::memory_order_relaxed); }

 private:
  std::atomic<std::uint64_t> value_{0};
};

/// One real thread, as the dag model sees it.
struct thread_env {
  template <class T>
  using atomic = std::atomic<T>;

  std::uint32_t random() noexcept {
    seed = seed * 6364136223846793005U + 1442695040888963407U;  // Knuth's MMIX generator.
    return static_cast<std::uint32_t>(seed >> 32);
  }
  unsigned processor() const noexcept { return index; }

  static void* allocate(std::size_t size, std::size_t alignment) noexcept {
    if (alignment <= __STDCPP_DEFAULT_NEW_ALIGNMENT__) return ::operator new(size, std::nothrow);
    return ::operator new(size, std::align_val_t{alignment}, std::nothrow);
  }
  static void deallocate(void* memory, std::size_t alignment) noexcept {
    // Not a conditional expression, of which Clang 19 would evaluate both calls.
    if (alignment <= __STDCPP_DEFAULT_NEW_ALIGNMENT__) return ::operator delete(memory);
    ::operator delete(memory, std::align_val_t{alignment});
  }

  void count_nodes(std::size_t count) noexcept { nodes.add(count); }
  static void count_arrive() noexcept {}

  std::uint64_t seed = 0;
  unsigned index = 0;
  tally nodes;
};

using place = sp_vertex<thread_env>;

}  // namespace detail
}  // namespace v1
}  // namespace spdag
