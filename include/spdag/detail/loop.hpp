// How a range of iterations is shared out: by halving it with forks, down to a batch.
//
// A loop that is expected to last is first *dealt*: its halves go straight to idle workers, as under a static schedule,
// so each worker gets the same part each time. Below that the forks are ordinary ones, and thieves even out the rest.
//
// Invariant: all of the range but the batch that is running is on a deque or with another worker. Where the results are
// merged the halving depends on the length alone, so a reduction has one tree.
#pragma once

#include <spdag/detail/chunks.hpp>
#include <spdag/detail/fork.hpp>

namespace spdag {
inline namespace v1 {
namespace detail {

/// Where a range is halved. Long ones part at a multiple of 64, so that batches keep the alignment of the first.
constexpr extent middle_of(extent lo, extent hi) noexcept {
  const extent half = (hi - lo) / 2;
  return lo + (half < 128 ? half : (half + 32) / 64 * 64);
}

/// `Work` has
///   value, pace_type            a range's result, and a kind of pace
///   grain()                     the length up to which a range is never split
///   largest_leaf(pace, lo)      the length up to which a range that begins at `lo` is not split now
///   divide(lo, hi, ways, lean)  where to split a range that is for `ways` workers, the upper half of which go right
///   leaf(lo, hi, pace)          runs a range
///   join(left, right)           merges two results
template <class Work>
class loop {
 public:
  using value = typename Work::value;

  /// `length` is not zero.
  SPDAG_INLINE static value run(const Work& work, std::uintptr_t site, extent length, extent unit = 1) {
    return start_construct([&work, site, length, unit] {
      loop_state state{site, length, unit};
      const loop self(work, state);
      return state.errors.run_construct([&] { return self.start(0, length, forecast_for(state), true); });
    });
  }

  /// For running a part of a loop that has begun.
  loop(const Work& work, loop_state& state) noexcept : work_(work), state_(state) {}

  value start(extent lo, extent hi, forecast plan, bool is_first = false) const {
    if (plan.ways > 1 && hi - lo > work_.grain()) return deal(lo, hi, plan, is_first);
    pace_type own(state_, hi, plan);
    value result = visit(lo, hi, own);
    if (is_first) own.remember();
    return result;
  }

 private:
  using pace_type = typename Work::pace_type;

  SPDAG_INLINE value visit(extent lo, extent hi, pace_type& speed) const {
    if (hi - lo > work_.largest_leaf(speed, lo)) return split(lo, hi, speed);
    value result = state_.errors.run_task([&] { return work_.leaf(lo, hi, speed); });
    speed.ran(hi - lo);
    return result;
  }

  value split(extent lo, extent hi, pace_type& speed) const {
    const extent middle = work_.divide(lo, hi, 2, {});
    return join(fork([this, lo, middle, &speed] { return visit(lo, middle, speed); },
                     [this, middle, hi, &speed] {
                       return SPDAG_LIKELY(speed.is_for_this_thread()) ? visit(middle, hi, speed)
                                                                       : start(middle, hi, {});
                     }));
  }

  __attribute__((noinline)) value deal(extent lo, extent hi, forecast plan, bool is_first) const {
    lean& learnt = lean::of(state_, plan.ways);
    const extent middle = work_.divide(lo, hi, plan.ways, learnt);
    const forecast given{plan.speed, static_cast<std::uint16_t>(plan.ways / 2)};
    const forecast kept{plan.speed, static_cast<std::uint16_t>(plan.ways - given.ways)};
    return join(fork_to_idle([&] { return start(lo, middle, kept, is_first); },
                             [self = *this, middle, hi, given] { return self.start(middle, hi, given); }, plan.ways,
                             [&learnt](bool right_was_first) { learnt.note(right_was_first); }));
  }

  SPDAG_INLINE value join(std::tuple<value, value>&& halves) const {
    return state_.errors.run_task(
        [&] { return work_.join(std::move(std::get<0>(halves)), std::move(std::get<1>(halves))); });
  }

  const Work& work_;
  loop_state& state_;
};

/// Has `walk` run disjoint ranges that cover [0, length).
SPDAG_API void run_chunks(extent length, range_rest::walker walk);

/// Calls `chunk(lo, hi)` on disjoint ranges that cover [lo, hi), which is a part of `whole`.
SPDAG_API void share_chunks(loop_state& whole, extent lo, extent hi, forecast plan,
                            function_ref<void(extent, extent)> chunk);

/// Calls `block(lo, hi)` on disjoint ranges that cover [0, length). They are long if each call has a cost of its own.
SPDAG_API void run_blocks(extent length, function_ref<void(extent, extent)> block);

}  // namespace detail
}  // namespace v1
}  // namespace spdag
