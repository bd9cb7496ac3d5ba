// The owner of a task pool's queue adds and takes tasks while two thieves ask, seize and claim, each calling the queue
// as task_pool and pool.cpp do. Blocks hold two or three tasks, so they are made, left and freed all the time. Each
// task must run once, and no block may be freed under a reader. In the later scenarios a thief moves what it has
// claimed to a queue of its own, the holder of the lock stops, or the owner falls silent.
#include <algorithm>
#include <array>

#include "constructs/block_queue.hpp"
#include "expect.hpp"

namespace model {
namespace {

using spdag::detail::block_queue;

struct pool_task {
  explicit pool_task(unsigned its_number) : number(its_number) {}

  plain<unsigned> number;
};

/// The steps of a participant. Thread 0 makes all the tasks.
template <bool HasHeavyFence, bool NewestFirst>
class pool_steps : public scenario {
 public:
  void verify() override {
    for (const unsigned count : runs_) require(count == 1, "each task runs");
    require(!queue_.has_tasks(), "the queue ends empty");
  }

 protected:
  static constexpr std::uint64_t not_reading = UINT64_MAX;
  static constexpr unsigned tasks = 6;

  struct queue : block_queue {
    queue() : block_queue(type, NewestFirst ? 2 : 2 + choose(2), HasHeavyFence, 2 + choose(2)) {
      newest_first = NewestFirst;
    }
  };

  void own() {
    fill();
    drain(queue_);
  }

  void fill() {
    for (unsigned number = 0; number < tasks; ++number) {
      enqueue(number);
      if (choose(4) == 0) pause();
      while (choose(3) == 0 && run_next(queue_)) {
      }
    }
  }

  void drain(queue& own) {
    while (run_next(own)) {
      if (!NewestFirst && choose(4) == 0) pause();
    }
  }

  /// Passes a batch of the victim's tasks, which may be empty, to `use`.
  template <class Use>
  void steal(queue& victim, unsigned thief, Use use) {
    pause();
    if (victim.request()) reach("seized");
    spdag::detail::atomic<std::uint64_t>& reading_since = readers_[thief - 1].since;
    reading_since.store(epoch_.load());
    {
      block_queue::batch stolen = victim.claim(2, victim.steal_size());
      if (!stolen.is_empty()) {
        reach("stolen");
        pause();
      }
      use(stolen);
    }
    reading_since.store(not_reading);
  }

  void steal_and_run(unsigned thief) {
    steal(queue_, thief, [this](block_queue::batch& stolen) { run_all(stolen); });
  }

  /// A searcher chooses its victim by the hint.
  void search(unsigned thief) {
    if (queue_.seems_to_have_tasks()) steal_and_run(thief);
  }

  void run_all(block_queue::batch& stolen) {
    if (!run(stolen.take())) return;
    while (run(stolen.take())) reach("stole several");
  }

  bool run(void* slot) {
    if (slot == nullptr) return false;
    const unsigned number = static_cast<pool_task*>(slot)->number;
    require(++runs_[number] == 1, "no task runs twice");
    return true;
  }

  queue queue_;

 private:
  struct reader {
    spdag::detail::atomic<std::uint64_t> since{not_reading};
  };

  void enqueue(unsigned number) {
    if (queue_.own_tail() == queue_.end) queue_.extend();
    const std::uintptr_t slot = queue_.own_tail();
    // A slot's new task has a new race detector, so the last one's must see the slot being overwritten.
    if (std::find(slots_.begin(), slots_.end(), slot) != slots_.end()) at(slot)->number = number;
    slots_[number] = slot;
    ::new (at(slot)) pool_task(number);
    if (!queue_.move_tail(slot + sizeof(pool_task), slot)) queue_.serve();
  }

  bool run_next(queue& own) {
    void* found = nullptr;
    if (NewestFirst) {
      const std::uintptr_t slot = own.own_tail() - sizeof(pool_task);
      if (own.move_tail(slot, slot)) {
        reach("popped");
        return run(at(slot));
      }
      found = own.pop_private(true);
      if (found != nullptr && own.own_tail() != slot) reach("popped across blocks");
    } else {
      if (std::uintptr_t slot = 0; own.take_front(slot, sizeof(pool_task), own.own_tail())) {
        reach("took the front");
        return run(at(slot));
      }
      found = own.leave_front(true);
      if (found != nullptr) reach("seized in the middle of a take");
    }
    if (found == nullptr) {
      if (own.has_spent_block()) own.reclaim(epoch_, [this] { return oldest_reader(); });
      found = own.take_oldest();
    }
    if (own.is_raised()) own.serve();
    return run(found);
  }

  std::uint64_t oldest_reader() const {
    std::uint64_t oldest = not_reading;
    for (const reader& each : readers_) oldest = std::min(oldest, each.since.load());
    reach(oldest == not_reading ? "reclaimed" : "reclaimed under a reader");
    return oldest;
  }

  static pool_task* at(std::uintptr_t slot) { return reinterpret_cast<pool_task*>(slot); }

  static void relocate(void* from, void* to, std::size_t count) {
    for (std::size_t i = 0; i < count; ++i)
      ::new (static_cast<pool_task*>(to) + i) pool_task(static_cast<pool_task*>(from)[i].number);
  }

  static void destroy(void* /*slot*/) noexcept { require(false, "no task is left in the queue"); }

  static constexpr spdag::detail::slot_type type{sizeof(pool_task), alignof(pool_task), relocate, destroy};

  spdag::detail::atomic<std::uint64_t> epoch_{0};
  std::array<reader, 2> readers_;
  std::array<std::uintptr_t, tasks> slots_{};
  std::array<unsigned, tasks> runs_{};
};

template <bool HasHeavyFence, bool NewestFirst>
class pool_scenario : public pool_steps<HasHeavyFence, NewestFirst> {
 public:
  void run_thread(unsigned index) override {
    if (index == 0) return this->own();
    for (int turn = 0; index <= 2 && turn < 2; ++turn) this->steal_and_run(index);
  }
};

class adoption_scenario : public pool_steps<true, false> {
 public:
  void run_thread(unsigned index) override {
    if (index == 0) own();
    if (index == 1) adopt_and_drain();
    for (int turn = 0; index == 2 && turn < 4; ++turn) {
      steal(second_, index, [this](block_queue::batch& stolen) {
        if (!stolen.is_empty()) reach("stolen again");
        run_all(stolen);
      });
    }
  }

 private:
  void adopt_and_drain() {
    void* oldest = nullptr;
    for (int turn = 0; turn < 3 && oldest == nullptr; ++turn) {
      steal(queue_, 1, [&](block_queue::batch& stolen) { oldest = second_.adopt(stolen, [](auto...) {}); });
    }
    if (second_.is_raised()) second_.serve();
    run(oldest);
    pause();
    drain(second_);
  }

  queue second_;
};

/// Opens once, and a thread that waits for it blocks.
class gate {
 public:
  void open() {
    is_open_.store(1, std::memory_order_seq_cst, site::here());
    is_open_.wake_all(site::here());
  }

  void wait() {
    while (is_open_.load(std::memory_order_seq_cst, site::here()) == 0) is_open_.wait_while(0, site::here());
  }

 private:
  word is_open_{0, site::here()};
};

/// The owner or a seizing thief stops while it holds the lock, until another thief has taken every public task and has
/// asked for more. So if that thief waits for the lock, there is a deadlock. With `LooksUnderLock` it does.
template <bool NewestFirst, bool LooksUnderLock = false>
class stopped_holder : public pool_steps<true, NewestFirst> {
 public:
  stopped_holder() {
    spdag::detail::spin_lock::while_held = [this] {
      if (has_stopped_ || choose(6) != 0) return;
      stop();
      may_go_on_.wait();
    };
  }

  void run_thread(unsigned index) override {
    if (index == 0) {
      this->own();
      stop();
    }
    for (int turn = 0; index == 1 && turn < 2; ++turn) this->steal_and_run(index);
    if (index == 2) steal_past_the_holder();
  }

 private:
  void stop() {
    has_stopped_ = true;
    stopped_.open();
  }

  void steal_past_the_holder() {
    stopped_.wait();
    if (this->queue_.public_size() > 0) reach("tasks were public");
    // Each turn takes a task, or loses one to another thread.
    for (unsigned turn = 0; turn < this->tasks; ++turn) this->search(2);
    require(this->queue_.public_size() == 0, "public tasks are taken while the lock is held");
    if (this->queue_.seems_to_have_tasks()) reach("tasks were private");
    if (LooksUnderLock) this->queue_.has_tasks();
    may_go_on_.open();
  }

  bool has_stopped_ = false;
  gate stopped_, may_go_on_;
};

/// The owner never comes back to its queue. Two thieves, which go by the hint alone, must get all that it has left.
template <bool NewestFirst>
class silent_owner : public pool_steps<true, NewestFirst> {
 public:
  void run_thread(unsigned index) override {
    if (index == 0) {
      this->fill();
      is_silent_.open();
    } else if (index == 1) {
      for (int turn = 0; turn < 3; ++turn) this->steal_and_run(index);
      has_left_.open();
    } else if (index == 2) {
      is_silent_.wait();
      this->search(index);
      has_left_.wait();
      for (unsigned turn = 0; turn < this->tasks; ++turn) this->search(index);
      require(!this->queue_.seems_to_have_tasks(), "the hint is right about a queue at rest");
    }
  }

 private:
  gate is_silent_, has_left_;
};

TEST(PoolQueue, EachTaskRunsOnceNewestFirst) {
  EXPECT_TRUE((holds<pool_scenario<true, true>>(
      15'000, {"popped", "popped across blocks", "seized", "stolen", "reclaimed", "reclaimed under a reader"})));
}

TEST(PoolQueue, EachTaskRunsOnceOldestFirst) {
  EXPECT_TRUE((holds<pool_scenario<true, false>>(15'000, {"took the front", "seized in the middle of a take",
                                                          "stole several", "reclaimed", "reclaimed under a reader"})));
}

TEST(PoolQueue, AdoptedTasksRunOnce) { EXPECT_TRUE(holds<adoption_scenario>(8'000, {"stolen again"})); }

TEST(PoolQueue, EachTaskRunsOnceWithoutTheHeavyFence) {
  EXPECT_TRUE((holds<pool_scenario<false, true>>(
      8'000, {"popped across blocks", "seized", "stolen", "reclaimed", "reclaimed under a reader"})));
  EXPECT_TRUE((holds<pool_scenario<false, false>>(5'000, {"seized", "stole several", "reclaimed under a reader"})));
}

/// A schedule that fails does not destroy its scenario, so the scenario cannot take its own hook away.
class PoolQueueProgress : public testing::Test {
  void TearDown() override { spdag::detail::spin_lock::while_held = nullptr; }
};

TEST_F(PoolQueueProgress, AThiefNeverWaitsForTheLock) {
  EXPECT_TRUE(holds<stopped_holder<true>>(4'000, {"tasks were public", "tasks were private", "seized"}));
  EXPECT_TRUE(holds<stopped_holder<false>>(4'000, {"tasks were public", "tasks were private", "seized"}));
}

TEST_F(PoolQueueProgress, ALookUnderTheLockWaitsForItsHolder) {
  const finding found = explore(make_scenario<stopped_holder<true, true>>, 1'000, {}, nullptr);
  EXPECT_EQ(found.result, verdict::deadlock) << found.report;
}

TEST(PoolQueue, ThievesGetAllThatASilentOwnerHas) {
  EXPECT_TRUE(holds<silent_owner<true>>(3'000, {"seized"}));
  EXPECT_TRUE(holds<silent_owner<false>>(3'000, {"seized", "took the front"}));
}

TEST(PoolQueueMutant, SeizingWithNoFenceHandsOutATakenFront) {
  EXPECT_TRUE((fails_with<pool_scenario<true, false>>(verdict::broken_claim, {"freeze", operation::fence})));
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
