// A range that runs in order, as a plain inlined loop, and can still be shared at any moment.
//
// Invariant: while a chunk runs, all of the range that follows it is one branch on the deque. Its bounds change only
// while no thief can seize it, so a thief never takes an iteration that the owner has begun.
#pragma once

#include <algorithm>
#include <spdag/detail/pace.hpp>

namespace spdag {
inline namespace v1 {
namespace detail {

/// The part of a range that has not been begun.
class range_rest : public branch_task {
 public:
  /// Runs the range through a chunk_cursor, until that stops.
  using walker = function_ref<void(range_rest&)>;
  /// Runs the range from a position on as a parallel loop, perhaps on another thread.
  using sharer = function_ref<void(extent, forecast)>;

  /// Runs [lo, hi): a prefix by calls of `walk`, on this thread, and anything that is left by one call of `share`.
  SPDAG_API static void run(pace& speed, extent lo, extent hi, walker walk, sharer share);

 private:
  friend class chunk_cursor;

  static void run_stolen(task& erased, bool execute);
  static const task_type its_type;

  range_rest(const pace& speed, extent lo, extent hi, sharer share) noexcept;
  void resume(pace& speed, walker walk);
  void walk_or_abandon(walker walk, failure& errors);

  extent first_;  // The branch is on the deque while a cursor has left this short of `end_`.
  const extent end_;
  const extent first_chunk_;
  const extent chunk_;
  const failure& errors_;
  const sharer share_;
};

/// Steps through a range_rest. It is a local of the function that has the body, so its fields stay in registers.
class chunk_cursor {
 public:
  SPDAG_INLINE explicit chunk_cursor(range_rest& rest) noexcept : rest_(rest), lo_(rest.first_) {
    claim(rest.first_chunk_);
  }

  /// The present chunk, which is never empty. advance_fully() leaves lo() behind.
  extent lo() const noexcept { return lo_; }
  extent hi() const noexcept { return hi_; }

  /// False at the end, or if anything needs the worker's attention.
  SPDAG_INLINE bool advance() noexcept {
    if (hi_ == end_ || SPDAG_UNLIKELY(errors_.happened() || !worker_.try_pop(rest_))) return false;
    lo_ = hi_;
    claim(chunk_);
    return true;
  }

  /// A quicker advance() from one chunk of the greatest length to another. If it fails, advance() may yet succeed.
  SPDAG_INLINE bool advance_fully() noexcept {
    if (hi_ >= full_until_ || SPDAG_UNLIKELY(errors_.happened())) return false;
    if (SPDAG_UNLIKELY(!worker_.try_change(rest_, [this] { rest_.first_ = hi_ + largest_chunk; }))) return false;
    hi_ += largest_chunk;
    return true;
  }

 private:
  SPDAG_INLINE void claim(extent most) noexcept {
    if (SPDAG_UNLIKELY(end_ - lo_ <= most)) return void(rest_.first_ = hi_ = end_);
    rest_.first_ = hi_ = lo_ + most;
    worker_.push(rest_);
    if (SPDAG_UNLIKELY(worker_.is_raised())) attend_after_push();
  }

  range_rest& rest_;
  worker_state& worker_ = this_worker();
  const failure& errors_ = rest_.errors_;
  const extent end_ = rest_.end_;
  const extent chunk_ = rest_.chunk_;
  const extent full_until_ = chunk_ == largest_chunk && end_ > largest_chunk ? end_ - largest_chunk : 0;
  extent lo_;
  extent hi_ = 0;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
