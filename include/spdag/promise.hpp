#pragma once

#include <spdag/detail/scope_guard.hpp>
#include <spdag/future.hpp>

namespace spdag {
inline namespace v1 {
namespace detail {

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
    std::exception_ptr error;
    try {
      error = std::make_exception_ptr(std::future_error(std::future_errc::broken_promise));
    } catch (const std::bad_alloc&) {
      error = std::current_exception();
    }
    state_->settle(std::move(error));
  }

  future<T> get_future() {
    if (state().retrieved.exchange(true)) throw std::future_error(std::future_errc::future_already_retrieved);
    return detail::future_access::make<T>(state_.get());
  }

  template <class U = T, class = std::enable_if_t<std::is_void_v<U>>>
  void set_value() {
    emplace();
  }
  template <class U = T, class = std::enable_if_t<!std::is_void_v<T> && std::is_constructible_v<T, U&&>>>
  void set_value(U&& value) {
    emplace(std::forward<U>(value));
  }

  /// Throws usage_error for a null `error`.
  void set_exception(std::exception_ptr error) {
    if (!error) throw usage_error("spdag: set_exception needs an exception, and was given a null exception_ptr");
    satisfy().settle(std::move(error));
  }

 private:
  detail::promised_state<T>& state() const {
    if (!state_) throw std::future_error(std::future_errc::no_state);
    return *state_.get();
  }

  detail::promised_state<T>& satisfy() const {
    if (state().satisfied.exchange(true)) throw std::future_error(std::future_errc::promise_already_satisfied);
    return state();
  }

  template <class... Args>
  void emplace(Args&&... args) {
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
