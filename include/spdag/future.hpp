#pragma once

#include <spdag/detail/hide_macros.hpp>

#include <future>
#include <spdag/detail/future_core.hpp>
#include <spdag/detail/result.hpp>
#include <spdag/detail/time_limit.hpp>
#include <tuple>

namespace spdag {
inline namespace v1 {

template <class T>
class future;

namespace detail {

template <class T>
struct future_state : future_core {
  /// Once it is ready, by its one consumer.
  value_t<T> take() {
    rethrow_if_failed();
    return std::move(*value);
  }

  static future_state& of(const ptr& erased) noexcept { return static_cast<future_state&>(*erased.get()); }

  std::optional<value_t<T>> value;
};

struct future_access {
  template <class T>
  static future<T> make(future_state<T>* state) noexcept {
    return future<T>(state);
  }
  template <class T>
  static future_core* state_if_any(const future<T>& source) noexcept {
    return source.state_.get();
  }
  /// Throws std::future_error if the future has no state.
  template <class T>
  SPDAG_PER_MODE static future_state<T>& state(const future<T>& source) {
    if (!source.state_) SPDAG_THROW(std::future_error(std::future_errc::no_state));
    return *source.state_.get();
  }
};

template <class T, class F>
class submitted_state final : public future_state<T> {
 public:
  template <class G>
  submitted_state(std::in_place_t /*tag*/, G&& f) : body_(std::in_place, std::forward<G>(f)) {}

 private:
  void run_body() override { this->value.emplace(value_of(*body_)); }
  void drop_body() noexcept override { body_.reset(); }

  std::optional<F> body_;
};

template <class F>
auto submit_to(const scheduler* target, std::optional<priority> level, F&& f) {
  static_assert(std::is_invocable_v<std::decay_t<F>&>, "the callable of submit must take no arguments");
  using value = result_t<std::decay_t<F>&>;
  future<value> result =
      future_access::make<value>(new submitted_state<value, std::decay_t<F>>(std::in_place, std::forward<F>(f)));
  future_access::state_if_any(result)->submit_to(target, level);
  return result;
}

template <class F, class First, class... Rest>
auto submit_to(const scheduler* target, std::optional<priority> level, F&& f, First&& first, Rest&&... rest) {
  using body = std::decay_t<F>;
  static_assert(std::is_invocable_v<body&, std::decay_t<First>, std::decay_t<Rest>...>,
                "the callable of submit must take copies of the arguments as rvalues; pass std::ref for a reference");
  using arguments = std::tuple<std::decay_t<First>, std::decay_t<Rest>...>;
  return detail::submit_to(target, level,
                           [own = body(std::forward<F>(f)),
                            copies = arguments(std::forward<First>(first), std::forward<Rest>(rest)...)]() mutable {
                             return std::apply(own, std::move(copies));
                           });
}

template <class T>
struct unwrapped {
  using type = T;
};
template <class T>
struct unwrapped<future<T>> {
  using type = T;
};

template <class T, class F>
auto call_with_value(F& f, future_state<T>& input) {
  if constexpr (std::is_void_v<T>) {
    input.take();
    return f();
  } else {
    return std::invoke(f, input.take());
  }
}

template <class T, class F>
using then_call_t = decltype(call_with_value(std::declval<F&>(), std::declval<future_state<T>&>()));
template <class T, class F>
using then_value_t = typename unwrapped<then_call_t<T, F>>::type;

template <class T, class F, class U = then_value_t<T, F>>
class SPDAG_PER_MODE then_state final : public future_state<U> {
 public:
  template <class G>
  then_state(std::in_place_t /*tag*/, G&& f) : body_(std::in_place, std::forward<G>(f)) {}

 private:
  static constexpr bool unwraps = !std::is_same_v<U, then_call_t<T, F>>;

  void run_body() override {
    const std::vector<future_core::ptr> inputs = this->take_inputs();
    const auto call = [&] { return call_with_value(*body_, future_state<T>::of(inputs[0])); };
    if constexpr (unwraps) {
      this->reserve_inputs(1);
      this->add_input(future_access::state(call()));
    } else {
      this->value.emplace(value_of(call));
    }
  }
  void drop_body() noexcept override { body_.reset(); }
  void collect() override { this->value.emplace(future_state<U>::of(this->take_inputs()[0]).take()); }

  std::optional<F> body_;
};

template <class T>
using all_value_t = std::conditional_t<std::is_void_v<T>, void, std::vector<value_t<T>>>;

template <class T>
class all_state final : public future_state<all_value_t<T>> {
  void collect() override {
    const std::vector<future_core::ptr> inputs = this->take_inputs();
    [[maybe_unused]] auto& values = this->value.emplace();
    for (const future_core::ptr& each : inputs) each->rethrow_if_failed();
    if constexpr (!std::is_void_v<T>) {
      values.reserve(inputs.size());
      for (const future_core::ptr& each : inputs) values.push_back(future_state<T>::of(each).take());
    }
  }
};

}  // namespace detail

/// A result that is on its way. It is ready only once its job has ended and the job's callable is destroyed.
///
/// Destroying a future neither waits nor cancels. Using one that is empty, consumed or moved from throws
/// std::future_error. A wait in a task frees the worker, and throws std::bad_alloc if it cannot.
template <class T>
class future {
  static_assert(std::is_same_v<T, std::decay_t<T>>, "a future holds a plain value or void, not a reference or const");

 public:
  future() noexcept = default;
  future(future&&) noexcept = default;
  future& operator=(future&&) noexcept = default;

  /// Waits, consumes the future, and returns its value or throws its exception.
  SPDAG_PER_MODE T get() {
    wait();
    const future consumed = std::move(*this);
    return static_cast<T>(consumed.state_->take());
  }

  SPDAG_PER_MODE void wait() const { state().wait_until(clock::time_point::max()); }

  /// Whether the future became ready in time.
  template <class Rep, class Period>
  SPDAG_PER_MODE bool wait_for(std::chrono::duration<Rep, Period> time) const {
    const detail::time_limit limit = detail::limit_after(time);
    return limit == detail::time_limit::min() ? ready() : state().wait_until(limit);
  }

  SPDAG_PER_MODE bool ready() const { return state().is_ready(); }

  /// Unless the future is ready, cancels its job and its inputs, and makes get() throw `cancelled`. It does not wait.
  SPDAG_PER_MODE void cancel() { state().cancel(); }

  /// Consumes the future, and has `f` called with its value as a job of the current scheduler. A failure skips `f` and
  /// passes on. If `f` returns a future, the result is that future's.
  /// If `f` returns a reference, the result is a copy. Return a std::ref to avoid that.
  template <class F>
  SPDAG_PER_MODE auto then(F&& f) && {
    if constexpr (std::is_void_v<T>) {
      static_assert(std::is_invocable_v<std::decay_t<F>&>,
                    "the callable of then must take no arguments after a future<void>");
    } else {
      static_assert(std::is_invocable_v<std::decay_t<F>&, T>,
                    "the callable of then must take the future's value, as a T, a T&& or a const T&");
    }
    detail::future_core& input = state();
    using next = detail::then_state<T, std::decay_t<F>>;
    auto result =
        detail::future_access::make(static_cast<detail::future_state<detail::then_value_t<T, std::decay_t<F>>>*>(
            new next(std::in_place, std::forward<F>(f))));
    detail::future_core& waiting = detail::future_access::state(result);
    waiting.prepare_job();
    waiting.reserve_inputs(1);
    waiting.add_input(input);
    state_ = {};
    detail::future_core::await_inputs(detail::future_core::ptr(&waiting));
    return result;
  }

 private:
  friend struct detail::future_access;
  using clock = std::chrono::steady_clock;

  explicit future(detail::future_state<T>* shared) noexcept : state_(shared) {}
  SPDAG_PER_MODE detail::future_state<T>& state() const { return detail::future_access::state(*this); }

  detail::state_ptr<detail::future_state<T>> state_;
};

/// Has a copy of `f` called with copies of `args`, as a new job of the current scheduler, whether or not anyone waits.
/// Returns at once. The job has the priority of the caller's, or `level`.
/// If `f` returns a reference, the result is a copy. Return a std::ref to avoid that.
template <class F, class... Args>
auto submit(F&& f, Args&&... args) {
  return detail::submit_to(nullptr, std::nullopt, std::forward<F>(f), std::forward<Args>(args)...);
}

template <class F, class... Args>
auto submit(priority level, F&& f, Args&&... args) {
  return detail::submit_to(nullptr, level, std::forward<F>(f), std::forward<Args>(args)...);
}

/// Waits for all the futures, and gives their values in order or else the first failure in that order.
template <class T>
SPDAG_PER_MODE future<detail::all_value_t<T>> when_all(std::vector<future<T>> futures) {
  auto result = detail::future_access::make<detail::all_value_t<T>>(new detail::all_state<T>);
  detail::future_core& waiting = detail::future_access::state(result);
  waiting.reserve_inputs(futures.size());
  for (const future<T>& each : futures) waiting.add_input(detail::future_access::state(each));
  detail::future_core::await_inputs(detail::future_core::ptr(&waiting));
  return result;
}

}  // namespace v1
}  // namespace spdag

#include <spdag/detail/restore_macros.hpp>
