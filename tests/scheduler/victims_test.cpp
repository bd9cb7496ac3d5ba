#include "scheduler/victims.hpp"

#include <gtest/gtest.h>

#include <cstdint>
#include <numeric>
#include <vector>

#include "platform/synthetic_machine.hpp"
#include "support/platform.hpp"

namespace {

using spdag::detail::topology;
using spdag::detail::victim_table;

/// The share of the 32-bit range that picks each slot, from an even sweep.
std::vector<double> pick_shares(const topology& machine, const std::vector<int>& cpu_of_slot, std::size_t self) {
  constexpr std::uint32_t samples = 1U << 18;
  victim_table table;
  table.rebuild(machine, cpu_of_slot, self);
  std::vector<double> shares(cpu_of_slot.size());
  for (std::uint32_t i = 0; i < samples; ++i) shares.at(table.pick(i << 14)) += 1.0 / samples;
  return shares;
}

void expect_in_proportion(const std::vector<double>& shares, const std::vector<double>& weights) {
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  ASSERT_EQ(shares.size(), weights.size());
  for (std::size_t slot = 0; slot < shares.size(); ++slot) {
    EXPECT_NEAR(shares[slot], weights[slot] / total, 1e-5) << "slot " << slot;
  }
}

TEST(Victims, RemembersTheSizeOfTheLastRebuild) {
  victim_table table;
  EXPECT_EQ(table.slots(), 0U);
  for (const std::size_t slots : {5U, 1U, 2U}) {
    table.rebuild({}, std::vector<int>(slots, -1), 0);
    EXPECT_EQ(table.slots(), slots);
  }
  EXPECT_EQ(table.pick(UINT32_MAX), 1U);
}

TEST(Victims, TheEndsOfTheRangePickTheFirstAndLastOtherSlot) {
  victim_table table;
  for (std::size_t self = 0; self < 3; ++self) {
    table.rebuild({}, {0, 1, 2}, self);
    EXPECT_EQ(table.pick(0), self == 0 ? 1U : 0U);
    EXPECT_EQ(table.pick(UINT32_MAX), self == 2 ? 1U : 2U);
  }
}

TEST(Victims, AreEquallyLikelyOnAFlatMachine) { expect_in_proportion(pick_shares({}, {0, 1, 2, 3}, 2), {1, 1, 0, 1}); }

TEST(Victims, AreWeighedByDistanceAndCrowding) {
  SPDAG_NEEDS(support::has_hwloc());
  const double near = 1.0 / (2 * 2 * 2);
  const double far = 1.0 / (4 * 3 * 3);
  expect_in_proportion(pick_shares(synthetic_machine("pack:2 core:2 pu:2"), {0, 1, 2, 3, 4, 5, 6, 7}, 5),
                       {far, far, far, far, 1, 0, near, near});
}

TEST(Victims, MayShareACpuOrBeOnAnUnknownOne) {
  SPDAG_NEEDS(support::has_hwloc());
  const topology machine = synthetic_machine("pack:2 core:2 pu:2");
  expect_in_proportion(pick_shares(machine, {0, 0, -1, 4}, 0), {0, 1, 1.0 / 18, 1.0 / 18});
  expect_in_proportion(pick_shares(machine, {0, 0, -1, 4}, 2), {1, 1, 0, 1});
}

TEST(Victims, EveryOtherSlotOfTheLargestSchedulerCanBePicked) {
  std::vector<int> cpus(4096);
  std::iota(cpus.begin(), cpus.end(), 0);
  const std::vector<double> shares = pick_shares(synthetic_machine("pack:4 core:16 pu:2"), cpus, 77);
  for (std::size_t slot = 0; slot < shares.size(); ++slot) EXPECT_EQ(shares[slot] > 0, slot != 77) << slot;
}

}  // namespace
