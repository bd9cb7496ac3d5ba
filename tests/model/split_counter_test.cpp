// The split counter: at each join exactly one thread goes on with the parent, and it sees what all the others wrote.
#include <array>
#include <spdag/detail/split_counter.hpp>

#include "expect.hpp"

namespace model {
namespace {

/// Thread 0 starts as the parent, and every other thread is a child that it may have been stolen from. Whoever
/// completes the first join uses the counter for a second.
class stolen_parent : public scenario {
 public:
  void run_thread(unsigned index) override {
    if (index == 0) run_parent(0);
    for (unsigned round = 0; round < rounds; ++round) {
      join& own = joins_[round];
      while (own.started.load() == 0) pause();
      if (index == 0 || index > own.steals) continue;
      own.has_written[index] = true;
      if (!counter_.child_arrives()) continue;
      reach("a child resumes the parent");
      resume(round);
    }
  }

  void verify() override {
    for (const join& each : joins_) require(each.resumptions == 1, "the parent is resumed once at each join");
  }

 private:
  static constexpr unsigned rounds = 2;

  struct join {
    unsigned steals = 1 + choose(max_threads - 1);
    spdag::detail::atomic<unsigned> started{0};
    std::array<plain<bool>, max_threads> has_written;
    unsigned resumptions = 0;
  };

  void run_parent(unsigned round) {
    join& own = joins_[round];
    own.started.store(1);
    for (unsigned i = 0; i < own.steals; ++i) counter_.note_steal();
    own.has_written[0] = true;
    if (!counter_.parent_arrives()) return;
    reach("the parent resumes itself");
    resume(round);
  }

  void resume(unsigned round) {
    join& own = joins_[round];
    ++own.resumptions;
    for (unsigned i = 0; i <= own.steals; ++i) require(own.has_written[i], "the parent resumes after every arrival");
    require(!counter_.has_steals(), "a join forgets its steals");
    if (round + 1 < rounds) run_parent(round + 1);
  }

  spdag::detail::split_counter counter_;
  std::array<join, rounds> joins_;
};

TEST(SplitCounter, OneArrivalResumesTheParentAtEachJoin) {
  EXPECT_TRUE(holds<stolen_parent>(20'000, {"a child resumes the parent", "the parent resumes itself"}));
}

TEST(SplitCounterMutant, ARelaxedChildRacesWithTheParent) {
  EXPECT_TRUE(fails_with<stolen_parent>(verdict::data_race, {"child_arrives", operation::update}));
}

}  // namespace
}  // namespace model
