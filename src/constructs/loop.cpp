// The loops whose iterations give no result.
#include <spdag/detail/index_range.hpp>

#include "constructs/pace.hpp"
#include "scheduler/front_end.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

struct independent_work {
  using value = std::monostate;

  static value join(value /*left*/, value /*right*/) noexcept { return {}; }
  extent grain() const noexcept { return unit; }

  extent divide(extent lo, extent hi, unsigned ways, lean learnt) const noexcept {
    extent left = ways % 2 == 0 ? middle_of(lo, hi) - lo : (hi - lo) - (hi - lo) / ways * (ways / 2);
    // With few iterations for each worker, moving even one would do more harm than the lateness that it answers.
    if (learnt.steps() != 0 && (hi - lo) / 64 >= ways) {
      left = static_cast<extent>(left + wide_int{hi - lo} * learnt.steps() / lean::whole);
      if (hi - lo >= extent{64} * ways * 16) left = left / 16 * 16;  // That keeps the right half's vectors aligned.
    }
    return lo + std::max(std::min(left, hi - lo - 1) & ~(unit - 1), unit);
  }

  extent unit;
};

struct chunked_work : independent_work {
  using pace_type = pace;

  extent largest_leaf(const pace& speed, extent /*lo*/) const noexcept { return std::max(speed.batch(), unit); }

  value leaf(extent lo, extent hi, pace& speed) const {
    range_rest::run(speed, lo, hi, walk, [this, hi, &whole = speed.loop](extent first, forecast plan) {
      loop(*this, whole).start(first, hi, plan);
    });
    return {};
  }

  range_rest::walker walk;
};

/// A block may have a *set-up* cost that does not depend on its length. That shows when two blocks of quite different
/// lengths take about the same time, and blocks are then made long enough to hide it.
class block_pace : public pace {
 public:
  block_pace(loop_state& its_loop, extent end, forecast plan) noexcept
      : pace(its_loop, end, {plan.speed, plan.ways, false}) {
    if (!is_recorded()) batch_ = std::min({batch_, safe_length(), largest_whole_batch});
  }

  extent largest_block(extent lo) const noexcept {
    if (last_length_ == 0) return batch_;
    // Blocks get shorter towards the end, so that the workers finish together.
    const extent hiding = std::max<extent>(16 * within_set_up_, 8),
                 fair = std::max(2 * within_set_up_, (end_ - lo) / 8);
    return std::max(batch_, std::min(hiding, fair));
  }

  void ran(extent length) noexcept {
    if (began_ == 0) return;
    const std::uint64_t now = rough_nanoseconds(), elapsed = now - std::exchange(stamp_, now);
    batch_ = std::min(fitting_a_slice(std::min(length, largest_whole_batch), elapsed), largest_whole_batch);
    if (last_length_ != 0 && length >= 2 * last_length_ - 1) compare(last_length_, last_time_, length, elapsed);
    if (last_length_ >= 2 * length - 1) compare(length, elapsed, last_length_, last_time_);
    last_length_ = length;
    last_time_ = elapsed;
  }

 private:
  // One block is about twice the other or more. If it took at most 1.4 times as long, its time was mostly set-up, and
  // if it took 1.7 times or more, it was not. Anything between is put down to noise.
  void compare(extent shorter, std::uint64_t short_time, extent longer, std::uint64_t long_time) noexcept {
    if (shorter == longer) return;
    if (10 * long_time <= 14 * short_time) {
      within_set_up_ = std::max(within_set_up_, std::min(longer, extent{1} << 56));
    } else if (10 * long_time >= 17 * short_time && longer <= within_set_up_) {
      within_set_up_ = shorter / 2;
    }
  }

  extent within_set_up_ = 0;  // The greatest length whose time seems to be mostly set-up.
  extent last_length_ = 0;
  std::uint64_t last_time_ = 0;
};

struct block_work : independent_work {
  using pace_type = block_pace;

  static extent largest_leaf(const block_pace& speed, extent lo) noexcept { return speed.largest_block(lo); }

  value leaf(extent lo, extent hi, block_pace& /*speed*/) const {
    block(lo, hi);
    return {};
  }

  function_ref<void(extent, extent)> block;
};

}  // namespace

void run_chunks(extent length, range_rest::walker walk) {
  if (length != 0) loop<chunked_work>::run({{1}, walk}, walk.kind(), length);
}

void share_chunks(loop_state& whole, extent lo, extent hi, forecast plan, function_ref<void(extent, extent)> chunk) {
  const auto walk = [chunk](range_rest& rest) {
    chunk_cursor cursor(rest);
    do chunk(cursor.lo(), cursor.hi());
    while (cursor.advance());
  };
  const chunked_work work{{whole.unit}, walk};
  loop(work, whole).start(lo, hi, plan);
}

void run_blocks(extent length, function_ref<void(extent, extent)> block) {
  if (length != 0) loop<block_work>::run({{1}, block}, block.kind(), length);
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
