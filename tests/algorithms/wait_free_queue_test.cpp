#include <gtest/gtest.h>

#include <random>
#include <spdag/wait_free_queue.hpp>
#include <thread>

#include "support/errors.hpp"
#include "support/platform.hpp"
#include "support/queue_history.hpp"
#include "support/scale.hpp"
#include "support/waiting.hpp"

namespace {

using support::queue_event;

TEST(queue_histories, each_fault_is_recognised) {
  const auto fault = [](std::vector<queue_event> events) {
    return std::string(support::queue_fault(events) != nullptr ? support::queue_fault(events) : "none");
  };
  const queue_event in0{queue_event::push, 0, 1, 2}, in1{queue_event::push, 1, 3, 4};
  EXPECT_EQ(fault({in0, in1, {queue_event::pop, 1, 5, 8}, {queue_event::pop, 0, 6, 7}}), "none");
  EXPECT_EQ(fault({in0, in1, {queue_event::pop, 1, 5, 6}, {queue_event::pop, 0, 7, 8}}), "a value overtook another");
  EXPECT_EQ(fault({in0}), "a value was lost");
  EXPECT_EQ(fault({in0, {queue_event::pop, 0, 3, 4}, {queue_event::pop, 0, 5, 6}}), "a value came out twice");
  EXPECT_NE(fault({in0, {queue_event::empty, 0, 3, 4}, {queue_event::pop, 0, 5, 6}}), "none");
}

/// Gives up the processor now and then, in the middle of an operation.
struct dawdler {
  explicit dawdler(std::size_t its_number) : number(its_number) {}
  dawdler(dawdler&& other) noexcept : number(other.number) {
    if (number % 64 == 0) std::this_thread::yield();
  }

  std::size_t number;
};

TEST(wait_free_queues, are_linearizable_at_any_patience) {
  for (const unsigned patience : {0U, 1U, 10U}) {
    constexpr unsigned threads = 6;
    spdag::detail::helping_queue<dawdler, 8> queue(threads + 1, patience);
    std::atomic<std::uint64_t> clock{0};
    std::atomic<std::size_t> pushed{0};
    std::vector<std::vector<queue_event>> logs(threads + 1);
    const auto pop = [&](auto& slot, std::vector<queue_event>& log) {
      const std::uint64_t began = ++clock;
      const std::optional<dawdler> got = queue.try_pop(slot);
      log.push_back({got ? queue_event::pop : queue_event::empty, got ? got->number : 0, began, ++clock});
      return got.has_value();
    };
    std::vector<std::thread> all;
    for (unsigned index = 0; index < threads; ++index) {
      all.emplace_back([&, index] {
        auto& slot = *queue.take_slot();
        std::mt19937 random(index);
        for (int turn = 0; turn < support::scaled(50'000); ++turn) {
          if (random() % 5 >= 2) {
            pop(slot, logs[index]);
            continue;
          }
          const std::size_t value = pushed++;
          const std::uint64_t began = ++clock;
          queue.push(slot, dawdler(value));
          logs[index].push_back({queue_event::push, value, began, ++clock});
        }
      });
    }
    for (std::thread& each : all) each.join();
    for (auto& slot = *queue.take_slot(); pop(slot, logs[threads]);) {
    }
    for (unsigned index = 0; index < threads; ++index)
      logs[threads].insert(logs[threads].end(), logs[index].begin(), logs[index].end());
    EXPECT_STREQ(support::queue_fault(logs[threads]), nullptr) << "patience " << patience;
  }
}

/// Its first move stops the thread, which by then holds a cell.
struct staller {
  staller(int its_number, support::rendezvous* its_gates) : number(its_number), gates(its_gates) {}
  staller(staller&& other) noexcept : number(other.number) {
    for (int gate = 0; other.gates != nullptr && gate < 2; ++gate) EXPECT_TRUE(other.gates[gate].meet());
  }

  int number;
  support::rendezvous* gates = nullptr;
};

TEST(wait_free_queues, go_on_while_a_thread_is_stalled_inside_a_push) {
  for (const unsigned patience : {0U, 10U}) {
    spdag::detail::helping_queue<staller, 8> queue(2, patience);
    std::array<support::rendezvous, 2> gates{support::rendezvous(2), support::rendezvous(2)};
    std::thread stalled([&] { queue.push(*queue.take_slot(), staller(-1, gates.data())); });
    EXPECT_TRUE(gates[0].meet());
    auto& slot = *queue.take_slot();
    for (int i = 0; i < 1000; ++i) {
      queue.push(slot, staller(i, nullptr));
      EXPECT_EQ(queue.try_pop(slot).value().number, i);
      EXPECT_FALSE(queue.try_pop(slot));
    }
    gates[1].arrive();
    stalled.join();
    EXPECT_EQ(queue.try_pop(slot).value().number, -1);
  }
}

template <std::size_t Padding>
void expect_order_and_no_leak() {
  struct item {
    std::unique_ptr<int> number;
    support::counted held{};
    std::array<char, Padding> padding{};
  };
  {
    spdag::wait_free_queue<item> queue(1);
    auto handle = queue.attach();
    for (int i = 0; i < 5000; ++i) handle.push(item{std::make_unique<int>(i)});
    for (int i = 0; i < 3000; ++i) ASSERT_EQ(*handle.try_pop().value().number, i);
    EXPECT_EQ(support::counted::live(), 2000);
  }
  EXPECT_EQ(support::counted::live(), 0);
}

TEST(wait_free_queues, hold_move_only_values_small_or_large_and_destroy_those_left) {
  expect_order_and_no_leak<1>();
  expect_order_and_no_leak<500>();
}

TEST(wait_free_queues, free_their_segments_past_an_idle_handle_and_take_none_for_polling) {
  SPDAG_NEEDS(support::heap_in_use() > 0);
  spdag::wait_free_queue<long> queue(2);
  auto idle = queue.attach(), busy = queue.attach();
  idle.push(-1);
  const std::size_t before = support::heap_in_use();
  for (long i = 0; i < 1'000'000; ++i) {
    busy.push(i);
    ASSERT_EQ(busy.try_pop(), i - 1);
  }
  EXPECT_EQ(idle.try_pop(), 999'999);
  for (long i = 0; i < 1'000'000; ++i) ASSERT_FALSE(busy.try_pop());
  EXPECT_LT(support::heap_in_use(), before + (512 << 10));
}

TEST(wait_free_queues, refuse_misuse_by_name_and_reuse_handles) {
  EXPECT_TRUE(
      support::throws_naming<std::invalid_argument>("max_handles", [] { spdag::wait_free_queue<int> none(0); }));
  spdag::wait_free_queue<int> queue(1);
  queue.attach().push(7);
  auto first = queue.attach();
  EXPECT_TRUE(support::throws_naming<spdag::usage_error>("max_handles", [&] { queue.attach(); }));
  const auto moved_from = [&] { first.push(1); };
  auto second = std::move(first);
  EXPECT_TRUE(support::throws_naming<spdag::usage_error>("moved from", moved_from));
  EXPECT_EQ(second.try_pop(), 7);
}

}  // namespace
