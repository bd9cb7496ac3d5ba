#include "constructs/future_timer.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

class alarm_state final : public future_state<void> {
 public:
  alarm_state() noexcept { value.emplace(); }

 private:
  /// The timer and a cancel race for the right to publish.
  bool claim_for_cancel() noexcept override { return !is_claimed_.exchange(true); }

  std::atomic<bool> is_claimed_{false};
};

}  // namespace

void future_timer::attach(future_core& state, time_limit limit, purpose why) {
  if (why == purpose::complete) state.is_alarm_ = true;
  auto fresh = std::make_unique<future_timer>(state, why);
  for (;; fresh->start_thread()) {
    const std::lock_guard guard(state.lock_);
    if (state.published_ || state.cancel_.is_set()) return;
    if (state.timer_ != nullptr && state.timer_->is_due_by(limit)) return;
    if (!fresh->try_set(limit)) continue;
    if (state.timer_ != nullptr && !try_detach(state)) {
      // The thread needs the state's lock to finish with the old timer, so it cannot have begun on the new one.
      [[maybe_unused]] const bool was_in_time = fresh->clear();
      assert(was_in_time);
      return;
    }
    state.retain();
    state.timer_ = fresh.release();
    return;
  }
}

bool future_timer::try_detach(future_core& state) noexcept {
  if (!state.timer_->clear()) return false;
  delete std::exchange(state.timer_, nullptr);
  state.drop_reference();
  return true;
}

void future_timer::publish_later(std::exception_ptr error) noexcept {
  why_ = purpose::publish;
  state_.error_ = std::move(error);
  state_.drop_reference();
}

void future_timer::expire() noexcept {
  future_core& state = state_;
  std::unique_lock guard(state.lock_);  // Whoever attached this timer has finished by now.
  if (why_ == purpose::cancel) {
    guard.unlock();
    state.cancel();
    guard.lock();
  }
  assert(state.timer_ == this);
  const bool publishes = why_ == purpose::publish || (why_ == purpose::complete && state.claim_for_cancel());
  delete std::exchange(state.timer_, nullptr);
  future_core::ptr kept(publishes ? &state : nullptr);
  state.drop_reference();  // Never the last: whoever is to publish the state has one.
  std::exception_ptr error = std::exchange(state.error_, nullptr);
  guard.unlock();
  future_core::publish(std::move(kept), std::move(error));
}

future<void> ready_at(time_limit limit) {
  future<void> result = future_access::make<void>(new alarm_state);
  future_core& state = future_access::state(result);
  if (limit == time_limit::min()) {
    future_core::publish(future_core::ptr(&state), nullptr);
  } else {
    future_timer::attach(state, limit, future_timer::purpose::complete);
  }
  return result;
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
