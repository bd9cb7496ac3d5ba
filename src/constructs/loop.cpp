#include <algorithm>
#include <spdag/detail/loop.hpp>

#include "scheduler/front_end.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

// A batch should hide the cost of its fork and its timing, yet end well before a thief would seize.
constexpr std::uint64_t batch_nanoseconds = 3000;
// A batch that runs into a stretch of slow iterations cannot be shared, so it is never larger than this.
constexpr extent largest_batch = 4096;
constexpr extent fastest_growth = 16;
// A recorded dag must not depend on timing, and need not tell apart more pieces of a loop than this.
constexpr extent recorded_pieces = 16'384;

struct batches {
  static extent grain() noexcept { return 1; }
  static std::monostate join(std::monostate /*left*/, std::monostate /*right*/) noexcept { return {}; }
  std::monostate leaf(extent lo, extent hi) const {
    run(lo, hi);
    return {};
  }

  function_ref<void(extent, extent)> run;
};

}  // namespace

void pace::start(extent length) noexcept {
  if (SPDAG_UNLIKELY(observed() != nullptr)) {
    batch_ = (length - 1) / recorded_pieces + 1;
    return;
  }
  stamp_ = rough_nanoseconds();
  due_ = 1;
}

void pace::adjust() noexcept {
  const std::uint64_t now = rough_nanoseconds();
  const std::uint64_t elapsed = now - std::exchange(stamp_, now);
  const extent done = std::exchange(done_, 0);
  // Doubling and halving avoid a division, and the halves of a range come in no finer sizes anyway.
  extent fitting = done * fastest_growth;
  for (std::uint64_t cost = elapsed * fastest_growth; cost > batch_nanoseconds && fitting > 1; cost /= 2) fitting /= 2;
  batch_ = std::min(fitting, largest_batch);
  // Batches that are well short of their time need not all be timed.
  due_ = fitting >= 2 * largest_batch ? std::min(2 * fitting, 16 * largest_batch) : (batch_ + 1) / 2;
}

void run_batches(extent length, function_ref<void(extent, extent)> batch) {
  if (length != 0) loop<batches>::run(batches{batch}, length);
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
