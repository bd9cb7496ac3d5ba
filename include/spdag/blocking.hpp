#pragma once

/// @addtogroup topic_time

#include <spdag/detail/hide_macros.hpp>

#include <spdag/detail/result.hpp>
#include <spdag/errors.hpp>
#include <type_traits>

namespace spdag {
inline namespace v1 {
namespace detail {
SPDAG_API void run_blocking(action body);
}  // namespace detail

/// Calls `f`, which may block, on a plain thread while this task waits and its worker goes on. A caller that is a plain
/// thread already calls `f` itself. Cancelling does not interrupt it. Returns or throws what `f` does, and a result
/// that is a reference is copied. Throws std::system_error or std::bad_alloc, without calling `f`, if it cannot have a
/// thread or cannot wait.
template <class F>
auto blocking(F&& f) {
  static_assert(std::is_invocable_v<F&>, "the callable of blocking must take no arguments");
  return detail::call_through(detail::run_blocking, f);
}

}  // namespace v1
}  // namespace spdag

#include <spdag/detail/restore_macros.hpp>
