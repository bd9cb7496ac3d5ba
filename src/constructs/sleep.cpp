#include <spdag/sleep.hpp>
#include <thread>

#include "scheduler/front_end.hpp"

namespace spdag {
inline namespace v1 {

void yield() noexcept { detail::running_scheduler() != nullptr ? detail::give_way() : std::this_thread::yield(); }

void detail::sleep_to(time_limit limit) {
  if (running_scheduler() != nullptr) throw_if_cancelled();
  // Nobody wakes this key.
  while (time_limit::clock::now() < limit) wait_interruptibly_on(&limit, wait_kind::signal, [] { return true; }, limit);
}

}  // namespace v1
}  // namespace spdag
