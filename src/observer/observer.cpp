#include "observer/observer.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

[[gnu::noinline]] observed_thread& observed_thread::current() noexcept {
  static std::atomic<track_id> tracks_made{0};
  static thread_local observed_thread own;
  asm volatile("");  // Keeps the compiler from finding the function pure.
  if (SPDAG_UNLIKELY(own.track == 0)) own.track = ++tracks_made;
  return own;
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
