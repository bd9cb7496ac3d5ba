// What timing decides in a loop: how many workers it goes to at once, and how much of it runs between two forks.
//
// A *batch* is a range that is not halved any further. A long batch runs in *chunks*, between which its rest can still
// be shared; see chunks.hpp. Each thread remembers the speed of the loops that it has started lately, by call site.
//
// Invariant: a forecast is only a hint. However wrong it is, a worker keeps no more than one chunk from the others.
#pragma once

#include <algorithm>
#include <cstdint>
#include <spdag/detail/failure.hpp>
#include <spdag/detail/worker_state.hpp>

namespace spdag {
inline namespace v1 {
namespace detail {

/// A number of iterations, or a position counted from the first.
using extent = std::uint64_t;

inline constexpr extent largest_chunk = 64;

/// What is expected of a range.
struct forecast {
  std::uint32_t speed = 0;  ///< Iterations in about a millisecond, or zero if that is unknown.
  std::uint16_t ways = 1;   ///< How many workers it is worth dealing to.
  bool is_short = false;    ///< Whether the whole loop should be over before it could be shared.
};

/// What all the tasks of one loop share.
struct loop_state {
  const std::uintptr_t site;  ///< Any number that tells this loop from the program's others.
  const extent length;
  const extent unit;  ///< A power of two, up to largest_chunk. Chunks begin only at multiples of it.
  failure errors{};
};

/// Only from a task.
SPDAG_API forecast forecast_for(const loop_state& loop) noexcept;

/// How far from the fair point a repeated loop is split when it is dealt, in 512ths of the range. It moves one step at
/// each deal, so that the halves come to end together even if one has slower iterations or a slower core.
class lean {
 public:
  static constexpr int whole = 512, most = whole / 4;

  /// What the calling thread has learnt at this step of dealing that loop.
  SPDAG_API static lean& of(const loop_state& loop, unsigned ways) noexcept;

  /// Positive if the left half should be the longer.
  int steps() const noexcept { return steps_; }
  void note(bool right_was_first) noexcept {
    steps_ = static_cast<std::int16_t>(std::clamp(steps_ + (right_was_first ? -1 : 1), -most, most));
  }

 private:
  std::uint16_t tag_ = 0;
  std::int16_t steps_ = 0;
};

/// One thread's sizes of batch and chunk in one part of a loop. With no forecast they start at one iteration.
class pace {
 public:
  SPDAG_API pace(loop_state& its_loop, extent end, forecast plan) noexcept;

  bool is_for_this_thread() const noexcept { return owner_ == &this_worker(); }
  extent batch() const noexcept { return batch_; }
  bool is_recorded() const noexcept { return style_ == style::recorded; }

  void ran(extent iterations) noexcept {
    if (is_checked) return;  // One thread's tasks share this, which the race checker would report.
    done_ += iterations;
    if (done_ >= due_) adjust();
  }

  /// Called when the part that begins the loop has ended.
  void remember() const noexcept {
    if (began_ != 0) remember_timed();
  }

  loop_state& loop;

 protected:
  friend class range_rest;

  /// Chunks pay only if the limit can be lowered. A recorded dag must not depend on timing at all.
  enum class style : unsigned char { chunked, whole_batches, recorded };

  SPDAG_API void adjust() noexcept;
  SPDAG_API void remember_timed() const noexcept;
  void set_sizes(extent fitting) noexcept;
  void start_clock() noexcept;
  extent safe_length() const noexcept;

  const worker_state* owner_ = &this_worker();
  extent end_;
  forecast plan_;
  style style_ = style::chunked;
  std::uint16_t sharers_ = 1;  ///< How many workers its own part has been dealt to.
  extent batch_ = 1;
  extent chunk_ = 1;
  extent first_chunk_ = 1;  ///< Smaller than the others until the forecast has been borne out.
  extent done_ = 0;
  extent due_ = UINT64_MAX;  ///< The clock is read again when `done_` reaches this.
  std::uint64_t began_ = 0;
  std::uint64_t stamp_ = 0;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
