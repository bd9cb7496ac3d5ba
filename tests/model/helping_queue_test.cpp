// Four threads push and pop on a wait-free queue whose segments hold two cells, so that they are made and freed all the
// time. The history must be linearizable, and no segment may be freed under a reader.
#include <spdag/detail/helping_queue.hpp>

#include "expect.hpp"
#include "support/queue_history.hpp"

namespace model {
namespace {

using support::queue_event;

struct item {
  explicit item(std::size_t its_number) : number(its_number) {}
  item(item&& other) noexcept : number(std::size_t{other.number}) {}

  plain<std::size_t> number;
};

template <unsigned Patience>
class queue_scenario : public scenario {
 public:
  void run_thread(unsigned index) override {
    auto& own = *queue_.take_slot();
    for (int turn = 0; turn < 3; ++turn) {
      if (choose(4) < (index < 2 ? 3U : 1U)) {
        const std::size_t value = pushed_++;
        const std::uint64_t began = ++clock_;
        queue_.push(own, item(value));
        note({queue_event::push, value, began, ++clock_});
      } else {
        pop(own);
      }
    }
    if (own.enqueue_state.load() != 0) reach("slow push");
    if (own.dequeue_state.load() != 0) reach("slow pop");
    if (ended_.fetch_add(1) + 1 < max_threads) return;
    while (pop(own)) {
    }
  }

  void verify() override {
    const char* fault = support::queue_fault({events_.begin(), events_.begin() + count_});
    require(fault == nullptr, fault != nullptr ? fault : "");
  }

 private:
  using queue = spdag::detail::helping_queue<item, 2>;

  void note(queue_event event) { events_.at(static_cast<std::size_t>(count_++)) = event; }

  bool pop(typename queue::slot& own) {
    const std::uint64_t began = ++clock_;
    const auto got = queue_.try_pop(own);
    note({got ? queue_event::pop : queue_event::empty, got ? std::size_t{got->number} : 0, began, ++clock_});
    if (!got) reach("empty");
    return got.has_value();
  }

  queue queue_{max_threads, Patience};
  spdag::detail::atomic<unsigned> ended_{0};
  // The checker runs one thread at a time, and does not see these.
  std::uint64_t clock_ = 0;
  std::size_t pushed_ = 0;
  std::array<queue_event, 32> events_{};
  std::ptrdiff_t count_ = 0;
};

TEST(WaitFreeQueue, IsLinearizableWithNoPatience) {
  EXPECT_TRUE(holds<queue_scenario<0>>(20'000, {"slow push", "slow pop", "empty"}));
}

TEST(WaitFreeQueue, IsLinearizableWithRetries) { EXPECT_TRUE(holds<queue_scenario<1>>(8'000, {"empty"})); }

TEST(WaitFreeQueueMutant, ARelaxedHazardRacesWithTheCleaner) {
  EXPECT_TRUE(fails_with<queue_scenario<0>>(verdict::data_race, {"enter", operation::store}));
}

TEST(WaitFreeQueueMutant, ARelaxedFillRacesWithTheDequeuer) {
  EXPECT_TRUE(fails_with<queue_scenario<0>>(verdict::data_race, {"replace", operation::update}));
}

}  // namespace
}  // namespace model
