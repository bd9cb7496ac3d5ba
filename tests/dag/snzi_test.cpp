// The SNZI tree: a node with a surplus has a parent with one, and only the last depart empties the root.
#include <gtest/gtest.h>

#include <deque>
#include <random>
#include <spdag/dag/snzi.hpp>
#include <thread>
#include <utility>
#include <vector>

#include "dag/model_env.hpp"
#include "support/scale.hpp"

namespace {

using support::actor;
using support::model_env;
using node = spdag::detail::snzi_node<model_env>;

class snzi : public support::model_fixture {
 protected:
  void TearDown() override {
    root.prune();
    model_fixture::TearDown();
  }

  model_env env;
  node root;
};

/// Grows a full tree of `depth` levels below `top`, and returns all its nodes, `top` first.
std::vector<node*> grow_tree(node& top, unsigned depth, model_env& env) {
  std::vector<node*> nodes{&top};
  for (std::size_t i = 0; i + 1 < std::size_t{1} << depth; ++i) {
    nodes[i]->grow(env);
    nodes.push_back(&nodes[i]->children()[0]);
    nodes.push_back(&nodes[i]->children()[1]);
  }
  return nodes;
}

bool is_nonzero_up_to_the_root(const node* from) {
  while (from != nullptr && from->is_nonzero()) from = from->parent();
  return from == nullptr;
}

/// Expects that all that is left in the tree is the unit that the root began with, and takes that.
void expect_only_the_first_unit(const std::vector<node*>& nodes) {
  for (const node* each : nodes) EXPECT_EQ(each->is_nonzero(), each == nodes.front());
  EXPECT_TRUE(nodes.front()->depart());
}

/// Arrives at random nodes and departs again, holding up to three units at once.
void wander(const std::vector<node*>& nodes, unsigned seed, int moves) {
  model_env env(seed);
  std::vector<node*> held;
  for (int move = 0; move < moves || !held.empty(); ++move) {
    if (move < moves && (held.empty() || (held.size() < 3 && env.random() % 3 == 0))) {
      held.push_back(nodes[env.random() % nodes.size()]);
      held.back()->arrive(env);
      EXPECT_TRUE(is_nonzero_up_to_the_root(held.back()));
    } else {
      EXPECT_FALSE(held.back()->depart());
      held.pop_back();
    }
  }
}

TEST_F(snzi, a_root_starts_at_one_and_empties_at_the_last_depart) {
  EXPECT_TRUE(root.is_nonzero());
  root.arrive(env);
  EXPECT_FALSE(root.depart());
  EXPECT_TRUE(root.is_nonzero());
  EXPECT_TRUE(root.depart());
  EXPECT_FALSE(root.is_nonzero());
}

TEST_F(snzi, an_arrive_climbs_only_through_empty_nodes) {
  const auto nodes = grow_tree(root, 3, env);
  const auto visits = [&](std::size_t index) {
    env.arrives = 0;
    nodes[index]->arrive(env);
    return env.arrives;
  };
  EXPECT_EQ(visits(7), 4U);
  EXPECT_EQ(visits(7), 1U);
  EXPECT_EQ(visits(8), 2U);
  EXPECT_EQ(visits(9), 3U);
}

TEST_F(snzi, a_depart_at_a_leaf_can_empty_the_tree) {
  const auto nodes = grow_tree(root, 3, env);
  nodes.back()->arrive(env);
  EXPECT_FALSE(root.depart());
  EXPECT_TRUE(nodes.back()->depart());
  for (const node* each : nodes) EXPECT_FALSE(each->is_nonzero());
}

TEST_F(snzi, a_node_is_nonzero_exactly_when_its_subtree_holds_a_unit) {
  const auto nodes = grow_tree(root, 4, env);
  std::vector<int> below(nodes.size());
  const auto add = [&](std::size_t index, int units) {
    for (; index != 0; index = (index - 1) / 2) below[index] += units;
  };
  std::vector<std::size_t> held;
  for (int move = 0; move < 5000; ++move) {
    if (env.random() % 12 >= held.size()) {
      held.push_back(env.random() % nodes.size());
      nodes[held.back()]->arrive(env);
      add(held.back(), 1);
    } else {
      std::swap(held[env.random() % held.size()], held.back());
      ASSERT_FALSE(nodes[held.back()]->depart());
      add(held.back(), -1);
      held.pop_back();
    }
    for (std::size_t i = 1; i < nodes.size(); ++i) ASSERT_EQ(nodes[i]->is_nonzero(), below[i] > 0) << "move " << move;
  }
}

// An arrive at an empty child of the root takes four steps: load, announce, arrive at the root, end the half state.
constexpr std::size_t steps_to_announce = 2;

TEST_F(snzi, the_half_state_is_not_a_surplus) {
  node leaf(&root);
  actor first([&] { leaf.arrive(env); });
  first.step(steps_to_announce + 1);
  EXPECT_FALSE(leaf.is_nonzero());
  first.step();
  EXPECT_TRUE(first.done());
  EXPECT_TRUE(leaf.is_nonzero());
}

TEST_F(snzi, an_arrive_completes_the_half_state_of_a_stalled_one) {
  node leaf(&root);
  model_env stalled_env;
  actor stalled([&] { leaf.arrive(stalled_env); });
  stalled.step(steps_to_announce);

  leaf.arrive(env);
  EXPECT_EQ(env.arrives, 2U);
  EXPECT_FALSE(leaf.depart());
  EXPECT_TRUE(leaf.is_nonzero()) << "the stalled arrive has taken effect";

  stalled.finish();
  EXPECT_FALSE(root.depart());
  EXPECT_TRUE(leaf.depart()) << "the spare arrive at the root was not taken back";
}

TEST_F(snzi, the_version_tells_one_half_state_from_the_next) {
  node leaf(&root);
  model_env other_env;
  actor first([&] { leaf.arrive(other_env); });
  first.step(steps_to_announce);
  actor late([&] { leaf.arrive(env); });
  late.step(2);  // It has seen the first half state and arrived at the root.
  first.finish();
  EXPECT_FALSE(leaf.depart());
  actor second([&] { leaf.arrive(other_env); });
  second.step(steps_to_announce);

  late.step();
  EXPECT_FALSE(leaf.is_nonzero()) << "a stale compare-and-swap ended the second half state";

  late.finish();
  second.finish();
  EXPECT_FALSE(root.depart());
  EXPECT_FALSE(leaf.depart());
  EXPECT_TRUE(leaf.depart());
}

TEST_F(snzi, the_invariant_holds_at_every_step_of_seeded_interleavings) {
  for (int seed = 0; seed < support::scaled(200) && !HasFailure(); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    std::mt19937 random(static_cast<unsigned>(seed));
    node top;
    node middle(&top);
    node left(&middle);
    node right(&middle);
    const std::vector<node*> nodes{&top, &middle, &left, &right};
    std::deque<actor> actors;
    for (int i = 0; i < 3; ++i)
      actors.emplace_back([&, own = static_cast<unsigned>(random())] { wander(nodes, own, 6); });
    support::interleave(actors, random, [&] {
      for (const node* each : nodes) EXPECT_TRUE(!each->is_nonzero() || is_nonzero_up_to_the_root(each));
    });
    expect_only_the_first_unit(nodes);
  }
}

TEST_F(snzi, the_invariant_holds_under_threads) {
  const auto nodes = grow_tree(root, 2, env);
  std::vector<std::thread> threads;
  for (unsigned seed = 0; seed < 4; ++seed) threads.emplace_back(wander, nodes, seed, support::scaled(300'000));
  for (std::thread& thread : threads) thread.join();
  expect_only_the_first_unit(nodes);
}

TEST_F(snzi, grow_adds_two_empty_children_on_cache_lines_of_their_own) {
  ASSERT_EQ(root.children(), nullptr);
  root.grow(env);
  ASSERT_NE(root.children(), nullptr);
  EXPECT_EQ(env.nodes, 2U);
  for (const node* child : {&root.children()[0], &root.children()[1]}) {
    EXPECT_EQ(child->parent(), &root);
    EXPECT_FALSE(child->is_nonzero());
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(child) % spdag::detail::cache_line, 0U);
  }
}

TEST_F(snzi, the_loser_of_a_race_to_grow_frees_its_pair) {
  actor loser([&] { root.grow(env); });
  root.grow(env);
  const node* winners = root.children();
  loser.finish();
  EXPECT_EQ(root.children(), winners);
  EXPECT_EQ(env.nodes, 2U);
  EXPECT_EQ(model_env::live_blocks, 1);
}

TEST_F(snzi, grow_without_memory_leaves_a_leaf) {
  model_env::allocations_left = 0;
  root.grow(env);
  EXPECT_EQ(root.children(), nullptr);
  EXPECT_EQ(env.nodes, 0U);
}

TEST_F(snzi, prune_frees_only_what_is_below) {
  const auto nodes = grow_tree(root, 3, env);
  nodes[1]->prune();
  EXPECT_EQ(nodes[1]->children(), nullptr);
  EXPECT_EQ(model_env::live_blocks, 4);
}

TEST_F(snzi, prune_needs_no_stack_for_a_deep_tree) {
  node* tip = &root;
  for (int level = 0; level < support::scaled(300'000); ++level) {
    tip->grow(env);
    tip = &tip->children()[env.random() % 2];
  }
  root.prune();
  EXPECT_EQ(model_env::live_blocks, 0);
}

}  // namespace
