#include <spdag/detail/future_core.hpp>

#include "constructs/future_follower.hpp"
#include "constructs/future_timer.hpp"
#include "constructs/submitted_job.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

future_core::future_core() noexcept {
  if (observed_task* maker = observed_thread::current().task(); SPDAG_UNLIKELY(maker != nullptr))
    observed_ = maker->make_future();
}

future_core::~future_core() = default;

void future_core::retain() noexcept {
  references_.fetch_add(1, std::memory_order_relaxed);  // Needs no pair: the caller has a reference already.
}

bool future_core::drop_reference() noexcept {
  sanitizer::release(&references_);
  program_observer::tell(happening::release, &references_);
  if (--references_ != 0) return false;
  program_observer::tell(happening::acquire, &references_);
  sanitizer::acquire(&references_);
  return true;
}

void future_core::release() noexcept {
  if (SPDAG_UNLIKELY(is_alarm_) && references_ == 2) {
    const std::lock_guard guard(lock_);
    if (timer_ != nullptr) future_timer::try_detach(*this);  // It had the only other reference.
  }
  if (!drop_reference()) return;
  lock_.lock();  // The publisher may still be on its way out.
  lock_.unlock();
  delete this;
}

bool future_core::wait_until(std::chrono::steady_clock::time_point deadline) const {
  const unobserved paused(observed_ ? observed_thread::current().task() : nullptr);
  if (!ready_.wait_until(deadline)) return false;
  if (observed_) observed_->join();
  return true;
}

void future_core::wait_interruptibly() const {
  const unobserved paused(observed_ ? observed_thread::current().task() : nullptr);
  ready_.wait_interruptibly();
  if (observed_) observed_->join();
}

void future_core::note_setter() noexcept {
  if (observed_) observed_->signal(nullptr);
}

// The point was made before the callable was stored. That is too short a time for a recording to care about.
void future_core::note_launch() noexcept {
  if (program_observer::exists()) note_setter();
}

void future_core::rethrow_if_failed() {
  if (was_cancelled_) throw cancelled();
  if (error_) std::rethrow_exception(is_shared_ ? error_ : std::exchange(error_, nullptr));
}

// A loop, not recursion, since a chain of unwrapped futures can be as long as a program's run.
void future_core::publish(ptr state, std::exception_ptr error) noexcept {
  // What this completes in its turn follows other tasks besides the caller.
  const unobserved paused(program_observer::exists() ? observed_thread::current().task() : nullptr);
  for (ptr followers; state || followers;) {
    future_core* ready = state ? state.detach() : future_follower::pop(followers).detach();
    std::unique_lock guard(ready->lock_);
    if (SPDAG_UNLIKELY(ready->timer_ != nullptr) && !future_timer::try_detach(*ready)) {
      ready->timer_->publish_later(std::exchange(error, nullptr));
      continue;
    }
    ready->published_ = true;
    ready->was_cancelled_ = ready->cancel_.is_set();
    ready->error_ = std::exchange(error, nullptr);
    ptr listener = std::move(ready->listener_);
    const bool is_shared = ready->is_shared_;
    const bool unwanted = ready->drop_reference();
    if (!unwanted) ready->ready_.set();
    guard.unlock();
    if (unwanted) {
      delete ready;  // It has no listener or follower, since either would have a reference.
      continue;
    }
    if (!listener) continue;
    if (is_shared) {
      future_follower::push_all(std::move(listener), followers);
    } else {
      listener->notice(*ready);
      state = note_input_ready(std::move(listener), error);
    }
  }
}

bool future_core::begin_cancel() noexcept {
  const std::lock_guard guard(lock_);
  if (published_ || cancel_.is_set()) return false;
  cancel_.set();
  if (timer_ != nullptr) future_timer::try_detach(*this);
  return true;
}

void future_core::cancel() noexcept {
  if (!begin_cancel()) return;
  for (ptr pending(this); pending;) {
    ptr state = std::move(pending);
    pending = std::move(state->next_to_cancel_);
    for (std::size_t index = 0;; ++index) {
      ptr each = state->input(index);
      if (!each) break;
      if (!each->begin_cancel()) continue;
      each->next_to_cancel_ = std::move(pending);
      pending = std::move(each);
    }
    cancel_scope::announce_change(&state->cancel_, state->cancel_.listeners());
    if (state->claim_for_cancel()) publish(std::move(state), nullptr);
  }
}

void future_core::cancel_at(time_limit limit) {
  if (limit == time_limit::min()) return cancel();
  if (limit != time_limit::max() && !is_ready()) future_timer::attach(*this, limit, future_timer::purpose::cancel);
}

void future_core::cancel_inputs() noexcept {
  for (std::size_t index = 0; const ptr each = input(index); ++index) each->cancel();
}

void future_core::share() noexcept {
  const std::lock_guard guard(lock_);
  assert(!listener_);
  is_shared_ = true;
}

future<void> follower_of(future_core& shared) {
  auto* const follower = new future_follower(shared);
  future<void> result = future_access::make<void>(follower);
  follower->follow();
  return result;
}

void future_core::reserve_inputs(std::size_t count) {
  const std::lock_guard guard(lock_);
  inputs_.reserve(count);
}

future_core::ptr future_core::input(std::size_t index) noexcept {
  const std::lock_guard guard(lock_);
  return index < inputs_.size() ? inputs_[index] : ptr();
}

std::vector<future_core::ptr> future_core::take_inputs() noexcept {
  const std::lock_guard guard(lock_);
  return std::exchange(inputs_, {});
}

void future_core::add_input(future_core& added) noexcept {
  const std::lock_guard guard(lock_);
  inputs_.emplace_back(&added);
}

void future_core::await_inputs(ptr state) noexcept {
  state->note_launch();
  const unobserved paused(program_observer::exists() ? observed_thread::current().task() : nullptr);
  std::unique_lock own(state->lock_);
  const std::size_t count = state->inputs_.size();
  state->awaited_ = count + 1;
  own.unlock();
  std::exception_ptr error;
  for (std::size_t index = 0; index < count; ++index) {
    const ptr each = state->input(index);
    if (state->cancel_.is_set()) each->cancel();
    if (const std::lock_guard guard(each->lock_); !each->published_) {
      each->listener_ = state;
      continue;
    }
    state->notice(*each.get());
    note_input_ready(state, error);
  }
  state = note_input_ready(std::move(state), error);
  publish(std::move(state), std::move(error));
}

// Gives the state back if it is now to be published, with `error`.
future_core::ptr future_core::note_input_ready(ptr state, std::exception_ptr& error) noexcept {
  if (const std::lock_guard guard(state->lock_); --state->awaited_ != 0) {
    state.detach()->drop_reference();  // Never the last: an input that is not ready has one.
    return {};
  }
  for (std::size_t index = 0; const ptr each = state->observed_ ? state->input(index) : ptr(); ++index) {
    if (each->observed_) state->observed_->signal(each->observed_.get());
  }
  try {
    if (state->prepared_job_) {
      submitted_job::start(std::move(state->prepared_job_), state);
      return {};
    }
    state->collect();
  } catch (...) {
    error = std::current_exception();
  }
  state->drop_body();
  state->take_inputs();
  return state;
}

void future_core::run_body_as_task() {
  const auto body = [this] { run_body(); };
  observed_ ? observed_->run_task({}, body) : body();
}

void future_core::end_job(ptr state, std::exception_ptr error) noexcept {
  state->drop_body();
  // Only the job changes the inputs by now, so it can read them without the lock.
  if (!state->inputs_.empty()) {
    if (!error) return await_inputs(std::move(state));
    state->take_inputs();
  }
  publish(std::move(state), std::move(error));
}

void future_core::submit_to(const scheduler* target, std::optional<priority> level) {
  note_launch();
  ptr self(this);
  submitted_job::start(submitted_job::make(target, false, level), self);
}

void future_core::submit_as_finish() {
  note_launch();
  ptr self(this);
  submitted_finish::start(std::make_unique<submitted_finish>(nullptr), self);
}

void future_core::prepare_job() { prepared_job_ = submitted_job::make(nullptr, true); }

}  // namespace detail
}  // namespace v1
}  // namespace spdag
