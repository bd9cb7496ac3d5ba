#pragma once

#include <atomic>
#include <exception>
#include <spdag/detail/config.hpp>
#include <utility>

namespace spdag {
inline namespace v1 {
namespace detail {

/// The first exception among the tasks of one construct.
class failure {
 public:
  /// Whether the construct should start no more tasks.
  bool happened() const noexcept {
    return state_.load(std::memory_order_relaxed) != 0;  // Needs no pair: the exception is read after the join.
  }

  void set(std::exception_ptr error) noexcept {
    if ((state_.fetch_or(claimed) & claimed) == 0) error_ = std::move(error);
  }

  /// Stops the construct, and leaves room for an exception that says why.
  void stop() noexcept { state_.fetch_or(stopped); }

  /// Only once all the tasks have ended.
  std::exception_ptr take() noexcept { return std::exchange(error_, nullptr); }

  /// Runs one task of a construct whose tasks all have to return values. After a failure it throws instead.
  template <class Task>
  SPDAG_INLINE decltype(auto) run_task(Task&& task) {
    if (SPDAG_UNLIKELY(happened())) throw skipped();
    try {
      return task();
    } catch (...) {
      set(std::current_exception());
      throw;
    }
  }

  /// Runs a whole such construct, so that its caller sees the first exception.
  template <class Construct>
  SPDAG_INLINE decltype(auto) run_construct(Construct&& construct) {
    try {
      return construct();
    } catch (const skipped&) {
      std::rethrow_exception(error_);
    }
  }

 private:
  struct skipped {};
  static constexpr unsigned char stopped = 1, claimed = 2;

  std::atomic<unsigned char> state_{0};
  std::exception_ptr error_;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
