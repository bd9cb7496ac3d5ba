#include "constructs/pace.hpp"

#include <array>

#include "scheduler/front_end.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

// A speed is a number of iterations in this time.
constexpr std::uint64_t speed_nanoseconds = std::uint64_t{1} << 20;
// A worker is dealt no less than this, which is a few times the cost of a message there and back.
constexpr std::uint64_t least_dealt_nanoseconds = 1024;
// For a batch that runs in chunks. A thief waits for the end of a chunk, and those cost less than forks.
constexpr extent slices_in_a_batch = 4, chunks_in_a_slice = 4;
// Iterations so slow that fewer than this fit a slice are halved down to a slice, since forks cost them little.
constexpr extent least_for_chunks = 8;
// Reading the clock would cost a loop this short more than its forks do.
constexpr extent untimed_length = 32;
// A recording need not tell apart more pieces of a loop than this. The race checker hears of each iteration anyway.
constexpr extent recorded_pieces = 16'384;

/// What a thread remembers of one call site. Sites that collide evict one another.
struct site_memory {
  static site_memory& of(std::uintptr_t site) noexcept {
    [[gnu::tls_model("initial-exec")]] static thread_local std::array<site_memory, 16> table{};
    return table[site * 0x9e3779b97f4a7c15 >> 60];
  }

  std::uint32_t tag;
  std::uint32_t speed;
};

constexpr extent power_of_two_within(extent most) noexcept { return extent{1} << (63 - __builtin_clzll(most | 1)); }

}  // namespace

forecast forecast_for(const loop_state& loop) noexcept {
  const site_memory& known = site_memory::of(loop.site);
  if (known.tag != static_cast<std::uint32_t>(loop.site) || known.speed == 0 || observed() != nullptr) return {};
  constexpr extent shares_in_speed = speed_nanoseconds / least_dealt_nanoseconds;
  if (loop.length < known.speed / (shares_in_speed / 2)) return {known.speed, 1, true};
  const scheduler_traits& traits = traits_of(*running_scheduler());
  const extent shares = std::min<extent>(loop.length, UINT32_MAX) * shares_in_speed / known.speed;
  const extent cpus = traits.machine.cpus() != 0 ? traits.machine.cpus() : traits.settings.workers;
  const extent ways = std::min<extent>({shares, loop.length, traits.settings.workers, cpus});
  return {known.speed, static_cast<std::uint16_t>(std::max<extent>(ways, 1))};
}

lean& lean::of(const loop_state& loop, unsigned ways) noexcept {
  [[gnu::tls_model("initial-exec")]] static thread_local std::array<lean, 16> table{};
  const std::uint64_t hash = (loop.site + ways) * 0x9e3779b97f4a7c15;
  lean& found = table[hash >> 60];
  if (const auto tag = static_cast<std::uint16_t>(hash >> 32); std::exchange(found.tag_, tag) != tag) found.steps_ = 0;
  return found;
}

pace::pace(loop_state& its_loop, extent end, forecast plan) noexcept : loop(its_loop), end_(end), plan_(plan) {
  if (SPDAG_UNLIKELY(observed() != nullptr)) {
    style_ = style::recorded;
    batch_ = (loop.length - 1) / (program_observer::exists() ? 1 : recorded_pieces) + 1;
    return;
  }
  if (loop.length <= untimed_length) return;
  const scheduler_traits& traits = traits_of(*running_scheduler());
  if (SPDAG_UNLIKELY(!traits.has_heavy_fence)) style_ = style::whole_batches;
  set_sizes(std::max<extent>(plan.speed * slice_nanoseconds / speed_nanoseconds, 1));
  const extent safe = safe_length();
  first_chunk_ = std::min(chunk_, safe);
  chunk_ = std::min(chunk_, power_of_two_within(loop.length / 4));
  if (SPDAG_UNLIKELY(style_ != style::chunked)) batch_ = std::min(batch_, safe);
  if (plan.is_short && style_ == style::chunked) {
    due_ = UINT64_MAX;
  } else {
    start_clock();
  }
}

// The most that runs in one piece before a forecast has been checked: the length over two to four times the workers.
// The shift stands for that division.
extent pace::safe_length() const noexcept {
  return power_of_two_within(loop.length >> (65 - __builtin_clzll(traits_of(*running_scheduler()).settings.workers)));
}

void pace::set_sizes(extent fitting) noexcept {
  const bool has_chunks = style_ == style::chunked && fitting >= least_for_chunks;
  batch_ = has_chunks ? slices_in_a_batch * fitting : std::min(fitting, largest_whole_batch);
  first_chunk_ = chunk_ =
      has_chunks ? power_of_two_within(std::min(fitting / chunks_in_a_slice, largest_chunk)) : batch_;
  due_ = (std::min(fitting, batch_) + 1) / 2;
}

void pace::start_clock() noexcept { began_ = stamp_ = rough_nanoseconds(); }

void pace::adjust() noexcept {
  const std::uint64_t now = rough_nanoseconds();
  // The cap keeps the sizes from overflowing when the compiler has removed the loop.
  const extent done = std::min<extent>(std::exchange(done_, 0), extent{1} << 48);
  set_sizes(fitting_a_slice(done, now - std::exchange(stamp_, now)));
  plan_.speed = std::max(plan_.speed, 1U);  // It is no longer unknown.
}

void pace::remember_timed() const noexcept {
  const std::uint64_t elapsed = std::max<std::uint64_t>(rough_nanoseconds() - began_, 1) * sharers_;
  const extent speed = std::min<extent>(end_, extent{1} << 40) * speed_nanoseconds / elapsed;
  site_memory::of(loop.site) = {static_cast<std::uint32_t>(loop.site),
                                static_cast<std::uint32_t>(std::clamp<extent>(speed, 1, UINT32_MAX))};
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
