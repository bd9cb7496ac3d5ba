#include <spdag/detail/failure.hpp>

namespace spdag {
inline namespace v1 {
namespace detail {

bool is_cancellation(const std::exception_ptr& error) noexcept {
  try {
    std::rethrow_exception(error);
  } catch (const cancelled&) {
    return true;
  } catch (...) {
    return false;
  }
}

void failure::set(std::exception_ptr error) noexcept {
  state_.fetch_or(stopping);  // Telling the kinds apart takes microseconds, in which no task should start.
  if (is_cancellation(error)) return set_cancelled();
  if ((state_.fetch_or(claimed) & claimed) == 0) error_ = std::move(error);
}

std::exception_ptr failure::take() noexcept {
  if (error_ || !happened()) return std::exchange(error_, nullptr);
  if ((state_ & was_cancelled) != 0) return std::make_exception_ptr(cancelled());
  try {
    throw usage_error("spdag: a vertex was destroyed or assigned over before spawn, chain, signal or fail used it");
  } catch (...) {
    return std::current_exception();
  }
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
