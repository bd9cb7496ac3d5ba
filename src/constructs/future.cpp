#include <spdag/detail/future_core.hpp>

#include "constructs/submitted_job.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

future_core::future_core() noexcept {
  strand* maker = strand::current();
  if (SPDAG_LIKELY(maker == nullptr)) return;
  const off_the_clock paused(maker);
  recorded_.reset(new (std::nothrow) recorded_future(*maker));
  if (!recorded_) maker->whole.ran_out_of_memory = true;
}

future_core::~future_core() = default;

void future_core::retain() noexcept {
  references_.fetch_add(1, std::memory_order_relaxed);  // Needs no pair: the caller has a reference already.
}

bool future_core::drop_reference() noexcept {
  sanitizer::release(&references_);
  if (--references_ != 0) return false;
  sanitizer::acquire(&references_);
  return true;
}

void future_core::release() noexcept {
  if (!drop_reference()) return;
  lock_.lock();  // The publisher may still be on its way out.
  lock_.unlock();
  delete this;
}

bool future_core::wait_until(std::chrono::steady_clock::time_point deadline) const {
  strand* waiter = recorded_ ? recorded_->caller() : nullptr;
  const off_the_clock paused(waiter);
  if (!ready_.wait_until(deadline)) return false;
  if (waiter != nullptr) waiter->follow(recorded_->longest(recorded_->origin));
  return true;
}

void future_core::note_setter() noexcept {
  strand* setter = recorded_ ? recorded_->caller() : nullptr;
  const off_the_clock paused(setter);
  if (setter == nullptr) return;
  // The waiter may end the recording before this strand ends.
  setter->whole.credit(setter->at.box, std::exchange(setter->done, {}));
  recorded_->note(setter->at);
}

void future_core::rethrow_if_failed() {
  if (was_cancelled_) throw cancelled();
  if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
}

// A loop, not recursion, since a chain of unwrapped futures can be as long as a program's run.
void future_core::publish(ptr state, std::exception_ptr error) noexcept {
  while (state) {
    future_core* ready = state.detach();
    std::unique_lock guard(ready->lock_);
    ready->published_ = true;
    ready->was_cancelled_ = ready->cancel_requested_;
    ready->error_ = std::exchange(error, nullptr);
    ptr listener = std::move(ready->listener_);
    const bool unwanted = ready->drop_reference();
    if (!unwanted) ready->ready_.set();
    guard.unlock();
    if (unwanted) delete ready;
    if (listener) state = note_input_ready(std::move(listener), error);
  }
}

bool future_core::begin_cancel() noexcept {
  const std::lock_guard guard(lock_);
  return !published_ && !cancel_requested_.exchange(true);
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
    if (state->claim_for_cancel()) publish(std::move(state), nullptr);
  }
  region::announce_change();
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
  std::unique_lock own(state->lock_);
  const std::size_t count = state->inputs_.size();
  state->awaited_ = count + 1;
  own.unlock();
  std::exception_ptr error;
  for (std::size_t index = 0; index < count; ++index) {
    const ptr each = state->input(index);
    if (state->cancel_requested_) each->cancel();
    if (const std::lock_guard guard(each->lock_); !each->published_) {
      each->listener_ = state;
      continue;
    }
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
  if (recorded_future* own = state->recorded_.get()) {
    own->note(own->origin);
    for (std::size_t index = 0; const ptr each = state->input(index); ++index) {
      recorded_future* other = each->recorded_.get();
      if (other != nullptr && other->keeps == own->keeps) own->note(other->longest(other->origin));
    }
  }
  try {
    if (state->prepared_job_) {
      submitted_job::launch_prepared(state);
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

void future_core::end_job(ptr state, std::exception_ptr error) noexcept {
  state->drop_body();
  if (!error && state->input(0)) return await_inputs(std::move(state));
  state->take_inputs();
  publish(std::move(state), std::move(error));
}

void future_core::submit_to(const scheduler* target) {
  core& chosen = target != nullptr ? core::of(*target) : core::current();
  ptr self(this);
  submitted_job::launch(std::make_unique<submitted_job>(chosen), chosen, self);
}

void future_core::prepare_job() { prepared_job_ = std::make_unique<submitted_job>(core::current()); }

}  // namespace detail
}  // namespace v1
}  // namespace spdag
