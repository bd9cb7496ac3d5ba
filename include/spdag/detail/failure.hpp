#pragma once

#include <atomic>
#include <exception>
#include <spdag/errors.hpp>
#include <utility>

namespace spdag {
inline namespace v1 {
namespace detail {

/// Whether `error` is a `cancelled`.
bool is_cancellation(const std::exception_ptr& error) noexcept;

/// The first exception among the tasks of one construct. Any other exception takes precedence over `cancelled`.
class failure {
 public:
  /// Whether the construct should start no more tasks.
  bool happened() const noexcept {
    return state_.load(std::memory_order_relaxed) != 0;  // Needs no pair: the exception is read after the join.
  }

  /// Spares the destructor its check, once happened() has been false with all the tasks ended.
  SPDAG_INLINE void assume_none() const noexcept {
    if (error_) __builtin_unreachable();
  }

  SPDAG_API void set(std::exception_ptr error) noexcept;
  void set_cancelled() noexcept { state_.fetch_or(was_cancelled); }
  /// A vertex was dropped. This too gives way to an exception, whose unwinding may be what destroyed the vertex.
  void set_dropped_vertex() noexcept { state_.fetch_or(dropped_vertex); }

  /// Once all the tasks have ended: the exception to throw, or null.
  SPDAG_API std::exception_ptr take() noexcept;

  /// The same, for a construct that goes on afterwards.
  std::exception_ptr take_and_reset() noexcept {
    std::exception_ptr error = take();
    state_ = 0;
    return error;
  }

  /// Runs one task of a construct whose tasks all have to return values. After a failure it throws instead.
  template <class Task>
  SPDAG_INLINE decltype(auto) run_task(Task&& task) {
    if (SPDAG_UNLIKELY(happened())) SPDAG_THROW(skipped());
    SPDAG_TRY { return task(); }
    SPDAG_CATCH(const skipped&) {  // From a task within this one.
      SPDAG_RETHROW;
    }
    SPDAG_CATCH(...) {
      set(std::current_exception());
      SPDAG_RETHROW;
    }
  }

  /// Runs a whole such construct, so that its caller sees the first exception.
  template <class Construct>
  SPDAG_INLINE decltype(auto) run_construct(Construct&& construct) {
    SPDAG_TRY { return construct(); }
    SPDAG_CATCH(const skipped&) {  // The failure is on record.
    }
    SPDAG_CATCH(const cancelled&) { set_cancelled(); }
    std::rethrow_exception(take());
  }

 private:
  struct skipped {
    static const char* what() noexcept { return "spdag: a task has thrown an exception"; }
  };
  static constexpr unsigned char claimed = 1, was_cancelled = 2, dropped_vertex = 4, stopping = 8;

  std::atomic<unsigned char> state_{0};
  std::exception_ptr error_;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
