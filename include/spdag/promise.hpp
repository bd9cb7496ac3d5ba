#pragma once

#include <spdag/detail/hide_macros.hpp>

#include <spdag/detail/scope_guard.hpp>
#include <spdag/future.hpp>

namespace spdag {
inline namespace v1 {
namespace detail {

/// The error of a promise that is destroyed unset, or a std::bad_alloc if there is no memory for that.
SPDAG_API std::exception_ptr broken_promise() noexcept;

template <class T>
struct promised_state final : future_state<T> {
  /// A set and a cancel race for the right to publish.
  bool claim_for_cancel() noexcept override { return !claimed.exchange(true); }
  void settle(std::exception_ptr error) noexcept {
    if (claimed.exchange(true)) return;
    this->note_setter();
    future_core::publish(future_core::ptr(this), std::move(error));
  }

  std::atomic<bool> retrieved{false}, satisfied{false}, claimed{false};
};

}  // namespace detail

/// The other end of a future, for any thread to set. Its errors are those of std::promise: misuse throws
/// std::future_error, and one that is destroyed unset breaks its future. A set after a cancel is ignored.
template <class T>
class promise {
 public:
  promise() : state_(new detail::promised_state<T>) {}
  promise(promise&&) noexcept = default;
  promise& operator=(promise&& other) noexcept {
    promise replaced(std::move(other));
    std::swap(state_, replaced.state_);
    return *this;
  }
  ~promise() {
    if (!state_ || state_->satisfied) return;
    state_->settle(detail::broken_promise());
  }

  SPDAG_PER_MODE future<T> get_future() {
    if (state().retrieved.exchange(true)) SPDAG_THROW(std::future_error(std::future_errc::future_already_retrieved));
    return detail::future_access::make<T>(state_.get());
  }

  template <class U = T, class = std::enable_if_t<std::is_void_v<U>>>
  SPDAG_PER_MODE void set_value() {
    emplace();
  }
  template <class U = T, class = std::enable_if_t<!std::is_void_v<T> && std::is_constructible_v<T, U&&>>>
  SPDAG_PER_MODE void set_value(U&& value) {
    emplace(std::forward<U>(value));
  }

  /// Throws usage_error for a null `error`.
  SPDAG_PER_MODE void set_exception(std::exception_ptr error) {
    if (!error) SPDAG_THROW(usage_error("spdag: set_exception needs an exception, and was given a null exception_ptr"));
    satisfy().settle(std::move(error));
  }

 private:
  SPDAG_PER_MODE detail::promised_state<T>& state() const {
    if (!state_) SPDAG_THROW(std::future_error(std::future_errc::no_state));
    return *state_.get();
  }

  SPDAG_PER_MODE detail::promised_state<T>& satisfy() const {
    if (state().satisfied.exchange(true)) SPDAG_THROW(std::future_error(std::future_errc::promise_already_satisfied));
    return state();
  }

  template <class... Args>
  SPDAG_PER_MODE void emplace(Args&&... args) {
    detail::promised_state<T>& shared = satisfy();
    detail::scope_guard undo([&] { shared.satisfied = false; });
    shared.value.emplace(std::forward<Args>(args)...);
    undo.dismiss();
    shared.settle(nullptr);
  }

  detail::state_ptr<detail::promised_state<T>> state_;
};

}  // namespace v1
}  // namespace spdag

#include <spdag/detail/restore_macros.hpp>
