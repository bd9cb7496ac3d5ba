#include <spdag/detail/chunks.hpp>
#include <spdag/detail/fork.hpp>

#include "scheduler/front_end.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

constexpr extent whole_units(extent length, extent unit) noexcept { return (length + unit - 1) & ~(unit - 1); }

}  // namespace

const task_type range_rest::its_type{task_kind::branch, run_stolen};

range_rest::range_rest(const pace& speed, extent lo, extent hi, sharer share) noexcept
    : branch_task(its_type),
      first_(lo),
      end_(hi),
      first_chunk_(speed.style_ == pace::style::chunked ? whole_units(speed.first_chunk_, speed.loop.unit) : hi - lo),
      chunk_(whole_units(speed.chunk_, speed.loop.unit)),
      errors_(speed.loop.errors),
      share_(share) {}

// The rest was there to be taken, which suggests that its iterations are slower than was thought.
void range_rest::run_stolen(task& erased, bool /*execute*/) {
  const auto& self = static_cast<range_rest&>(erased);
  self.share_(self.first_, {});
}

SPDAG_INLINE void range_rest::walk_or_abandon(walker walk, failure& errors) {
  try {
    walk(*this);
  } catch (...) {
    if (first_ == end_) throw;
    errors.set(std::current_exception());
    abandon(*this, [] {});
  }
}

void range_rest::run(pace& speed, extent lo, extent hi, walker walk, sharer share) {
  // Only a reduction's leaf can be longer than a batch.
  if (SPDAG_UNLIKELY(hi - lo > speed.batch_) && hi - lo > speed.loop.unit) {
    const forecast plan = speed.plan_;
    speed.sharers_ = plan.ways;
    if (plan.ways > 1) return share(lo, plan);
    if (plan.speed == 0 || speed.style_ != pace::style::chunked) return share(lo, {});
  }
  range_rest rest(speed, lo, hi, share);
  rest.walk_or_abandon(walk, speed.loop.errors);
  if (SPDAG_UNLIKELY(rest.first_ != hi)) rest.resume(speed, walk);
}

SPDAG_COLD void range_rest::resume(pace& speed, walker walk) {
  // A loop that was taken for short may no longer be.
  if (speed.began_ == 0) speed.start_clock();
  for (; first_ != end_; walk_or_abandon(walk, speed.loop.errors)) {
    yield();
    if (!take_back(*this)) {
      if (const std::exception_ptr error = await_thief(*this)) std::rethrow_exception(error);
      return;
    }
    speed.loop.errors.run_task([] {});  // This throws if another part of the loop has failed.
    if (!is_raised()) continue;
    // A request is best answered with an older entry, and failing that with half of the rest.
    if (!has_private_tasks()) return share_(first_, {});
    attend();
  }
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
