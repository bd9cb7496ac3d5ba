// Keeps the library's exceptions out of constructs that are built with -fno-exceptions.
//
// A fork has an entry on a deque that lives in its frame, and without a handler it cannot take that back. Unwinding it
// would leave thieves with a dead frame. So there, a call into the library that throws ends the program instead.
#pragma once

#include <spdag/detail/result.hpp>

#ifdef __cpp_exceptions
#define SPDAG_CONTAINED(...) __VA_ARGS__
#else
#define SPDAG_CONTAINED(...) ::spdag::detail::call_contained([&] { return __VA_ARGS__; })
#endif

namespace spdag {
inline namespace v1 {
namespace detail {

/// It is in the library, since `noexcept` stops nothing in code that is built without exceptions.
SPDAG_API void call_or_terminate(action body) noexcept;

template <class F>
SPDAG_COLD result_t<F&> call_contained(F f) {
  return call_through(call_or_terminate, f);
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
