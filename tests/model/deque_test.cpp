// An owner pushes and pops while two thieves ask, seize and steal. Each task must run once, with no data race.
#include "expect.hpp"
#include "seat.hpp"

namespace model {
namespace {

template <bool HasHeavyFence>
class deque_scenario : public scenario {
 public:
  void run_thread(unsigned index) override {
    if (index == 0) return own();
    if (index > 2) return;
    steal();
    steal();
  }

  void verify() override {
    for (unsigned task = 0; task < made_; ++task) require(runs_[task] == 1, "each task runs");
  }

 protected:
  virtual void own() = 0;
  virtual void free(entry& spent) { deallocate(&spent); }

  static entry& allocate_entry() { return *::new (allocate(sizeof(entry), alignof(entry))) entry; }

  void push(entry& task, bool is_loose) {
    task.is_loose = is_loose;
    task.payload = made_++;
    seat_.deque.push(task);
    if (seat_.deque.is_raised()) serve();
    if (choose(2) == 0) pause();
  }

  void serve() {
    const auto guard = seat_.lock_own();
    if ((seat_.control.lower() & spdag::detail::thief_asks) != 0) seat_.promote_own(true);
  }

  void run(entry& task) {
    require(++runs_[task.payload] == 1, "no task runs twice");
    if (task.is_loose) free(task);
  }

  seat seat_{HasHeavyFence};

 private:
  void steal() {
    pause();
    if (seat_.ask()) reach("seized");
    std::unique_lock guard(seat_.lock);
    entry* stolen = seat_.take([](const entry*) { return true; });
    guard.unlock();
    if (stolen == nullptr) return;
    reach("stolen");
    run(*stolen);
  }

  std::array<unsigned, 4> runs_{};
  unsigned made_ = 0;
};

/// A fork whose first callable forks twice. The joins are those of fork.hpp and worker::reclaim.
template <bool HasHeavyFence>
class forks : public deque_scenario<HasHeavyFence> {
  void own() override {
    this->push(branches_[0], false);
    this->push(branches_[1], false);
    join(branches_[1]);
    this->push(branches_[2], false);
    join(branches_[2]);
    join(branches_[0]);
  }

  void join(entry& branch) {
    if (this->seat_.deque.try_pop(branch)) {
      reach("popped");
    } else if (!reclaim(branch)) {
      return;
    } else if (this->seat_.deque.is_raised()) {
      this->serve();
    }
    this->run(branch);
  }

  bool reclaim(entry& branch) {
    seat& own_seat = this->seat_;
    const auto guard = own_seat.lock_own();
    if (own_seat.deque.newest() != &branch) return own_seat.take([&](const entry* each) { return each == &branch; });
    reach("popped under the lock");
    own_seat.deque.set_top(branch.below);
    return true;
  }

  std::array<entry, 3> branches_;
};

/// A finish with four asyncs, which it drains as worker::next_loose does. Freed memory comes back to the owner.
template <bool HasHeavyFence>
class asyncs : public deque_scenario<HasHeavyFence> {
 public:
  ~asyncs() override {
    if (entry* spare = spare_.load()) deallocate(spare);
  }

 private:
  void own() override {
    async();
    async();
    run_next();
    async();
    async();
    while (run_next()) {
    }
  }

  void async() {
    entry* task = spare_.exchange(nullptr, std::memory_order_acquire);  // Pairs with free.
    if (task == nullptr) return this->push(this->allocate_entry(), true);
    if (task == this->seat_.deque.newest()) reach("reused the address of the seized top");
    // The deque compares addresses, so it must forget a seized entry before that address is pushed again.
    if (this->seat_.deque.is_raised()) this->seat_.lock_own();
    this->push(*task, true);
  }

  void free(entry& spent) override {
    spent.below = nullptr;
    entry* none = nullptr;
    // Pairs with async.
    if (!spare_.compare_exchange_strong(none, &spent, std::memory_order_release, std::memory_order_relaxed)) {
      deallocate(&spent);
    }
  }

  bool run_next() {
    entry* task = this->seat_.deque.newest();
    if (task != nullptr && this->seat_.deque.try_pop_loose(task)) {
      reach("popped");
    } else {
      task = next_slowly();
    }
    if (task != nullptr) this->run(*task);
    return task != nullptr;
  }

  entry* next_slowly() {
    seat& own_seat = this->seat_;
    auto guard = own_seat.lock_own();
    entry* task = own_seat.deque.newest();
    if (task == nullptr) return own_seat.take([](const entry*) { return true; });
    reach("popped under the lock");
    own_seat.deque.set_top(task->below);
    guard.unlock();
    this->serve();
    return task;
  }

  spdag::detail::atomic<entry*> spare_{nullptr};
};

/// The owner lowers its limit while another thread gives it a reason to come back.
class request : public scenario {
 public:
  void run_thread(unsigned index) override {
    if (index == 0) {
      const auto guard = seat_.lock_own();
      served_ = seat_.control.lower() != spdag::detail::no_reason;
    } else if (index == 1) {
      seat_.control.raise(spdag::detail::sleeper_asks);
    }
  }

  void verify() override {
    reach(served_ ? "served" : "left raised");
    require(served_ || seat_.deque.is_raised(), "no reason is lost");
  }

 private:
  seat seat_{true};
  bool served_ = false;
};

TEST(Deque, EachBranchRunsOnce) {
  EXPECT_TRUE(holds<forks<true>>(20'000, {"popped", "popped under the lock", "seized", "stolen"}));
}

TEST(Deque, EachBranchRunsOnceWithoutTheHeavyFence) {
  EXPECT_TRUE(holds<forks<false>>(10'000, {"popped under the lock", "seized", "stolen"}));
}

TEST(Deque, EachAsyncRunsOnce) {
  EXPECT_TRUE(holds<asyncs<true>>(
      20'000, {"popped", "popped under the lock", "seized", "stolen", "reused the address of the seized top"}));
}

TEST(Deque, EachAsyncRunsOnceWithoutTheHeavyFence) {
  EXPECT_TRUE(holds<asyncs<false>>(10'000, {"popped under the lock", "seized", "stolen"}));
}

TEST(Deque, NoReasonIsLost) { EXPECT_TRUE(holds<request>(5'000, {"served", "left raised"})); }

TEST(DequeMutant, SeizingWithNoFenceRunsABranchTwice) {
  EXPECT_TRUE(fails_with<forks<true>>(verdict::broken_claim, {"seize", operation::fence}));
}

TEST(DequeMutant, ARelaxedTopRacesWithTheThief) {
  EXPECT_TRUE(fails_with<forks<false>>(verdict::data_race, {"set_top", operation::store}));
}

TEST(DequeMutant, ARelaxedLookAtTheReasonsLosesOne) {
  EXPECT_TRUE(fails_with<request>(verdict::broken_claim, {"lower", operation::load}));
}

}  // namespace
}  // namespace model
