// The owner of a task pool's queue adds and takes tasks while two thieves ask, seize and claim, each calling the queue
// as task_pool and pool.cpp do. Blocks hold two tasks, so they are made, left and freed all the time. Each task must
// run once, and no block may be freed under a reader.
#include <algorithm>
#include <array>

#include "constructs/block_queue.hpp"
#include "expect.hpp"

namespace model {
namespace {

using spdag::detail::block_queue;

template <bool HasHeavyFence, bool NewestFirst>
class pool_scenario : public scenario {
 public:
  void run_thread(unsigned index) override {
    if (index == 0) return own();
    if (index > readers_.size()) return;
    for (int turn = 0; turn < 2; ++turn) steal(readers_[index - 1].since);
  }

  void verify() override {
    for (const unsigned count : runs_) require(count == 1, "each task runs");
    require(!queue_.has_tasks(), "the queue ends empty");
  }

 private:
  struct task {
    explicit task(unsigned its_number) : number(its_number) {}

    plain<unsigned> number;
  };

  static constexpr std::uint64_t not_reading = UINT64_MAX;
  static constexpr unsigned tasks = 6;

  struct reader {
    spdag::detail::atomic<std::uint64_t> since{not_reading};
  };

  void own() {
    for (unsigned number = 0; number < tasks; ++number) {
      enqueue(number);
      if (choose(4) == 0) pause();
      while (choose(3) == 0 && run_next()) {
      }
    }
    while (run_next()) {
    }
  }

  void enqueue(unsigned number) {
    if (queue_.own_tail() == queue_.end) queue_.extend();
    const std::uintptr_t slot = queue_.own_tail();
    // A slot's new task has a new race detector, so the last one's must see the slot being overwritten.
    if (std::find(slots_.begin(), slots_.end(), slot) != slots_.end()) reinterpret_cast<task*>(slot)->number = number;
    slots_[number] = slot;
    ::new (reinterpret_cast<void*>(slot)) task(number);
    if (!queue_.move_tail(slot + sizeof(task), slot)) queue_.serve();
  }

  bool run_next() {
    void* found = nullptr;
    if (NewestFirst) {
      const std::uintptr_t slot = queue_.own_tail() - sizeof(task);
      if (queue_.move_tail(slot, slot)) {
        reach("popped");
        return run(reinterpret_cast<void*>(slot));
      }
      found = queue_.pop_private(true);
      if (found != nullptr && queue_.own_tail() != slot) reach("popped across blocks");
    }
    if (found == nullptr) found = take_own_oldest();
    if (queue_.is_raised()) queue_.serve();
    return run(found);
  }

  void* take_own_oldest() {
    if (queue_.has_spent_block()) queue_.reclaim(epoch_, [this] { return oldest_reader(); });
    for (;;) {
      if (void* found = queue_.claim(UINT32_MAX)) return found;
      if (!queue_.has_private_tasks()) return queue_.claim(UINT32_MAX);
      queue_.publish_all();
    }
  }

  std::uint64_t oldest_reader() const {
    std::uint64_t oldest = not_reading;
    for (const reader& each : readers_) oldest = std::min(oldest, each.since.load());
    reach(oldest == not_reading ? "reclaimed" : "reclaimed under a reader");
    return oldest;
  }

  void steal(spdag::detail::atomic<std::uint64_t>& reading_since) {
    pause();
    if (queue_.request()) reach("seized");
    reading_since.store(epoch_.load());
    if (void* claimed = queue_.claim(2)) {
      reach("stolen");
      pause();
      run(claimed);
    }
    reading_since.store(not_reading);
  }

  bool run(void* slot) {
    if (slot == nullptr) return false;
    const unsigned number = static_cast<task*>(slot)->number;
    require(++runs_[number] == 1, "no task runs twice");
    return true;
  }

  static void destroy(void* /*slot*/) noexcept { require(false, "no task is left in the queue"); }

  const spdag::detail::slot_type type_{sizeof(task), alignof(task), nullptr, destroy};
  block_queue queue_{type_, 2, HasHeavyFence, 2 + choose(2)};
  spdag::detail::atomic<std::uint64_t> epoch_{0};
  std::array<reader, 2> readers_;
  std::array<std::uintptr_t, tasks> slots_{};
  std::array<unsigned, tasks> runs_{};
};

TEST(PoolQueue, EachTaskRunsOnceNewestFirst) {
  EXPECT_TRUE((holds<pool_scenario<true, true>>(
      15'000, {"popped", "popped across blocks", "seized", "stolen", "reclaimed", "reclaimed under a reader"})));
}

TEST(PoolQueue, EachTaskRunsOnceOldestFirst) {
  EXPECT_TRUE(
      (holds<pool_scenario<true, false>>(8'000, {"seized", "stolen", "reclaimed", "reclaimed under a reader"})));
}

TEST(PoolQueue, EachTaskRunsOnceWithoutTheHeavyFence) {
  EXPECT_TRUE((holds<pool_scenario<false, true>>(
      8'000, {"popped across blocks", "seized", "stolen", "reclaimed", "reclaimed under a reader"})));
}

TEST(PoolQueueMutant, SeizingWithNoFenceHandsOutAPoppedSlot) {
  EXPECT_TRUE((fails_with<pool_scenario<true, true>>(verdict::data_race, {"freeze", operation::fence})));
}

TEST(PoolQueueMutant, ARelaxedTailRacesWithTheThief) {
  EXPECT_TRUE((fails_with<pool_scenario<false, true>>(verdict::data_race, {"move_tail", operation::store})));
}

TEST(PoolQueueMutant, ARelaxedRetirementLetsAThiefIntoAFreedBlock) {
  EXPECT_TRUE((fails_with<pool_scenario<true, false>>(verdict::use_after_free, {"reclaim", operation::store})));
}

}  // namespace
}  // namespace model
