// condition_variable: a count of notifications, on which waiters park as on a futex.
//
// Invariant: a waiter reads the count before it unlocks the mutex, and parks only if that has not changed. So whoever
// takes the mutex afterwards and notifies either stops it from parking or finds it parked. That second read is the
// waiter's last use of the object, and may come after the notification, so the destructor waits for it.
#include <spdag/sync.hpp>

#include "platform/spin_wait.hpp"
#include "scheduler/front_end.hpp"

namespace spdag {
inline namespace v1 {

condition_variable::~condition_variable() {
  // An arriving task is never suspended, so it is running on some other thread.
  while (arriving_ != 0) detail::yield_processor();
  detail::sanitizer::acquire(&arriving_);
}

void condition_variable::notify_one() noexcept {
  detail::program_observer::tell(detail::happening::notify, this);
  ++notifications_;
  detail::wake_on(this, detail::wake::enough);
}

void condition_variable::notify_all() noexcept {
  detail::program_observer::tell(detail::happening::notify, this);
  ++notifications_;
  detail::wake_on(this, detail::wake::everyone);
}

bool condition_variable::wait_by(std::unique_lock<mutex>& lock, detail::time_limit limit) {
  if (!lock.owns_lock()) throw usage_error("spdag: a wait on a condition_variable needs a lock that owns its mutex");
  bool is_arriving = true;
  const auto arrive = [&] {
    if (!std::exchange(is_arriving, false)) return;
    detail::sanitizer::release(&arriving_);
    --arriving_;
  };
  const unsigned seen = notifications_;
  ++arriving_;
  // The unique_lock is left alone, since the mutex is held again on every way out.
  mutex& held = *lock.mutex();
  const detail::scope_guard relock([&] {
    arrive();
    detail::program_observer::tell(detail::happening::acquire, this);
    held.lock_without_fail();
  });
  detail::program_observer::tell(detail::happening::await, &held.state_);
  held.unlock();
  if (limit != detail::time_limit::max() && detail::time_limit::clock::now() >= limit) return false;
  const auto is_blocked = [&] {
    const bool is_unchanged = notifications_ == seen;
    arrive();
    return is_unchanged;
  };
  return detail::wait_on(this, detail::wait_kind::signal, is_blocked, limit);
}

}  // namespace v1
}  // namespace spdag
