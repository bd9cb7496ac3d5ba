#pragma once

/// @addtogroup topic_scheduler

#include <spdag/detail/hide_macros.hpp>

#include <spdag/detail/result.hpp>
#include <spdag/errors.hpp>

namespace spdag {
inline namespace v1 {
namespace detail {
SPDAG_API void run_isolated(action body);
SPDAG_API void run_on_thread_stack(action body);
}  // namespace detail

/// Calls `f` as a job of its own. A thread with an unfinished task of that job runs no task from outside it, so the
/// caller may hold a std::mutex or be in std::call_once. Work inside must not wait for work outside.
/// If `f` returns a reference, the result is a copy. Return a std::ref to avoid that.
template <class F>
detail::result_t<F&> isolate(F&& f) {
  return detail::call_through(detail::run_isolated, f);
}

/// Calls `f` as isolate() does, but on the stack that the system gave this thread. So such calls end in the reverse
/// order of their starts on each thread. Wrap each call into a JVM or an interpreter in it. Throws std::bad_alloc if
/// that stack is used up. A result that is a reference is copied.
template <class F>
detail::result_t<F&> on_thread_stack(F&& f) {
  return detail::call_through(detail::run_on_thread_stack, f);
}

}  // namespace v1
}  // namespace spdag

#include <spdag/detail/restore_macros.hpp>
