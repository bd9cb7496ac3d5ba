// An owner pushes and pops while two thieves ask, seize and steal. Each task must run once, with no data race.
#include <array>

#include "expect.hpp"
#include "tasks.hpp"

namespace model {
namespace {

template <bool HasHeavyFence>
class deque_scenario : public scenario {
 public:
  void run_thread(unsigned index) override {
    if (index == 0) return own();
    if (index > 2) return;
    // A thief that comes late finds a longer deque.
    for (unsigned delay = index == 2 ? 8 * choose(4) : 0; delay > 0; --delay) pause();
    for (int turn = 0; turn < 3; ++turn) steal();
  }

  void verify() override {
    for (unsigned task = 0; task < made_; ++task) require(runs_[task] == 1, "each task runs");
  }

 protected:
  virtual void own() = 0;
  virtual void free(entry& spent) { deallocate(&spent); }

  void push(entry& task, const task_type& type) {
    task.type = &type;
    task.payload = made_++;
    task.is_prepared = false;
    owner_.push(task);
    if (choose(2) == 0) pause();
  }

  void run(entry& task) {
    require(++runs_[task.payload] == 1, "no task runs twice");
    if (task.type == &loose) free(task);
  }

  owner owner_{HasHeavyFence};

 private:
  void steal() {
    pause();
    entry* next = owner_.steal(nullptr);
    if (next != nullptr) reach("stolen");
    while (next != nullptr) {
      entry& task = *next;
      next = task.type == &loose ? static_cast<entry*>(task.below) : nullptr;
      if (next != nullptr) reach("stole a bundle");
      run(task);
    }
  }

  std::array<unsigned, 6> runs_{};
  unsigned made_ = 0;
};

/// A fork whose first callable forks twice.
template <bool HasHeavyFence>
class forks : public deque_scenario<HasHeavyFence> {
  void own() override {
    this->push(branches_[0], branch);
    this->push(branches_[1], branch);
    join(branches_[1]);
    this->push(branches_[2], branch);
    join(branches_[2]);
    join(branches_[0]);
  }

  void join(entry& pushed) {
    owner& self = this->owner_;
    if (self.deque.try_pop(pushed)) {
      reach("popped");
    } else if (self.queue.take_back(pushed)) {
      reach(pushed.is_prepared ? "taken back" : "popped under the lock");
      if (self.deque.is_raised()) self.serve();
    } else {
      return;
    }
    this->run(pushed);
  }

  std::array<entry, 3> branches_;
};

/// The owner takes one task after another out of a branch that stands for all the rest, as a loop takes chunks.
class shrinking_branch : public scenario {
 public:
  void run_thread(unsigned index) override {
    if (index == 0) return own();
    for (int turn = 0; index <= 2 && turn < 2; ++turn) {
      pause();
      if (const entry* stolen = owner_.steal(nullptr)) run_from(stolen->payload);
    }
  }

  void verify() override {
    for (const unsigned count : runs_) require(count == 1, "each task runs once");
  }

 private:
  void own() {
    rest_.payload = 0;
    rest_.is_prepared = false;
    owner_.push(rest_);
    unsigned next = 0;
    for (; next < runs_.size() && owner_.deque.try_change(rest_, [&] { rest_.payload = next + 1; }); pause()) {
      reach("changed");
      ++runs_[next++];
    }
    if (owner_.deque.try_pop(rest_) || owner_.queue.take_back(rest_)) run_from(next);
  }

  void run_from(unsigned first) {
    if (first > 0 && first < runs_.size()) reach("split");
    for (; first < runs_.size(); ++first) ++runs_[first];
  }

  owner owner_{true};
  entry rest_;
  std::array<unsigned, 6> runs_{};
};

/// A finish with six asyncs. Memory that a thief frees comes back to the owner.
template <bool HasHeavyFence>
class asyncs : public deque_scenario<HasHeavyFence> {
 public:
  ~asyncs() override {
    if (entry* spare = spare_.load()) deallocate(spare);
  }

 private:
  void own() override {
    owner& self = this->owner_;
    marker_.type = &marker;
    marker_.opens = &inside_;
    self.push(marker_);
    for (int task = 0; task < 6; ++task) {
      async();
      if (task == 1) run_next();
    }
    drain();
    if (self.deque.try_pop(marker_) || self.queue.pop_if([this](entry* top) { return top == &marker_; })) return;
    require(marker_.is_prepared, "a marker that is gone has been promoted");
    for (; entry* bundle = self.queue.take_bundle(inside_); drain()) {
      reach("taken back");
      self.deque.set_top(bundle);
    }
    require(self.queue.rebase(&self.first_scope) == &inside_, "the base has moved past the marker");
  }

  void async() {
    entry* task = spare_.exchange(nullptr, std::memory_order_acquire);  // Pairs with free.
    if (task == nullptr) task = ::new (allocate(sizeof(entry), alignof(entry))) entry;
    if (task == this->owner_.deque.newest()) reach("reused the address of the seized top");
    this->push(*task, loose);
  }

  void free(entry& spent) override {
    spent.below = nullptr;
    entry* none = nullptr;
    // Pairs with async.
    if (!spare_.compare_exchange_strong(none, &spent, std::memory_order_release, std::memory_order_relaxed)) {
      deallocate(&spent);
    }
  }

  void drain() {
    while (run_next()) {
    }
  }

  bool run_next() {
    owner& self = this->owner_;
    entry* task = self.deque.newest();
    if (task == nullptr || task == &marker_) return false;
    if (self.deque.try_pop_loose(task)) {
      reach("popped");
    } else if (task = self.queue.pop_if([this](entry* top) { return top != &marker_; }); task != nullptr) {
      reach("popped under the lock");
      self.serve();
    }
    if (task != nullptr) this->run(*task);
    return task != nullptr;
  }

  entry marker_;
  scope inside_{this->owner_.first_job};
  spdag::detail::atomic<entry*> spare_{nullptr};
};

/// The owner lowers its limit while another thread gives it a reason to come back.
class request : public scenario {
 public:
  void run_thread(unsigned index) override {
    if (index == 0) {
      const auto guard = owner_.queue.lock_as_owner();
      served_ = owner_.queue.limit.lower() != attention::no_reason;
    } else if (index == 1) {
      owner_.queue.limit.raise(attention::sleeper_asks);
    }
  }

  void verify() override {
    reach(served_ ? "served" : "left raised");
    require(served_ || owner_.deque.is_raised(), "no reason is lost");
  }

 private:
  owner owner_{true};
  bool served_ = false;
};

TEST(Deque, EachBranchRunsOnce) {
  EXPECT_TRUE(holds<forks<true>>(20'000, {"popped", "popped under the lock", "taken back", "seized", "stolen"}));
}

TEST(Deque, EachBranchRunsOnceWithoutTheHeavyFence) {
  EXPECT_TRUE(holds<forks<false>>(10'000, {"popped under the lock", "taken back", "seized", "stolen"}));
}

TEST(Deque, EachAsyncRunsOnce) {
  EXPECT_TRUE(holds<asyncs<true>>(20'000, {"popped", "popped under the lock", "taken back", "seized", "stole a bundle",
                                           "promoted a marker", "reused the address of the seized top"}));
}

TEST(Deque, EachAsyncRunsOnceWithoutTheHeavyFence) {
  EXPECT_TRUE(holds<asyncs<false>>(10'000, {"popped under the lock", "seized", "stole a bundle", "promoted a marker"}));
}

TEST(Deque, AChangedBranchLosesNothing) {
  EXPECT_TRUE(holds<shrinking_branch>(20'000, {"changed", "split", "seized"}));
}

TEST(Deque, NoReasonIsLost) { EXPECT_TRUE(holds<request>(5'000, {"served", "left raised"})); }

TEST(DequeMutant, SeizingWithNoFenceTakesAPoppedBranch) {
  EXPECT_TRUE(fails_with<forks<true>>(verdict::broken_claim, {"freeze", operation::fence}));
}

TEST(DequeMutant, ARelaxedTopRacesWithTheThief) {
  EXPECT_TRUE(fails_with<forks<false>>(verdict::data_race, {"set_top", operation::store}));
}

TEST(DequeMutant, ARelaxedLookAtTheReasonsLosesOne) {
  EXPECT_TRUE(fails_with<request>(verdict::broken_claim, {"lower", operation::load}));
}

}  // namespace
}  // namespace model
