#include "platform/thread_stack.hpp"

#include <pthread.h>

#include <algorithm>

namespace spdag {
inline namespace v1 {
namespace detail {

address_range find_thread_stack() noexcept {
  // With no limit on its size, the main thread's stack is said to reach the heap, which may yet grow towards it.
  constexpr std::size_t most = std::size_t{256} << 20;
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return {};
  void* bottom = nullptr;
  std::size_t size = 0;
  pthread_attr_getstack(&attributes, &bottom, &size);
  pthread_attr_destroy(&attributes);
  const std::uintptr_t high = reinterpret_cast<std::uintptr_t>(bottom) + size;
  return {high - std::min(size, most), high};
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
