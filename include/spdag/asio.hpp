/// @addtogroup topic_asio
/// Boost.Asio on spdag: an executor, and a completion token that gives a future. spdag.hpp does not include this.
#pragma once

#include <spdag/detail/hide_macros.hpp>

#include <boost/version.hpp>

#if BOOST_VERSION < 107400
#error "<spdag/asio.hpp> needs Boost 1.74 or later"
#endif

#include <boost/asio/async_result.hpp>
#include <boost/asio/execution.hpp>
#include <boost/asio/execution_context.hpp>
#include <spdag/detail/asio_operation.hpp>
#include <spdag/scheduler.hpp>

namespace spdag {
inline namespace v1 {
namespace detail {

/// Holds the services of every asio::executor. Asio gives it a thread that waits for events once an I/O object needs
/// one. Like the default scheduler it is never destroyed, since tasks may still be using it during exit().
inline boost::asio::execution_context& asio_context() {
  struct context : boost::asio::execution_context {};
  static auto* const shared = new context;
  return *shared;
}

}  // namespace detail

namespace asio {

/// An executor for Boost.Asio that runs each handler as a job of a scheduler. I/O objects that are made on it need no
/// io_context. The scheduler must outlive them, their operations, and every other use of the executor.
class executor {
 public:
  /// Makes an executor whose handlers run on `target`, which must outlive it and its copies.
  explicit executor(scheduler& target) noexcept : target_(&target) {}

  /// Submits `handler`, and never calls it or waits. Throws as submit does. As in Asio's thread_pool, an exception
  /// that leaves the handler ends the program, since nobody could receive it.
  template <class F>
  void execute(F&& handler) const {
    target_->submit([own = std::decay_t<F>(std::forward<F>(handler))]() mutable noexcept { std::move(own)(); });
  }

  /// Gives Asio the context that holds the services of I/O objects. All executors share one, which is never destroyed.
  static boost::asio::execution_context& query(boost::asio::execution::context_t /*property*/) {
    return detail::asio_context();
  }
  /// Tells Asio that execute() never waits for its handler.
  static constexpr boost::asio::execution::blocking_t query(boost::asio::execution::blocking_t /*property*/) noexcept {
    return boost::asio::execution::blocking_t::never_t();
  }
  /// Returns a copy of this executor, which already never blocks. boost::asio::require calls it.
  executor require(boost::asio::execution::blocking_t::never_t /*property*/) const noexcept { return *this; }

  /// Executors are equal if they have the same scheduler.
  friend bool operator==(const executor& a, const executor& b) noexcept { return a.target_ == b.target_; }
  /// Executors differ if they have different schedulers.
  friend bool operator!=(const executor& a, const executor& b) noexcept { return a.target_ != b.target_; }

 private:
  scheduler* target_;
};

/// The type of the completion token `use_future`.
struct use_future_t {};

/// The completion token that makes an operation return a spdag::future: of void, of its one result, or of a std::tuple.
/// A leading error_code is thrown as boost::system::system_error, and a leading exception_ptr is rethrown. If Asio
/// destroys the operation before it completes, the future throws std::future_error.
///
/// Cancelling the future cancels the operation from Boost 1.77 on. The future is ready only once the operation has
/// ended. Keep the buffers until then, and also the I/O object if the future may be cancelled.
inline constexpr use_future_t use_future{};

}  // namespace asio
}  // namespace v1
}  // namespace spdag

template <class R, class... Results>
class boost::asio::async_result<spdag::asio::use_future_t, R(Results...)> {
 public:
  using return_type = typename spdag::detail::asio_operation<Results...>::return_type;

  template <class Initiation, class... Args>
  SPDAG_PER_MODE static return_type initiate(Initiation&& initiation, spdag::asio::use_future_t /*token*/,
                                             Args&&... args) {
    return spdag::detail::asio_operation<Results...>::template start<true>(
        spdag::detail::executor_of(initiation, 0), std::forward<Initiation>(initiation), std::forward<Args>(args)...);
  }
};

// bind_executor moves the steps of an operation to another executor, so a cancel has to go there too.
template <class Executor, class R, class... Results>
class boost::asio::async_result<boost::asio::executor_binder<spdag::asio::use_future_t, Executor>, R(Results...)> {
 public:
  using return_type = typename spdag::detail::asio_operation<Results...>::return_type;

  template <class Initiation, class Token, class... Args>
  SPDAG_PER_MODE static return_type initiate(Initiation&& initiation, const Token& token, Args&&... args) {
    return spdag::detail::asio_operation<Results...>::template start<false>(
        token.get_executor(), std::forward<Initiation>(initiation), std::forward<Args>(args)...);
  }
};

#include <spdag/detail/restore_macros.hpp>
