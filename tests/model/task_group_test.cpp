// The two parts of a task group that are not under a lock: the lock of its queues, and its count of tasks.
#include <spdag/detail/task_tally.hpp>

#include "expect.hpp"
#include "platform/biased_lock.hpp"

namespace model {
namespace {

/// The owner gains the bias at its first use, and two other threads take it away.
class owner_and_visitors : public scenario {
 public:
  void run_thread(unsigned index) override {
    for (unsigned use = 0; use < uses[index]; ++use) {
      if (choose(2) == 0) pause();
      if (index == 0 && lock_.try_enter()) {
        reach("biased");
        count_ = count_ + 1;
        lock_.leave();
      } else {
        lock_.with(index == 0, [this] { return count_ = count_ + 1, true; });
      }
    }
  }

  void verify() override { require(count_ == 8, "no update is lost"); }

 private:
  static constexpr unsigned uses[max_threads] = {5, 2, 1, 0};

  spdag::detail::biased_lock<1> lock_{true};
  plain<unsigned> count_;
};

TEST(BiasedLock, Excludes) { EXPECT_TRUE(holds<owner_and_visitors>(10'000, {"biased"})); }

TEST(BiasedLockMutant, WithNoHeavyFenceTheSectionsRace) {
  EXPECT_TRUE(fails_with<owner_and_visitors>(verdict::data_race, {"revoke", operation::fence}));
}

/// A task on the owner adds a second, which another thread runs, and that adds a third. Two threads wait.
class chain_of_tasks : public scenario {
 public:
  chain_of_tasks() { tally_.add_as_owner(); }

  void run_thread(unsigned index) override {
    if (index == 0) {
      tally_.add_as_owner();
      is_queued_.store(1, std::memory_order_release, site::here());
      is_queued_.wake_all(site::here());
      end(first_);
    } else if (index == 1) {
      while (is_queued_.load(std::memory_order_acquire, site::here()) == 0) is_queued_.wait_while(0, site::here());
      tally_.add();
      end(second_);
      end(third_);
    } else {
      wait();
    }
  }

  void verify() override { require(tally_.unfinished() == 0, "all have ended"); }

 private:
  void end(plain<bool>& result) {
    result = true;
    if (!tally_.end(1)) return;
    wakes_.fetch_add(1, std::memory_order_seq_cst, site::here());
    wakes_.wake_all(site::here());
  }

  void wait() {
    if (choose(2) == 0) pause();
    while (tally_.unfinished() != 0) {
      const std::uint64_t seen = wakes_.load(std::memory_order_seq_cst, site::here());
      if (!tally_.prepare_to_sleep()) continue;
      reach("slept");
      wakes_.wait_while(seen, site::here());
    }
    require(first_ && second_ && third_, "a wait ends after all the tasks");
  }

  spdag::detail::task_tally tally_;
  word is_queued_{0, site::here()}, wakes_{0, site::here()};
  plain<bool> first_, second_, third_;
};

TEST(TaskTally, AWaitEndsAfterAllTheTasks) { EXPECT_TRUE(holds<chain_of_tasks>(10'000, {"slept"})); }

TEST(TaskTallyMutant, ARelaxedEndRacesWithTheWaiter) {
  EXPECT_TRUE(fails_with<chain_of_tasks>(verdict::data_race, {"end", operation::update}));
}

}  // namespace
}  // namespace model
