#pragma once

/// @addtogroup topic_futures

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
  /// Makes a promise that has not been set. Throws std::bad_alloc.
  promise() : state_(new detail::promised_state<T>) {}
  /// Takes over another promise. Using that one afterwards throws std::future_error.
  promise(promise&&) noexcept = default;
  /// Gives up this promise, as the destructor does, and takes over `other`.
  promise& operator=(promise&& other) noexcept {
    promise replaced(std::move(other));
    std::swap(state_, replaced.state_);
    return *this;
  }
  /// Unless the promise was set, makes its future throw a std::future_error with the code `broken_promise`.
  ~promise() {
    if (!state_ || state_->satisfied) return;
    state_->settle(detail::broken_promise());
  }

  /// Returns the future that this promise sets. A second call throws std::future_error.
  SPDAG_PER_MODE future<T> get_future() {
    if (state().retrieved.exchange(true)) SPDAG_THROW(std::future_error(std::future_errc::future_already_retrieved));
    return detail::future_access::make<T>(state_.get());
  }

  /// Makes the future of a `promise<void>` ready. Throws std::future_error if the promise has been set.
  template <class U = T, class = std::enable_if_t<std::is_void_v<U>>>
  SPDAG_PER_MODE void set_value() {
    emplace();
  }
  /// Makes the future ready with a T that is made from `value`. Throws std::future_error if the promise has been set.
  /// If T's constructor throws, the promise stays unset.
  template <class U = T, class = std::enable_if_t<!std::is_void_v<T> && std::is_constructible_v<T, U&&>>>
  SPDAG_PER_MODE void set_value(U&& value) {
    emplace(std::forward<U>(value));
  }

  /// Makes the future ready with `error`, which its get() throws. Throws usage_error for a null `error`, and
  /// std::future_error if the promise has been set.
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
