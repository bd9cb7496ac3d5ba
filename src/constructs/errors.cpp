#include <spdag/detail/contained.hpp>
#include <spdag/errors.hpp>
#include <spdag/promise.hpp>

namespace spdag {
inline namespace v1 {

usage_error::~usage_error() = default;

cycle_error::~cycle_error() = default;

const char* cancelled::what() const noexcept { return "spdag: the work was cancelled"; }

namespace detail {

void call_or_terminate(action body) noexcept {
  try {
    body();
  } catch (...) {
    std::terminate();  // From a handler, so that the message always names the exception.
  }
}

std::exception_ptr broken_promise() noexcept {
  try {
    return std::make_exception_ptr(std::future_error(std::future_errc::broken_promise));
  } catch (const std::bad_alloc&) {
    return std::current_exception();
  }
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
