#pragma once

/// @addtogroup topic_futures

#include <spdag/detail/hide_macros.hpp>

#include <array>
#include <future>
#include <spdag/detail/future_core.hpp>
#include <spdag/detail/result.hpp>
#include <spdag/detail/time_limit.hpp>
#include <stdexcept>
#include <tuple>

namespace spdag {
inline namespace v1 {

template <class T>
class future;
template <class T>
class shared_future;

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

template <class T>
inline constexpr bool is_future_v = !std::is_same_v<typename unwrapped<T>::type, T>;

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

template <class... T>
class SPDAG_PER_MODE tuple_state final : public future_state<std::tuple<value_t<T>...>> {
  void collect() override { gather(this->take_inputs(), std::index_sequence_for<T...>()); }

  template <std::size_t... Index>
  void gather(const std::vector<future_core::ptr>& inputs, std::index_sequence<Index...> /*positions*/) {
    for (const future_core::ptr& each : inputs) each->rethrow_if_failed();
    this->value.emplace(future_state<T>::of(inputs[Index]).take()...);
  }
};

template <class T>
using any_value_t = std::conditional_t<std::is_void_v<T>, std::size_t, std::pair<std::size_t, value_t<T>>>;

template <class T>
class SPDAG_PER_MODE any_state final : public future_state<any_value_t<T>> {
  void notice(const future_core& input) noexcept override {
    if (const future_core* none = nullptr; first_.compare_exchange_strong(none, &input)) this->cancel_inputs();
  }

  void collect() override {
    const std::vector<future_core::ptr> inputs = this->take_inputs();
    std::size_t index = 0;
    while (inputs[index].get() != first_) ++index;
    if constexpr (std::is_void_v<T>) {
      inputs[index]->rethrow_if_failed();
      this->value.emplace(index);
    } else {
      this->value.emplace(index, future_state<T>::of(inputs[index]).take());
    }
  }

  std::atomic<const future_core*> first_{nullptr};
};

/// Gives the future of a new state, which waits for `inputs`: futures, or the states of futures.
template <class T, class Inputs>
SPDAG_PER_MODE future<T> await_all(future_state<T>* waiting, const Inputs& inputs) {
  future<T> result = future_access::make(waiting);
  waiting->reserve_inputs(inputs.size());
  for (const auto& each : inputs) {
    if constexpr (is_future_v<typename Inputs::value_type>) {
      waiting->add_input(future_access::state(each));
    } else {
      waiting->add_input(*each);
    }
  }
  future_core::await_inputs(future_core::ptr(waiting));
  return result;
}

template <class... T>
SPDAG_PER_MODE future<std::tuple<value_t<T>...>> await_each(future<T>... futures) {
  const std::array<future_core*, sizeof...(T)> inputs{&future_access::state(futures)...};
  return detail::await_all<std::tuple<value_t<T>...>>(new tuple_state<T...>, inputs);
}

SPDAG_API future<void> ready_at(time_limit limit);
/// A future that becomes ready when `shared` does, and does not fail with it. Cancelling it leaves `shared` alone.
SPDAG_API future<void> follower_of(future_core& shared);

}  // namespace detail

/// A result that is on its way. It is ready only once its job has ended and the job's callable is destroyed.
///
/// Destroying a future neither waits nor cancels. Using one that is empty, consumed or moved from throws
/// std::future_error. A wait in a task frees the worker, and throws std::bad_alloc if it cannot.
template <class T>
class future {
  static_assert(std::is_same_v<T, std::decay_t<T>>, "a future holds a plain value or void, not a reference or const");

 public:
  /// Makes an empty future, to be assigned to.
  future() noexcept = default;
  /// Takes over another future's result, and leaves that future empty.
  future(future&&) noexcept = default;
  /// Takes over another future's result. The job that this one stood for, if any, goes on.
  future& operator=(future&&) noexcept = default;

  /// Waits, consumes the future, and returns its value or throws its exception.
  SPDAG_PER_MODE T get() {
    wait();
    const future consumed = std::move(*this);
    return static_cast<T>(consumed.state_->take());
  }

  /// Waits until the future is ready, and leaves its value or exception in it. Cancelling the caller does not end the
  /// wait.
  SPDAG_PER_MODE void wait() const { state().wait_until(clock::time_point::max()); }

  /// Like wait(), but throws `cancelled` if the calling task is cancelled first. That leaves the future as it is.
  SPDAG_PER_MODE void wait_interruptibly() const { state().wait_interruptibly(); }

  /// Waits for at most `time`, and returns whether the future became ready. In a task, it throws std::system_error if
  /// the timers' thread cannot start.
  template <class Rep, class Period>
  SPDAG_PER_MODE bool wait_for(std::chrono::duration<Rep, Period> time) const {
    const detail::time_limit limit = detail::limit_after(time);
    return limit == detail::time_limit::min() ? ready() : state().wait_until(limit);
  }

  /// Returns whether the value or the exception is there, so that get() would not wait.
  SPDAG_PER_MODE bool ready() const { return state().is_ready(); }

  /// Unless the future is ready, cancels its job and its inputs, and makes get() throw `cancelled`. It does not wait.
  SPDAG_PER_MODE void cancel() { state().cancel(); }

  /// Has cancel() called after `time`, even if the future has been consumed or destroyed by then. Of several times the
  /// earliest counts. Throws std::bad_alloc, or std::system_error if the timers' thread cannot start.
  template <class Rep, class Period>
  SPDAG_PER_MODE void cancel_after(std::chrono::duration<Rep, Period> time) {
    state().cancel_at(detail::limit_after(time));
  }

  /// Consumes the future, and gives one that can be copied.
  SPDAG_PER_MODE shared_future<T> share() && {
    state().share();
    return shared_future<T>(std::move(*this));
  }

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
  friend class shared_future<T>;
  using clock = std::chrono::steady_clock;

  explicit future(detail::future_state<T>* shared) noexcept : state_(shared) {}
  SPDAG_PER_MODE detail::future_state<T>& state() const { return detail::future_access::state(*this); }

  detail::state_ptr<detail::future_state<T>> state_;
};

/// A future that can be copied, and read any number of times by any number of threads. future::share makes one.
///
/// It cannot be cancelled, since others may want the result. Using one that is empty or moved from throws
/// std::future_error.
template <class T>
class shared_future {
 public:
  /// Makes an empty shared future, to be assigned to.
  shared_future() noexcept = default;
  /// Makes another handle to the result of `other`.
  shared_future(const shared_future& other) noexcept { view_.state_ = other.view_.state_; }
  /// Takes over another's handle to the result, and leaves that one empty.
  shared_future(shared_future&&) noexcept = default;
  /// Makes this a handle to the result of `other`.
  shared_future& operator=(shared_future other) noexcept {
    view_ = std::move(other.view_);
    return *this;
  }

  /// Waits, and throws the exception or returns the value as a const T&, which lasts as long as any copy of this does.
  SPDAG_PER_MODE decltype(auto) get() const {
    wait();
    state().rethrow_if_failed();
    if constexpr (!std::is_void_v<T>) return std::as_const(*state().value);
  }

  /// Waits until the result is ready, as future::wait does.
  SPDAG_PER_MODE void wait() const { view_.wait(); }
  /// Like wait(), but throws `cancelled` if the calling task is cancelled first.
  SPDAG_PER_MODE void wait_interruptibly() const { view_.wait_interruptibly(); }
  /// Waits for at most `time`, as future::wait_for does, and returns whether the result became ready.
  template <class Rep, class Period>
  SPDAG_PER_MODE bool wait_for(std::chrono::duration<Rep, Period> time) const {
    return view_.wait_for(time);
  }
  /// Returns whether the value or the exception is there, so that get() would not wait.
  SPDAG_PER_MODE bool ready() const { return view_.ready(); }

  /// Has `f` called with the value as a `const T&`, and gives a future of its result, as future::then does. It consumes
  /// nothing, so it may be called often. Cancelling the result affects no other.
  template <class F>
  SPDAG_PER_MODE auto then(F&& f) const {
    using body = std::decay_t<F>;
    if constexpr (std::is_void_v<T>) {
      static_assert(std::is_invocable_v<body&>, "the callable of then must take no arguments after a future<void>");
    } else {
      static_assert(std::is_invocable_v<body&, const T&>,
                    "the callable of then must take a shared future's value as a const T& or a copy");
    }
    auto call = [source = *this, own = body(std::forward<F>(f))]() mutable {
      if constexpr (std::is_void_v<T>) {
        source.get();
        return std::invoke(own);
      } else {
        return std::invoke(own, source.get());
      }
    };
    return detail::follower_of(state()).then(std::move(call));
  }

 private:
  friend class future<T>;

  explicit shared_future(future<T> source) noexcept : view_(std::move(source)) {}
  SPDAG_PER_MODE detail::future_state<T>& state() const { return view_.state(); }

  future<T> view_;  // It is never consumed.
};

/// Gives a future that becomes ready after `time`, and holds no stack or worker meanwhile. Throws std::bad_alloc, or
/// std::system_error if the timers' thread cannot start.
template <class Rep, class Period>
future<void> after(std::chrono::duration<Rep, Period> time) {
  return detail::ready_at(detail::limit_after(time));
}

/// Starts a job that calls a copy of `f` with copies of `args`, and returns a future of its result at once. The job
/// runs on the current scheduler with the caller's priority, whether or not anyone waits, so whatever it refers to must
/// outlive it. If `f` returns a reference, the result is a copy. Return a std::ref to avoid that.
template <class F, class... Args>
auto submit(F&& f, Args&&... args) {
  return detail::submit_to(nullptr, std::nullopt, std::forward<F>(f), std::forward<Args>(args)...);
}

/// Submits a job with the priority `level` instead of the caller's. Throws std::invalid_argument if `level` is not one
/// of the three priorities.
template <class F, class... Args>
auto submit(priority level, F&& f, Args&&... args) {
  return detail::submit_to(nullptr, level, std::forward<F>(f), std::forward<Args>(args)...);
}

/// Gives a future that is ready once all of `futures` are. It holds a std::vector of their values in order, or nothing
/// for void, or else the first failure in that order. Throws std::future_error if one of them is empty.
template <class T>
SPDAG_PER_MODE future<detail::all_value_t<T>> when_all(std::vector<future<T>> futures) {
  const std::vector<future<T>> consumed = std::move(futures);
  return detail::await_all<detail::all_value_t<T>>(new detail::all_state<T>, consumed);
}

// The first pack keeps this out of the way of when_all<T>({}).
/// Consumes futures of any types, and gives one that is ready once they all are. It holds a std::tuple of their values,
/// with std::monostate for void, or else the first failure in their order. Throws std::future_error if one is empty.
template <int&... NoExplicitArguments, class... Futures,
          class = std::enable_if_t<(detail::is_future_v<std::decay_t<Futures>> && ...)>>
SPDAG_PER_MODE auto when_all(Futures&&... futures) {
  static_assert((std::is_same_v<Futures, std::decay_t<Futures>> && ...),
                "when_all consumes its futures, so pass each with std::move");
  return detail::await_each(std::forward<Futures>(futures)...);
}

/// Gives a future of the first of `futures` to be ready. It holds a std::pair of that one's index and value, only the
/// index for void, or else its failure. It cancels the others, and is ready once they have ended. Throws
/// std::invalid_argument if there are no futures, and std::future_error if one is empty.
template <class T>
SPDAG_PER_MODE future<detail::any_value_t<T>> when_any(std::vector<future<T>> futures) {
  if (futures.empty()) SPDAG_THROW(std::invalid_argument("spdag: when_any needs at least one future, and was given 0"));
  const std::vector<future<T>> consumed = std::move(futures);
  return detail::await_all<detail::any_value_t<T>>(new detail::any_state<T>, consumed);
}

}  // namespace v1
}  // namespace spdag

#include <spdag/detail/restore_macros.hpp>
