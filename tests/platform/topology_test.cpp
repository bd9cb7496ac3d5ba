#include "platform/topology.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <vector>

#include "platform/cpus.hpp"
#include "platform/synthetic_machine.hpp"
#include "support/platform.hpp"

namespace {

using spdag::detail::topology;
using proximity = topology::proximity;

TEST(Topology, IsFlatByDefault) {
  const topology flat;
  EXPECT_EQ(flat.distance(0, 0), 1U);
  EXPECT_EQ(flat.distance(-1, 5000), 1U);
  EXPECT_EQ(flat.proximity_of(0, 1), proximity::same_package);
  EXPECT_EQ(flat.spread({4, 2, 9}), (std::vector<int>{4, 2, 9}));
}

TEST(Topology, DistanceIsTheHeightOfTheCommonAncestor) {
  SPDAG_NEEDS(support::has_hwloc());
  const topology machine = synthetic_machine("pack:2 l3:2 core:4 pu:2");
  EXPECT_EQ(machine.distance(0, 0), 1U);
  EXPECT_EQ(machine.distance(0, 1), 1U);
  EXPECT_EQ(machine.distance(0, 2), 2U);
  EXPECT_EQ(machine.distance(7, 8), 3U);
  EXPECT_EQ(machine.distance(15, 16), 4U);
  EXPECT_EQ(machine.distance(31, 0), 4U);
}

TEST(Topology, NumaNodesCountAndPrivateCachesDoNot) {
  SPDAG_NEEDS(support::has_hwloc());
  const topology machine = synthetic_machine("pack:2 numa:2 core:4 l2:1 l1:1 pu:1");
  EXPECT_EQ(machine.distance(0, 3), 2U);
  EXPECT_EQ(machine.distance(0, 4), 3U);
  EXPECT_EQ(machine.distance(0, 8), 4U);
}

TEST(Topology, ProximityNamesWhatIsShared) {
  SPDAG_NEEDS(support::has_hwloc());
  const topology machine = synthetic_machine("pack:2 core:4 pu:2");
  EXPECT_EQ(machine.proximity_of(3, 3), proximity::same_core);
  EXPECT_EQ(machine.proximity_of(2, 3), proximity::same_core);
  EXPECT_EQ(machine.proximity_of(3, 4), proximity::same_package);
  EXPECT_EQ(machine.proximity_of(7, 8), proximity::remote);
}

TEST(Topology, CopesWithoutCoresOrPackages) {
  const topology machine = synthetic_machine("pu:4");
  EXPECT_EQ(machine.distance(0, 3), 1U);
  EXPECT_EQ(machine.proximity_of(0, 3), proximity::same_package);
}

TEST(Topology, AnUnknownCpuIsEquallyFarFromAll) {
  const topology machine = synthetic_machine("pack:2 core:2 pu:1(indexes=0,1,2,9)");
  for (const int unknown : {-1, 5, 10, 1 << 30}) {
    for (const int cpu : {0, 2, 9}) {
      EXPECT_EQ(machine.distance(unknown, cpu), machine.distance(0, 9));
      EXPECT_EQ(machine.proximity_of(cpu, unknown), proximity::same_package);
    }
  }
}

TEST(Topology, UsesTheOperatingSystemsNumbers) {
  SPDAG_NEEDS(support::has_hwloc());
  const topology machine = synthetic_machine("pack:2 core:2 pu:2(indexes=0,4,2,6,1,5,3,7)");
  EXPECT_EQ(machine.proximity_of(0, 4), proximity::same_core);
  EXPECT_EQ(machine.proximity_of(0, 1), proximity::remote);
  EXPECT_EQ(machine.spread({0, 1, 2, 3, 4, 5, 6, 7}), (std::vector<int>{0, 2, 1, 3, 4, 6, 5, 7}));
}

TEST(Topology, SpreadTakesEveryCoreBeforeAnySibling) {
  SPDAG_NEEDS(support::has_hwloc());
  const topology machine = synthetic_machine("pack:2 core:2 pu:2");
  EXPECT_EQ(machine.spread({0, 1, 2, 3, 4, 5, 6, 7}), (std::vector<int>{0, 2, 4, 6, 1, 3, 5, 7}));
  EXPECT_EQ(machine.spread({0, 1, 3, 99}), (std::vector<int>{0, 3, 99, 1}));
  EXPECT_TRUE(machine.spread({}).empty());
}

TEST(Topology, HoldsMoreThan1024Cpus) {
  SPDAG_NEEDS(support::has_hwloc());
  const topology machine = synthetic_machine("pack:8 core:128 pu:2");
  EXPECT_EQ(machine.proximity_of(2046, 2047), proximity::same_core);
  EXPECT_EQ(machine.proximity_of(1024, 2047), proximity::remote);
}

TEST(Topology, LoadingTheRealMachineLeavesTheAffinityMaskAlone) {
  const std::vector<int> allowed = spdag::detail::allowed_cpus();
  std::vector<int> order = topology::load().spread(allowed);
  EXPECT_EQ(spdag::detail::allowed_cpus(), allowed);
  std::sort(order.begin(), order.end());
  EXPECT_EQ(order, allowed);
}

}  // namespace
