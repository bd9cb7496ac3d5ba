// How the headers throw and catch, so that they also compile with -fno-exceptions.
//
// Of the copies of an inline function in a program, the linker keeps one, and code that has exceptions must not be
// given a copy that lacks its handlers. So SPDAG_PER_MODE renames the copies that are built without exceptions. It goes
// on each function, or class of functions, that leads to one of these macros, unless it is instantiated with a
// lambda from a function that has the mark, or it and its lambdas leave no copy behind that leads to one.
#pragma once

#ifdef __cpp_exceptions

#define SPDAG_TRY try
#define SPDAG_CATCH(declaration) catch (declaration)
#define SPDAG_RETHROW throw
#define SPDAG_THROW(error) throw error  // NOLINT(*-macro-parentheses)
#define SPDAG_PER_MODE

#else

#include <cstdio>
#include <exception>
#include <spdag/version.hpp>

#define SPDAG_TRY if (true)
#define SPDAG_CATCH(declaration) else if (false)
#define SPDAG_RETHROW std::terminate()
#define SPDAG_THROW(error) ::spdag::detail::terminate_with((error).what())
#define SPDAG_PER_MODE __attribute__((abi_tag("no_exceptions")))

namespace spdag {
inline namespace v1 {
namespace detail {

[[noreturn]] __attribute__((cold)) inline void terminate_with(const char* message) noexcept {
  std::fprintf(stderr, "%s (fatal in code that is built without exceptions)\n", message);
  std::terminate();
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag

#endif
