#pragma once

/// @addtogroup topic_cancelling

#include <spdag/detail/hide_macros.hpp>

#include <spdag/detail/cancel_flag.hpp>
#include <spdag/detail/result.hpp>
#include <spdag/errors.hpp>

namespace spdag {
inline namespace v1 {

class cancellation;

namespace detail {
SPDAG_API bool run_cancellable(const cancellation& source, action body);
}  // namespace detail

/// A one-shot request to stop. It must outlive every `cancellable` that it is given to.
class SPDAG_API cancellation {
 public:
  /// Makes a cancellation that has not been requested.
  constexpr cancellation() noexcept = default;
  cancellation(const cancellation&) = delete;
  cancellation& operator=(const cancellation&) = delete;

  /// Asks the work under every `cancellable` that is given this object to stop, and does not wait for that. It is safe
  /// from any thread and from a signal handler.
  void request() noexcept;

 private:
  friend bool detail::run_cancellable(const cancellation&, detail::action);

  detail::cancel_flag flag_;
};

/// Calls `f` so that `source` can stop it early. Once that is requested, constructs under `f` skip their remaining work
/// and throw `cancelled`. `f` returns nothing, since it may not reach its end, so a search stores what it finds.
///
/// Returns false exactly when `source` made a construct skip work or cancellation_requested() return true. Any other
/// exception passes through. Calls nest. They cover the work under `isolate` and `run`, but not that of `submit`.
template <class F>
bool cancellable(const cancellation& source, F&& f) {
  static_assert(std::is_void_v<detail::result_t<F&>>, "the callable of cancellable must return void");
#ifndef __cpp_exceptions
  static_assert(std::is_void_v<F>, "cancellable stops work by throwing, so it cannot be used with -fno-exceptions");
#endif
  return detail::run_cancellable(source, [&] { f(); });
}

/// Whether the calling task has been cancelled, for code that computes for long without a construct.
SPDAG_API bool cancellation_requested() noexcept;

}  // namespace v1
}  // namespace spdag

#include <spdag/detail/restore_macros.hpp>
