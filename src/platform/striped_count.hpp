// A count that many threads change often, and of which readers only ask whether it is zero. It is spread over cache
// lines, called stripes, each of which a few neighbouring threads share.
//
// Invariant: a unit leaves the stripe that it joined. So if any() says yes, a remove() has yet to happen, and of
// threads that remove and then ask, the last is told no. It may also say no while units move between stripes.
#pragma once

#include <algorithm>
#include <array>
#include <cassert>
#include <cstddef>
#include <spdag/detail/atomic.hpp>

namespace spdag {
inline namespace v1 {
namespace detail {

class striped_count {
 public:
  static constexpr std::size_t threads_per_stripe = 16, most_stripes = 16;

  explicit striped_count(std::size_t threads) noexcept
      : used_(std::clamp<std::size_t>((threads + threads_per_stripe - 1) / threads_per_stripe, 1, most_stripes)) {}

  std::size_t stripes() const noexcept { return used_; }
  std::size_t stripe_of(std::size_t thread) const noexcept {
    return used_ == 1 ? 0 : thread / threads_per_stripe % used_;
  }

  void add(std::size_t thread) noexcept { stripes_[stripe_of(thread)].word.fetch_add(one_addition + 1); }

  /// True if that emptied its stripe, and so perhaps the count. It touches nothing afterwards.
  bool remove(std::size_t thread) noexcept {
    const std::uint64_t before = stripes_[stripe_of(thread)].word.fetch_sub(1) % one_addition;
    assert(before > 0);
    return before == 1;
  }

  bool any() const noexcept {
    for (std::size_t index = 0; index < used_; ++index) {
      if (stripes_[index].word.load() % one_addition != 0) return true;
    }
    return false;
  }

  std::size_t sum() const noexcept { return sum_of_words() % one_addition; }

  /// True only if the count was zero at one instant during the call.
  bool is_surely_zero() const noexcept {
    const std::uint64_t first = sum_of_words();
    return first % one_addition == 0 && sum_of_words() == first;
  }

 private:
  // The high bits of a word count its additions, so that a reader can tell that there were none between two looks.
  static constexpr std::uint64_t one_addition = std::uint64_t{1} << 40;

  struct alignas(64) stripe {
    atomic<std::uint64_t> word{0};
  };

  std::uint64_t sum_of_words() const noexcept {
    std::uint64_t total = 0;
    for (std::size_t index = 0; index < used_; ++index) total += stripes_[index].word.load();
    return total;
  }

  const std::size_t used_;
  std::array<stripe, most_stripes> stripes_;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
