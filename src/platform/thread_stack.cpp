// POSIX does not say where a thread's stack is, yet on_thread_stack must know. So both back ends ask each system in its
// own way.
#include "platform/thread_stack.hpp"

#include <pthread.h>
#include <sys/resource.h>

#ifdef __FreeBSD__
#include <pthread_np.h>
#elif defined(__linux__)
#include <sys/auxv.h>
#endif

#include <algorithm>

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

// With no limit on its size, the main thread's stack is said to reach the heap, which may yet grow towards it.
constexpr std::size_t most_thread_stack = std::size_t{256} << 20;

address_range reported_stack() noexcept {
#ifdef __APPLE__
  const auto high = reinterpret_cast<std::uintptr_t>(pthread_get_stackaddr_np(pthread_self()));
  return {high - pthread_get_stacksize_np(pthread_self()), high};
#else
  pthread_attr_t attributes;
#ifdef __FreeBSD__
  if (pthread_attr_init(&attributes) != 0) return {};
  pthread_attr_get_np(pthread_self(), &attributes);  // A failure leaves the stack null.
#else
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return {};
#endif
  void* bottom = nullptr;
  std::size_t size = 0;
  pthread_attr_getstack(&attributes, &bottom, &size);
  pthread_attr_destroy(&attributes);
  const auto low = reinterpret_cast<std::uintptr_t>(bottom);
  return {low, low == 0 ? 0 : low + size};
#endif
}

}  // namespace

address_range find_thread_stack() noexcept {
  address_range stack = reported_stack();
#if defined(__linux__) && !defined(__GLIBC__)
  // musl reports only the part of the first thread's stack that is mapped so far. The kernel counts the limit from the
  // very top, where it keeps the program's name.
  constexpr std::size_t above_name = std::size_t{64} << 10;
  if (rlimit limit{}; getrlimit(RLIMIT_STACK, &limit) == 0) {
    const std::uintptr_t top = getauxval(AT_EXECFN) + above_name;
    const address_range first{top - std::min<rlim_t>(limit.rlim_cur, most_thread_stack), top};
    if (first.holds(stack.low)) stack.low = first.low;
  }
#endif
  return {stack.high - std::min(stack.high - stack.low, most_thread_stack), stack.high};
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
