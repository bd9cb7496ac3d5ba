// The nodes of a dataflow: each starts once, after all its sources, and sees what they did.
#include "constructs/dependent.hpp"

#include <array>

#include "expect.hpp"

namespace model {
namespace {

using spdag::detail::dependent;

/// Two threads each end a source, while a third adds two nodes that follow both, and one that follows those.
class edges_to_ending_nodes : public scenario {
 public:
  void run_thread(unsigned index) override {
    if (index > 2) return;
    if (index > 0) return run(index - 1);
    for (unsigned added = 2; added < nodes_.size(); ++added) {
      for (unsigned k = 0; k < 2; ++k) nodes_[added].follow(nodes_[first_source(added) + k], edges_[added][k]);
      if (!nodes_[added].seal()) continue;
      reach("the builder finds a node ready");
      run(added);
    }
  }

  void verify() override { require(has_run_[4], "the last node runs"); }

 private:
  static unsigned first_source(unsigned node) { return node < 4 ? 0 : 2; }

  void run(unsigned node) {
    require(node < 2 || (has_run_[first_source(node)] && has_run_[first_source(node) + 1]), "its sources have run");
    require(!has_run_[node], "a node runs once");
    has_run_[node] = true;
    nodes_[node].end([&](dependent& ready) {
      reach("a source finds a node ready");
      run(static_cast<unsigned>(&ready - nodes_.data()));
    });
  }

  std::array<dependent, 5> nodes_;
  std::array<std::array<dependent::edge, 2>, 5> edges_{};
  std::array<plain<bool>, 5> has_run_;
};

TEST(Dependent, EachNodeRunsOnceAfterItsSources) {
  EXPECT_TRUE(holds<edges_to_ending_nodes>(10'000, {"the builder finds a node ready", "a source finds a node ready"}));
}

TEST(DependentMutant, ARelaxedLookAtAnEndedSourceRaces) {
  EXPECT_TRUE(fails_with<edges_to_ending_nodes>(verdict::data_race, {"follow", operation::load}));
}

}  // namespace
}  // namespace model
