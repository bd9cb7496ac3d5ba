// The state and the completion handler behind asio::use_future.
//
// Invariant: only the handler publishes the state, when it is called or destroyed. So a future is ready only once Asio
// has finished with the operation's buffers, even if it has been cancelled.
#pragma once

#include <boost/asio/bind_executor.hpp>
#include <boost/system/system_error.hpp>
#include <spdag/detail/asio_canceller.hpp>
#include <spdag/promise.hpp>

namespace spdag {
inline namespace v1 {
namespace detail {

/// Stands for the executor of an operation that does not name one.
struct unknown_executor {};

template <class Initiation>
auto executor_of(const Initiation& start, int /*preferred*/) -> decltype(start.get_executor()) {
  return start.get_executor();
}
template <class Initiation>
unknown_executor executor_of(const Initiation& /*start*/, long /*fallback*/) {
  return {};
}

template <class T>
struct SPDAG_PER_MODE asio_state final : future_state<T> {
  bool claim_for_cancel() noexcept override {
    canceller.request();
    return false;
  }
  /// Takes over a reference that the caller has detached, so that the consumer is the one to destroy the state.
  void end(std::exception_ptr error) noexcept {
    canceller.detach();
    this->note_setter();
    future_core::ptr own(this);
    this->release();
    future_core::publish(std::move(own), std::move(error));
  }

  asio_canceller canceller;
};

template <class... Values>
struct asio_value {
  using type = std::tuple<Values...>;
};
template <class Value>
struct asio_value<Value> {
  using type = Value;
};
template <>
struct asio_value<> {
  using type = void;
};

/// Divides the arguments of a handler into a leading status, if there is one, and the future's value.
template <class... Args>
struct asio_result : asio_value<Args...> {
  static constexpr bool has_status = false;
};
template <class... Values>
struct asio_result<boost::system::error_code, Values...> : asio_value<Values...> {
  static constexpr bool has_status = true;
};
template <class... Values>
struct asio_result<std::exception_ptr, Values...> : asio_value<Values...> {
  static constexpr bool has_status = true;
};

template <class... Args>
class SPDAG_PER_MODE asio_handler {
 public:
  using value = typename asio_result<Args...>::type;

  explicit asio_handler(asio_state<value>* state) noexcept : state_(state) {}
  asio_handler(asio_handler&&) noexcept = default;
  asio_handler& operator=(asio_handler&&) = delete;
  ~asio_handler() {
    if (state_) state_.detach()->end(broken_promise());
  }

  template <class... Given>
  void operator()(Given&&... given) noexcept {
    std::exception_ptr error;
    SPDAG_TRY {
      if constexpr (asio_result<Args...>::has_status) {
        error = store_unless_failed(std::forward<Given>(given)...);
      } else {
        state_->value.emplace(std::forward<Given>(given)...);
      }
    }
    SPDAG_CATCH(...) { error = std::current_exception(); }
    state_.detach()->end(std::move(error));
  }

 private:
  template <class... Values>
  std::exception_ptr store_unless_failed(std::exception_ptr status, Values&&... values) {
    if (!status) state_->value.emplace(std::forward<Values>(values)...);
    return status;
  }
  template <class... Values>
  std::exception_ptr store_unless_failed(const boost::system::error_code& status, Values&&... values) {
    if (status) return std::make_exception_ptr(boost::system::system_error(status));
    state_->value.emplace(std::forward<Values>(values)...);
    return nullptr;
  }

  state_ptr<asio_state<value>> state_;
};

template <class... Results>
struct SPDAG_PER_MODE asio_operation {
  using handler = asio_handler<std::decay_t<Results>...>;
  using return_type = future<typename handler::value>;

  /// Starts an operation whose steps run on `where`. `Own` says whether they would do so without being told.
  template <bool Own, class Executor, class Initiation, class... Args>
  static return_type start(const Executor& where, Initiation&& initiation, Args&&... args) {
    auto* const state = new asio_state<typename handler::value>;
    return_type result = future_access::make<typename handler::value>(state);
    auto ending = state->canceller.attach(where, handler(state));
    if constexpr (Own || !std::is_same_v<decltype(ending), handler>) {
      std::forward<Initiation>(initiation)(std::move(ending), std::forward<Args>(args)...);
    } else {
      std::forward<Initiation>(initiation)(boost::asio::bind_executor(where, std::move(ending)),
                                           std::forward<Args>(args)...);
    }
    return result;
  }
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
