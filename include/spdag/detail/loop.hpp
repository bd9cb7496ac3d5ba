// How a range of iterations is shared out: by halving it with ordinary forks, down to a batch.
//
// Invariant: all of the range but the batch that is running is on the deque. The halving depends on the length alone,
// so a reduction has one tree; timing decides only how much of that tree a batch covers.
#pragma once

#include <cstdint>
#include <spdag/detail/failure.hpp>
#include <spdag/detail/fork.hpp>

namespace spdag {
inline namespace v1 {
namespace detail {

/// A number of iterations, or a position counted from the first.
using extent = std::uint64_t;

/// Where a range is halved. Long ones part at a multiple of 64, so that batches keep the alignment of the first.
constexpr extent middle_of(extent lo, extent hi) noexcept {
  const extent half = (hi - lo) / 2;
  return lo + (half < 128 ? half : (half + 32) / 64 * 64);
}

/// One thread's batch size in one loop. It starts at one iteration and grows while batches stay short.
class pace {
 public:
  /// `length` is that of the whole loop.
  explicit pace(extent length) noexcept {
    if (length > untimed_length) start(length);
  }

  extent batch() const noexcept { return batch_; }
  bool is_for_this_thread() const noexcept { return owner_ == &this_worker(); }

  void ran(extent iterations) noexcept {
    done_ += iterations;
    if (done_ >= due_) adjust();
  }

 private:
  // Reading the clock would cost a loop this short more than its forks do.
  static constexpr extent untimed_length = 32;

  SPDAG_API void start(extent length) noexcept;
  SPDAG_API void adjust() noexcept;

  const worker_state* owner_ = &this_worker();
  extent batch_ = 1;
  extent done_ = 0;
  extent due_ = UINT64_MAX;
  std::uint64_t stamp_ = 0;
};

/// `Work` has `leaf(lo, hi)`, which runs a batch; `join(left, right)`, which merges results; and `grain()`, the length
/// up to which a range is never split.
template <class Work>
class loop {
 public:
  using value = decltype(std::declval<const Work&>().leaf(0, 0));

  /// `length` is not zero.
  SPDAG_INLINE static value run(const Work& work, extent length) {
    return start_construct([&work, length] {
      loop self(work, length);
      return self.failure_.run_construct([&] { return self.start(0, length); });
    });
  }

 private:
  loop(const Work& work, extent length) noexcept : work_(work), length_(length) {}

  value start(extent lo, extent hi) {
    pace own(length_);
    return visit(lo, hi, own);
  }

  SPDAG_INLINE value visit(extent lo, extent hi, pace& speed) {
    if (hi - lo > speed.batch() && hi - lo > work_.grain()) return split(lo, hi, speed);
    value result = failure_.run_task([&] { return work_.leaf(lo, hi); });
    speed.ran(hi - lo);
    return result;
  }

  value split(extent lo, extent hi, pace& speed) {
    const extent middle = middle_of(lo, hi);
    auto halves = fork([this, lo, middle, &speed] { return visit(lo, middle, speed); },
                       [this, middle, hi, &speed] {
                         return SPDAG_LIKELY(speed.is_for_this_thread()) ? visit(middle, hi, speed) : start(middle, hi);
                       });
    return failure_.run_task(
        [&] { return work_.join(std::move(std::get<0>(halves)), std::move(std::get<1>(halves))); });
  }

  const Work& work_;
  extent length_;
  failure failure_;
};

/// Calls `batch(lo, hi)` on disjoint ranges that cover [0, length).
SPDAG_API void run_batches(extent length, function_ref<void(extent, extent)> batch);

}  // namespace detail
}  // namespace v1
}  // namespace spdag
