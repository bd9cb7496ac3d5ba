// Vertices: a finish vertex becomes ready exactly when all that it waits for has signalled.
#include <gtest/gtest.h>

#include <memory>
#include <spdag/dag/sp_vertex.hpp>
#include <utility>
#include <vector>

#include "dag/model_env.hpp"

namespace {

using spdag::dag::incounter_policy;
using spdag::detail::incounter_rules;
using support::model_env;
using counter = spdag::detail::incounter<model_env>;
using vertex = spdag::detail::sp_vertex<model_env>;

class sp_vertex : public support::model_fixture {
 protected:
  model_env env;
  incounter_rules rules{incounter_policy::dynamic(1), 2};
};

TEST_F(sp_vertex, both_children_of_a_spawn_precede_the_parents_finish) {
  counter finish(rules, env);
  vertex left = vertex::source(finish);
  const vertex right = left.spawn(env);
  EXPECT_EQ(left.finish, &finish);
  EXPECT_EQ(right.finish, &finish);
  EXPECT_FALSE(right.signal());
  EXPECT_TRUE(left.signal());
}

TEST_F(sp_vertex, the_second_vertex_of_a_chain_takes_the_parents_place) {
  counter outer(rules, env);
  counter inner(rules, env);
  vertex first = vertex::source(outer);
  const vertex then = first.chain(inner);
  EXPECT_EQ(first.finish, &inner);
  EXPECT_TRUE(first.signal());
  EXPECT_FALSE(outer.is_zero());
  EXPECT_TRUE(then.signal());
  EXPECT_TRUE(outer.is_zero());
}

TEST_F(sp_vertex, a_vertex_that_enters_holds_the_finish_back) {
  counter finish(rules, env);
  const vertex source = vertex::source(finish);
  const vertex entered = vertex::enter(finish, env);
  EXPECT_FALSE(source.signal());
  EXPECT_TRUE(entered.signal());
}

/// An in-counter beside a plain count of the same vertices.
struct checked_finish : counter {
  using counter::counter;

  int predecessors = 1;
  vertex waiting{};  ///< Its finish is null at the end of the dag.
};

void play_random_dag(const incounter_rules& rules, model_env& env) {
  std::vector<vertex> ready{vertex::source(*std::make_unique<checked_finish>(rules, env).release())};
  for (int move = 0; !ready.empty(); ++move) {
    std::swap(ready[env.random() % ready.size()], ready.back());
    auto* finish = static_cast<checked_finish*>(ready.back().finish);
    const unsigned choice = move < 500 ? env.random() % 5 : 4;
    if (choice < 2) {
      ++finish->predecessors;
      const vertex right = ready.back().spawn(env);
      ready.push_back(right);
    } else if (choice == 2) {
      checked_finish* fresh = std::make_unique<checked_finish>(rules, env).release();
      fresh->waiting = ready.back().chain(*fresh);
    } else {
      const bool was_last = ready.back().signal();
      ready.pop_back();
      ASSERT_EQ(was_last, --finish->predecessors == 0);
      if (!was_last) continue;
      const std::unique_ptr<checked_finish> ended(finish);
      if (ended->waiting.finish != nullptr) ready.push_back(ended->waiting);
    }
  }
}

TEST_F(sp_vertex, random_dags_agree_with_plain_counts_under_every_policy) {
  for (const incounter_policy policy :
       {incounter_policy(), incounter_policy::dynamic(1), incounter_policy::dynamic(0.3),
        incounter_policy::coin_only(0.3), incounter_policy::fixed(2), incounter_policy::fetch_add()}) {
    for (int round = 0; round < 100 && !HasFailure(); ++round) play_random_dag({policy, 2}, env);
  }
}

}  // namespace
