// Guarantee 9: a reduction groups its operands by the length of the input alone.
#include <cmath>
#include <cstdint>
#include <functional>

#include "support/constructs.hpp"
#include "support/scale.hpp"
#include "support/workloads.hpp"

namespace {

constexpr std::array lengths{1, 2, 3, 7, 64, 65, 1000, 4097, support::scaled(300'007)};

/// Neither associative nor commutative, so that the result tells one grouping from another.
std::uint64_t mix(std::uint64_t left, std::uint64_t right) {
  const std::uint64_t product = (left * 0x9E37'79B9'7F4A'7C15 + right + 1) * 0xBF58'476D'1CE4'E5B9;
  return product ^ (product >> 29);
}

/// A fingerprint of the grouping of `length` operands from `first`. Calls `pause` with each operand's position.
template <class Index, class Pause>
std::uint64_t grouping(Index first, int length, Pause pause) {
  const auto map = [&](Index i) {
    const auto position = static_cast<std::uint64_t>(i - first);
    pause(position);
    return position;
  };
  return spdag::parallel_reduce(first, first + static_cast<Index>(length), std::uint64_t{0}, map, mix);
}

std::uint64_t grouping(int length) {
  return grouping(0, length, [](std::uint64_t) {});
}

template <class Reduce>
auto on_one_worker(Reduce reduce) {
  return spdag::scheduler(1).run(reduce);
}

std::uint64_t serial_grouping(int length) {
  return on_one_worker([length] { return grouping(length); });
}

SPDAG_SUITE(same_bits);

SPDAG_TEST(same_bits, at_any_number_of_workers) {
  for (const int length : lengths) {
    const std::uint64_t expected = serial_grouping(length);
    for (int round = 0; round < 5; ++round) ASSERT_EQ(grouping(length), expected) << "length " << length;
  }
}

SPDAG_TEST(same_bits, however_long_the_operands_take) {
  for (const int length : lengths) {
    const auto uneven = [length](std::uint64_t position) {
      if (mix(position, 0) % static_cast<unsigned>(length) < 20) support::fib(16);
    };
    EXPECT_EQ(grouping(0, length, uneven), serial_grouping(length)) << "length " << length;
  }
}

SPDAG_TEST(same_bits, wherever_the_range_starts_and_whatever_its_type) {
  const auto no_pause = [](std::uint64_t) {};
  for (const int length : lengths) {
    const std::uint64_t expected = serial_grouping(length);
    EXPECT_EQ(grouping(-12'345, length, no_pause), expected) << "length " << length;
    EXPECT_EQ(grouping((std::uint64_t{1} << 63) + 77, length, no_pause), expected) << "length " << length;
  }
}

SPDAG_TEST(same_bits, inside_every_construct) {
  const std::uint64_t expected = serial_grouping(4097);
  for (const support::construct& around : support::constructs) {
    around.run_tasks(12, [&](int) { EXPECT_EQ(grouping(4097), expected) << around.name; });
  }
}

SPDAG_TEST(same_bits, in_a_sum_of_floats_that_rounding_dominates) {
  const auto term = [](int i) { return std::ldexp(i % 2 == 0 ? 1.1F : -1.3F, i * 7 % 41); };
  for (const int length : lengths) {
    const auto sum = [&] { return spdag::parallel_reduce(0, length, 0.0F, term, std::plus<>()); };
    const float expected = on_one_worker(sum);
    for (int round = 0; round < 3; ++round) ASSERT_EQ(sum(), expected) << "length " << length;
  }
}

SPDAG_SUITE_AT(same_bits_when_shared, support::plural_worker_counts);

SPDAG_TEST(same_bits_when_shared, with_a_thief_that_certainly_took_part) {
  for (const int length : lengths) {
    if (length < 1000) continue;
    support::rendezvous last_mapped(1);
    const auto stall = [&](std::uint64_t position) {
      if (position + 1 == static_cast<std::uint64_t>(length)) last_mapped.arrive();
      if (position == 0) {
        EXPECT_TRUE(last_mapped.wait());
      }
    };
    EXPECT_EQ(grouping(0, length, stall), serial_grouping(length)) << "length " << length;
  }
}

}  // namespace
