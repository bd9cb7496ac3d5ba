// The slow paths of a channel. detail/channel_core.hpp has its protocol.
#include <algorithm>
#include <spdag/channel.hpp>
#include <spdag/sleep.hpp>
#include <string>

#include "platform/spin_wait.hpp"
#include "scheduler/front_end.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

channel_core::channel_core(std::ptrdiff_t capacity, bool holder_may_wait)
    : holder_may_wait_(holder_may_wait), capacity_(static_cast<std::size_t>(capacity)) {
  if (capacity < 1) {
    throw std::invalid_argument("spdag: the capacity of a channel is " + std::to_string(capacity) +
                                ", but must be at least 1");
  }
}

// Each look takes the lock's cache line from a holder that is probably in a run of calls. Long pauses let it finish the
// run at the speed of one thread, which is several times that of two which alternate.
unsigned channel_core::await_unlock(unsigned tries) const noexcept {
  constexpr unsigned first_pause = 16, doublings = 4, tries_before_giving_way = 64;
  do {
    for (unsigned turn = first_pause << std::min(tries, doublings); turn > 0; --turn) relax();
    if (tries > doublings) yield_processor();  // The holder may have lost its processor.
    // A move that can throw is often a copy, which may use any construct. So its task may be waiting for this thread.
    if (++tries > tries_before_giving_way && holder_may_wait_) spdag::yield();
  } while (is_locked_.load(std::memory_order_relaxed));  // Only a hint.
  return tries;
}

void channel_end::park(unsigned last_wake) const {
  wait_interruptibly_on(this, wait_kind::signal, [&] { return wakes == last_wake; });
}

void channel_end::wake(const channel_end* end, bool everyone) noexcept {
  wake_on(end, everyone ? wake::everyone : wake::enough);
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
