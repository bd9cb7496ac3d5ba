// Defines the hook that SPDAG_STEP calls. All atomics here are relaxed and need no pair: the hook must not order the
// threads that it delays, or it would hide races.
#include "random/delays.hpp"

#include <gtest/gtest.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <spdag/spdag.hpp>
#include <thread>

#include "support/waiting.hpp"

namespace random_programs {
namespace {

std::atomic<unsigned> delay_seed{0};
std::atomic<unsigned> threads_delayed{0};
thread_local std::atomic<std::uint64_t> steps_taken{0};

/// A hash of the seed, the thread and the number of its step.
std::uint64_t next_draw(unsigned seed) noexcept {
  std::uint64_t step = steps_taken.fetch_add(1, std::memory_order_relaxed);
  if (step == 0) {
    step = std::uint64_t{threads_delayed.fetch_add(1, std::memory_order_relaxed)} << 40;
    steps_taken.store(step + 1, std::memory_order_relaxed);
  }
  std::uint64_t bits = (step + (std::uint64_t{seed} << 20)) * 0x9E37'79B9'7F4A'7C15;
  bits = (bits ^ (bits >> 32)) * 0xD6E8'FEB8'6659'FD93;
  return bits ^ (bits >> 32);
}

void delay_rarely() noexcept {
  const unsigned seed = delay_seed.load(std::memory_order_relaxed);
  if (seed % 4 == 0) return;
  const std::uint64_t draw = next_draw(seed);
  const std::uint64_t rank = draw % (512U << (2 * (seed % 4)));
  const auto length = static_cast<int>((draw >> 32) % 100);
  if (rank < 2) {
    std::this_thread::sleep_for(std::chrono::microseconds(1 + length));
  } else if (rank < 8) {
    std::this_thread::yield();
  } else if (rank < 64) {
    // Up to twice the silence after which a thief seizes a deque.
    support::compute_for(std::chrono::nanoseconds(2 * length * length));
  }
}

TEST(injected_delays, are_offered_by_the_engine_exactly_when_the_build_asks) {
  seed_delays(1);
  const std::uint64_t before = steps_taken;
  spdag::scheduler(1).submit([] {}).get();
#ifdef SPDAG_INJECT_DELAYS
  EXPECT_NE(steps_taken, before);
#else
  EXPECT_EQ(steps_taken, before);
#endif
}

}  // namespace

void seed_delays(unsigned seed) noexcept { delay_seed.store(seed, std::memory_order_relaxed); }

}  // namespace random_programs

extern "C" SPDAG_API void spdag_step() noexcept { random_programs::delay_rarely(); }
