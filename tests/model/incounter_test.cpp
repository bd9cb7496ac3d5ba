// SNZI and the in-counter: the count reaches zero once, after all the work, and the tree may be freed at once.
#include <array>
#include <spdag/dag/sp_vertex.hpp>
#include <spdag/detail/thread_env.hpp>

#include "expect.hpp"

namespace model {
namespace {

using spdag::detail::thread_env;

/// Three threads each hold a unit of the root, arrive at a node two levels below it, and depart from both.
class snzi_tree : public scenario {
 public:
  snzi_tree() {
    thread_env env;
    for (unsigned i = 1; i < threads; ++i) root_.arrive(env);
  }
  ~snzi_tree() override { root_.prune(); }

  void run_thread(unsigned index) override {
    if (index >= threads) return;
    thread_env env{index};
    node* leaf = &root_;
    for (int depth = 0; depth < 2; ++depth) {
      if (leaf->children() == nullptr) leaf->grow(env);
      leaf = &leaf->children()[depth == 0 ? 0 : choose(2)];
    }
    leaf->arrive(env);
    if (choose(2) == 0) {
      require(!leaf->depart(), "the tree is not empty while the root is held");
      leaf->arrive(env);
    }
    require(!root_.depart(), "the tree is not empty while a leaf is held");
    require(root_.is_nonzero(), "the root shows an arrive at a leaf");
    is_done_[index] = true;
    if (!leaf->depart()) return;
    ++emptied_;
    for (const auto& each : is_done_) require(each, "the last depart comes after all the others");
  }

  void verify() override { require(emptied_ == 1 && !root_.is_nonzero(), "one depart empties the tree"); }

 private:
  using node = spdag::detail::snzi_node<thread_env>;
  static constexpr unsigned threads = 3;

  node root_;
  std::array<plain<bool>, threads> is_done_;
  unsigned emptied_ = 0;
};

/// A source spawns with no atomic operation, and hands one child to another thread or keeps both.
class closed_counter : public scenario {
 public:
  void run_thread(unsigned index) override {
    thread_env env{index};
    if (index == 0) {
      counter::handles left{};
      count_.increment_closed(count_.first(), left, right_, env);
      is_offered_.store(true, std::memory_order_release);  // Pairs with take_right.
      is_done_[0] = true;
      if (!take_right()) return end(left);
      if (count_.try_decrement_beside(left, right_)) {
        reach("kept both");
      } else {
        end(left);
      }
    } else if (index > 1 || !take_right()) {
      return;
    }
    is_done_[1] = true;
    end(right_);
  }

  void verify() override { require(emptied_ == 1 && count_.is_zero(), "one vertex empties the counter"); }

 private:
  using counter = spdag::detail::incounter<thread_env>;

  bool take_right() { return is_offered_.exchange(false, std::memory_order_acquire); }

  void end(const counter::handles& vertex) {
    if (count_.try_decrement_last(vertex)) {
      reach("ended alone");
    } else if (counter::decrement(vertex)) {
      reach("ended atomically");
    } else {
      return;
    }
    ++emptied_;
    for (const auto& each : is_done_) require(each, "the last vertex ends after all the others");
  }

  const spdag::detail::incounter_rules rules_{spdag::dag::incounter_policy::dynamic(0), 2};
  thread_env maker_;
  counter count_{rules_, maker_};
  counter::handles right_{};
  spdag::detail::atomic<bool> is_offered_{false};
  std::array<plain<bool>, 2> is_done_;
  unsigned emptied_ = 0;
};

enum class tree_shape { grows, by_coin_only, capped, fixed };

/// Three vertices, on three threads, each spawn up to twice and signal. The one that reaches zero frees the counter.
template <tree_shape Shape>
class spawns : public scenario {
 public:
  spawns() {
    if (Shape == tree_shape::capped) rules_.max_nodes = std::size_t{2} * choose(2);
    thread_env env;
    counter_ = ::new (allocate(sizeof(counter), alignof(counter))) counter(rules_, env);
    starts_[0] = vertex::source(*counter_);
    starts_[1] = starts_[0].spawn(env);
    starts_[2] = choose(2) == 0 ? starts_[1].spawn(env) : vertex::enter(*counter_, env);
  }

  void run_thread(unsigned index) override {
    if (index >= threads) return;
    thread_env env{index};
    vertex own = starts_[index];
    for (unsigned count = choose(3); count > 0; --count) {
      vertex sibling = own.spawn(env);
      if (own.handles.higher != nullptr) reach("siblings share a handle");
      if (choose(2) == 0) std::swap(own, sibling);
      require(!sibling.signal(), "the count is not zero while a vertex lives");
    }
    is_done_[index] = true;
    if (!own.signal()) return;
    ++readied_;
    for (const auto& each : is_done_) require(each, "the finish vertex comes after all its predecessors");
    require(counter_->is_zero(), "the count stays zero");
    counter_->~counter();
    deallocate(counter_);
  }

  void verify() override { require(readied_ == 1, "one signal readies the finish vertex"); }

 private:
  using counter = spdag::detail::incounter<thread_env>;
  using vertex = spdag::detail::sp_vertex<thread_env>;
  using policy = spdag::dag::incounter_policy;
  static constexpr unsigned threads = 3;

  static policy chosen_policy() {
    if (Shape == tree_shape::fixed) return policy::fixed(2);
    return Shape == tree_shape::by_coin_only ? policy::coin_only(0.5) : policy::dynamic(0.5);
  }

  // One processor has two lanes, so two of the threads share one.
  spdag::detail::incounter_rules rules_{chosen_policy(), 1};
  counter* counter_;
  std::array<vertex, threads> starts_{};
  std::array<plain<bool>, threads> is_done_;
  unsigned readied_ = 0;
};

TEST(Snzi, TheRootShowsEveryArrive) { EXPECT_TRUE(holds<snzi_tree>(20'000, {})); }

TEST(Incounter, AGrowingTreeReachesZeroOnce) {
  EXPECT_TRUE(holds<spawns<tree_shape::grows>>(15'000, {"siblings share a handle"}));
}

TEST(Incounter, ATreeThatGrowsByTheCoinAloneReachesZeroOnce) {
  EXPECT_TRUE(holds<spawns<tree_shape::by_coin_only>>(5'000, {"siblings share a handle"}));
}

TEST(Incounter, ACappedTreeReachesZeroOnce) {
  EXPECT_TRUE(holds<spawns<tree_shape::capped>>(15'000, {"siblings share a handle"}));
}

TEST(Incounter, AFixedTreeReachesZeroOnce) { EXPECT_TRUE(holds<spawns<tree_shape::fixed>>(10'000, {})); }

TEST(SnziMutant, ARelaxedDepartRacesWithTheFinish) {
  EXPECT_TRUE(fails_with<snzi_tree>(verdict::data_race, {"depart", operation::update}));
}

TEST(SnziMutant, ARelaxedLookAtTheChildrenRacesWithTheirMaker) {
  EXPECT_TRUE(fails_with<snzi_tree>(verdict::data_race, {"children", operation::load}));
}

TEST(IncounterMutant, ARelaxedClaimRacesWithTheFreeOfTheHandle) {
  EXPECT_TRUE(fails_with<spawns<tree_shape::grows>>(verdict::data_race, {"claim", operation::update}));
}

TEST(Incounter, AClosedCounterEmptiesOnce) {
  EXPECT_TRUE(holds<closed_counter>(5'000, {"kept both", "ended alone", "ended atomically"}));
}

}  // namespace
}  // namespace model
