// The few instructions that differ between processors.
#pragma once

#include <cfenv>
#include <chrono>
#include <cstdint>
#include <spdag/version.hpp>

// The simulator replaces the two functions below that use instructions which it cannot see.
#ifdef SPDAG_SIMULATED
extern "C" void spdag_simulated_pause() noexcept;
#endif

namespace spdag {
inline namespace v1 {
namespace detail {

/// One turn of a spin loop.
inline void relax() noexcept {
#if defined(SPDAG_SIMULATED)
  spdag_simulated_pause();
#elif defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("isb");
#endif
}

/// A cheap clock, in nanoseconds to within a factor of two.
inline std::uint64_t rough_nanoseconds() noexcept {
#if defined(__x86_64__) && !defined(SPDAG_SIMULATED)
  return __builtin_ia32_rdtsc() / 2;
#else
  return static_cast<std::uint64_t>(
      std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count());
#endif
}

/// Rounding, traps and the treatment of subnormal numbers, without the sticky exception flags.
class float_mode {
 public:
  static float_mode current() noexcept {
    float_mode mode;
#if defined(__x86_64__)
    std::uint16_t x87 = 0;
    asm volatile("fnstcw %0" : "=m"(x87));
    mode.bits_ = (std::uint64_t{x87} << 32) | (__builtin_ia32_stmxcsr() & ~std::uint32_t{0x3f});
#elif defined(__aarch64__)
    asm volatile("mrs %0, fpcr" : "=r"(mode.bits_));
#else
    mode.bits_ = static_cast<std::uint64_t>(std::fegetround());
#endif
    return mode;
  }

  bool operator!=(float_mode other) const noexcept { return bits_ != other.bits_; }

  void apply() const noexcept {
    if (current().bits_ == bits_) return;
#if defined(__x86_64__)
    const auto x87 = static_cast<std::uint16_t>(bits_ >> 32);
    asm volatile("fnclex\n\tfldcw %0" : : "m"(x87));
    __builtin_ia32_ldmxcsr(static_cast<std::uint32_t>(bits_));
#elif defined(__aarch64__)
    asm volatile("msr fpcr, %0" : : "r"(bits_));
#else
    std::fesetround(static_cast<int>(bits_));
#endif
  }

 private:
  std::uint64_t bits_ = 0;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
