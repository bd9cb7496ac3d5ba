#include <gtest/gtest.h>

#include <limits>
#include <spdag/dag/incounter_policy.hpp>
#include <stdexcept>

#include "support/errors.hpp"

namespace {

using spdag::dag::incounter_policy;
using spdag::detail::incounter_rules;

double grow_probability(incounter_policy policy, unsigned workers) {
  return static_cast<double>(incounter_rules(policy, workers).grow_below) / 0x1p32;
}

TEST(incounter_policies, the_default_grows_once_in_25_spawns_per_worker) {
  for (const unsigned workers : {1U, 2U, 40U}) EXPECT_NEAR(grow_probability({}, workers), 1.0 / (25 * workers), 1e-9);
}

TEST(incounter_policies, a_given_probability_ignores_the_number_of_workers) {
  for (const double given : {0.0, 0.25, 1.0}) {
    EXPECT_EQ(grow_probability(incounter_policy::dynamic(given), 7), given);
    EXPECT_EQ(grow_probability(incounter_policy::coin_only(given), 7), given);
  }
}

TEST(incounter_policies, a_probability_outside_zero_to_one_is_refused_by_name) {
  using limits = std::numeric_limits<double>;
  for (const double bad : {-1.0, -limits::min(), 1 + limits::epsilon(), limits::infinity(), limits::quiet_NaN()}) {
    for (const auto make : {incounter_policy::dynamic, incounter_policy::coin_only})
      EXPECT_TRUE(support::throws_naming<std::invalid_argument>("grow_probability", [&] { make(bad); })) << bad;
  }
}

TEST(incounter_policies, a_fixed_tree_that_is_too_deep_is_refused_by_name) {
  EXPECT_EQ(incounter_rules(incounter_policy::fixed(20), 1).table_leaves, 1U << 20);
  for (const unsigned bad : {21U, 64U, std::numeric_limits<unsigned>::max()}) {
    EXPECT_TRUE(support::throws_naming<std::invalid_argument>("depth", [&] { incounter_policy::fixed(bad); })) << bad;
  }
}

}  // namespace
