// The in-counter: it reaches zero at the last decrement, under every policy, with short arrives and a bounded tree.
#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <deque>
#include <new>
#include <random>
#include <set>
#include <spdag/dag/incounter.hpp>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "dag/model_env.hpp"
#include "support/scale.hpp"

namespace {

using spdag::dag::incounter_policy;
using spdag::detail::incounter_rules;
using support::actor;
using support::model_env;
using counter = spdag::detail::incounter<model_env>;
using handles = counter::handles;

constexpr unsigned processors = 4;
constexpr std::size_t no_cap = static_cast<std::size_t>(-1);

incounter_rules rules_for(incounter_policy policy) { return {policy, processors}; }

incounter_rules always_grow_up_to(std::size_t max_nodes) {
  incounter_rules rules = rules_for(incounter_policy::dynamic(1));
  rules.max_nodes = max_nodes;
  return rules;
}

struct history {
  int zeros = 0;  ///< Decrements that reported zero.
  std::size_t longest_arrive = 0;
};

/// Makes `spawns` increments among the descendants of `start`, and decrements all of them, in a random order.
history play(counter& subject, handles start, int spawns, model_env& env) {
  history seen;
  std::vector<handles> live{start};
  while (!live.empty()) {
    EXPECT_EQ(seen.zeros, 0) << "zero while a vertex is live";
    std::swap(live[env.random() % live.size()], live.back());
    if (spawns > 0 && (live.size() == 1 || env.random() % 32 >= live.size())) {
      --spawns;
      env.arrives = 0;
      const handles right = subject.increment(live.back(), env);
      live.push_back(right);
      seen.longest_arrive = std::max(seen.longest_arrive, env.arrives);
    } else {
      seen.zeros += counter::decrement(live.back()) ? 1 : 0;
      live.pop_back();
    }
  }
  return seen;
}

history play_alone(const incounter_rules& rules, int spawns, model_env& env) {
  counter subject(rules, env);
  EXPECT_FALSE(subject.is_zero());
  const history seen = play(subject, subject.first(), spawns, env);
  EXPECT_TRUE(subject.is_zero());
  return seen;
}

/// Plays the descendants of one counter's first vertex on a `Runner` for each processor. `drive` runs those to the end.
template <class Runner, class Drive>
history play_together(const incounter_rules& rules, unsigned seed, int spawns, Drive drive) {
  model_env env(seed);
  counter subject(rules, env);
  std::vector<handles> starts{subject.first()};
  while (starts.size() < processors) {
    const handles right = subject.increment(starts[env.random() % starts.size()], env);
    starts.push_back(right);
  }
  std::vector<history> each(processors);
  std::deque<Runner> runners;
  for (unsigned i = 0; i < processors; ++i) {
    runners.emplace_back([&, i, own_seed = env.random()] {
      model_env own(own_seed, i);
      each[i] = play(subject, starts[i], spawns, own);
    });
  }
  drive(runners, subject);
  EXPECT_TRUE(subject.is_zero());
  history all;
  for (const history& one : each) all = {all.zeros + one.zeros, std::max(all.longest_arrive, one.longest_arrive)};
  return all;
}

history play_on_threads(const incounter_rules& rules, unsigned seed, int spawns) {
  return play_together<std::thread>(rules, seed, spawns, [](std::deque<std::thread>& threads, const counter&) {
    for (std::thread& thread : threads) thread.join();
  });
}

history play_in_lockstep(const incounter_rules& rules, unsigned seed, int spawns) {
  return play_together<actor>(rules, seed, spawns, [seed](std::deque<actor>& actors, const counter& subject) {
    std::mt19937 random(seed);
    support::interleave(actors, random, [&] {
      EXPECT_EQ(subject.is_zero(), std::all_of(actors.begin(), actors.end(), std::mem_fn(&actor::done)));
    });
  });
}

struct named_rules {
  const char* name;
  incounter_rules rules;

  friend std::ostream& operator<<(std::ostream& out, const named_rules& self) { return out << self.name; }
};

class any_incounter : public support::model_fixture, public testing::WithParamInterface<named_rules> {};

INSTANTIATE_TEST_SUITE_P(policy, any_incounter,
                         testing::Values(named_rules{"default", rules_for({})},
                                         named_rules{"always_grow", rules_for(incounter_policy::dynamic(1))},
                                         named_rules{"often_grow", rules_for(incounter_policy::dynamic(0.4))},
                                         named_rules{"coin_only", rules_for(incounter_policy::coin_only(0.4))},
                                         named_rules{"soon_capped", always_grow_up_to(6)},
                                         named_rules{"fixed_1", rules_for(incounter_policy::fixed(1))},
                                         named_rules{"fixed_4", rules_for(incounter_policy::fixed(4))},
                                         named_rules{"fetch_add", rules_for(incounter_policy::fetch_add())}),
                         testing::PrintToStringParamName());

TEST_P(any_incounter, reaches_zero_at_the_last_decrement) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    model_env env(seed);
    ASSERT_EQ(play_alone(GetParam().rules, static_cast<int>(seed * seed), env).zeros, 1) << "seed " << seed;
  }
}

TEST_P(any_incounter, reaches_zero_once_in_seeded_interleavings) {
  for (unsigned seed = 0; seed < unsigned{support::scaled(30)} && !HasFailure(); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    EXPECT_EQ(play_in_lockstep(GetParam().rules, seed, 3).zeros, 1);
  }
}

TEST_P(any_incounter, reaches_zero_once_under_threads) {
  for (unsigned seed = 0; seed < 5; ++seed) {
    ASSERT_EQ(play_on_threads(GetParam().rules, seed, support::scaled(20'000)).zeros, 1) << "seed " << seed;
  }
}

TEST_P(any_incounter, counts_a_vertex_that_enters_without_a_parent) {
  model_env env;
  counter subject(GetParam().rules, env);
  const handles entered = subject.enter(env);
  EXPECT_EQ(play(subject, subject.first(), 100, env).zeros, 0);
  EXPECT_EQ(play(subject, entered, 100, env).zeros, 1);
}

TEST_P(any_incounter, stays_exact_when_memory_runs_out) {
  for (unsigned allowed = 0; allowed < 40; ++allowed) {
    model_env env(allowed);
    model_env::allocations_left = 1;
    counter subject(GetParam().rules, env);
    model_env::allocations_left = allowed;
    ASSERT_EQ(play(subject, subject.first(), 300, env).zeros, 1) << "after " << allowed << " allocations";
  }
}

class incounter : public support::model_fixture {
 protected:
  model_env env;
};

TEST_F(incounter, an_increment_makes_at_most_three_arrives_at_grow_probability_one) {
  EXPECT_EQ(play_alone(always_grow_up_to(no_cap), 20'000, env).longest_arrive, 3U);
  EXPECT_EQ(play_on_threads(always_grow_up_to(no_cap), 1, 5000).longest_arrive, 3U);
  for (unsigned seed = 0; seed < 10; ++seed) {
    EXPECT_LE(play_in_lockstep(always_grow_up_to(no_cap), seed, 4).longest_arrive, 3U) << "seed " << seed;
  }
}

TEST_F(incounter, arrives_stay_as_short_beyond_the_cap) {
  EXPECT_EQ(play_alone(always_grow_up_to(500), 20'000, env).longest_arrive, 3U);
}

TEST_F(incounter, siblings_increment_at_different_children) {
  const incounter_rules rules = always_grow_up_to(no_cap);
  counter subject(rules, env);
  handles left = subject.first();
  const counter::node* root = left.increment;
  const handles right = subject.increment(left, env);
  EXPECT_EQ(left.increment, &root->children()[0]);
  EXPECT_EQ(right.increment, &root->children()[1]);
  EXPECT_FALSE(counter::decrement(left));
  EXPECT_TRUE(counter::decrement(right));
}

TEST_F(incounter, whichever_sibling_decrements_first_takes_the_higher_handle) {
  const incounter_rules rules = always_grow_up_to(no_cap);
  for (const bool left_first : {true, false}) {
    counter subject(rules, env);
    handles left = subject.first();
    const handles right = subject.increment(left, env);
    const counter::node* lower = left.increment;
    EXPECT_FALSE(counter::decrement(left_first ? left : right));
    EXPECT_TRUE(lower->is_nonzero()) << "left first: " << left_first;
    EXPECT_TRUE(counter::decrement(left_first ? right : left));
  }
}

TEST_F(incounter, the_tree_grows_at_the_rate_asked_for) {
  const auto pairs_grown = [](double probability) {
    incounter_rules rules = rules_for(incounter_policy::dynamic(probability));
    rules.max_nodes = no_cap;
    model_env own;
    counter subject(rules, own);
    handles spine = subject.first();
    for (int i = 0; i < 10'000; ++i) counter::decrement(subject.increment(spine, own));
    counter::decrement(spine);
    return static_cast<double>(own.nodes - 1) / 2;
  };
  EXPECT_EQ(pairs_grown(0), 0);
  EXPECT_NEAR(pairs_grown(0.1), 1000, 150);
  EXPECT_EQ(pairs_grown(1), 10'000);
}

TEST_F(incounter, a_long_dag_stops_growing_at_the_cap) {
  const incounter_rules rules = rules_for(incounter_policy::dynamic(1));
  counter subject(rules, env);
  play(subject, subject.first(), 50'000, env);
  EXPECT_EQ(env.nodes, 1 + rules.max_nodes);
  EXPECT_EQ(model_env::live_blocks, static_cast<long>(rules.max_nodes / 2));
}

TEST_F(incounter, a_count_of_sampled_growths_keeps_a_large_tree_near_its_cap) {
  const incounter_rules rules(incounter_policy::dynamic(1), 256);
  counter subject(rules, env);
  play(subject, subject.first(), 50'000, env);
  EXPECT_NEAR(static_cast<double>(env.nodes) / static_cast<double>(rules.max_nodes), 1, 0.3);
}

TEST_F(incounter, a_vertex_that_changes_processor_grows_the_tree_unless_nothing_may) {
  for (const double probability : {0.0, 1e-9}) {
    const incounter_rules rules = rules_for(incounter_policy::dynamic(probability));
    counter subject(rules, env);
    handles spine = subject.first();
    std::vector<std::size_t> grown;
    for (const unsigned processor : {1U, 1U, 2U, 2U, 1U}) {
      model_env own(1, processor);
      counter::decrement(subject.increment(spine, own));
      grown.push_back(own.nodes);
    }
    const std::size_t leaf = probability > 0 ? 1 : 0;
    EXPECT_EQ(grown, (std::vector<std::size_t>{0, 0, 3 * leaf, 0, leaf}));  // The root gets children too.
    EXPECT_TRUE(counter::decrement(spine));
  }
}

/// The nodes of a counter after `spawns` down one spine, each on another processor than the last.
std::size_t nodes_after_steals(const incounter_rules& rules, unsigned spawns) {
  model_env env;
  counter subject(rules, env);
  handles spine = subject.first();
  std::size_t nodes = env.nodes;
  for (unsigned i = 0; i < spawns; ++i) {
    model_env thief(i, i % processors);
    EXPECT_FALSE(counter::decrement(subject.increment(spine, thief)));
    nodes += thief.nodes;
  }
  EXPECT_TRUE(counter::decrement(spine));
  return nodes;
}

TEST_F(incounter, the_coin_alone_ignores_steals) {
  EXPECT_EQ(nodes_after_steals(rules_for(incounter_policy::coin_only(1e-9)), 100), 1U);
  EXPECT_EQ(nodes_after_steals(rules_for(incounter_policy::coin_only(1)), 100), 201U);
}

TEST_F(incounter, the_coin_alone_stops_at_the_cap_and_makes_no_lanes) {
  const incounter_rules rules = rules_for(incounter_policy::coin_only(1));
  EXPECT_EQ(nodes_after_steals(rules, 1000), 1 + rules.max_nodes);
}

TEST_F(incounter, beyond_the_cap_each_processor_keeps_to_a_node_of_its_own) {
  const incounter_rules rules = always_grow_up_to(0);
  counter subject(rules, env);
  handles spine = subject.first();
  std::set<const counter::node*> used;
  for (unsigned i = 0; i < 3 * processors; ++i) {
    model_env own(i, i % processors);
    EXPECT_FALSE(counter::decrement(subject.increment(spine, own)));
    if (i > 0) used.insert(spine.increment);
  }
  EXPECT_EQ(used.size(), processors);
  EXPECT_TRUE(counter::decrement(spine));
}

TEST_F(incounter, a_fixed_tree_is_built_at_once_and_arrives_start_at_its_leaves) {
  const incounter_rules rules = rules_for(incounter_policy::fixed(3));
  counter subject(rules, env);
  EXPECT_EQ(env.nodes, 15U);
  handles spine = subject.first();
  std::set<const counter::node*> used;
  for (int i = 0; i < 200; ++i) {
    env.arrives = 0;
    const handles right = subject.increment(spine, env);
    ASSERT_EQ(env.arrives, 4U);
    used.insert(right.decrement);
    counter::decrement(right);
  }
  EXPECT_EQ(used.size(), 8U);
  EXPECT_EQ(env.nodes, 15U);
}

TEST_F(incounter, a_fixed_tree_without_memory_throws) {
  const incounter_rules rules = rules_for(incounter_policy::fixed(3));
  model_env::allocations_left = 0;
  EXPECT_THROW(counter(rules, env), std::bad_alloc);
}

TEST_F(incounter, fetch_add_is_one_node_and_allocates_nothing) {
  const long allowed = model_env::allocations_left;
  EXPECT_EQ(play_alone(rules_for(incounter_policy::fetch_add()), 1000, env).longest_arrive, 1U);
  EXPECT_EQ(env.nodes, 1U);
  EXPECT_EQ(model_env::allocations_left, allowed);
}

}  // namespace
