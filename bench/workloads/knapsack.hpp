#pragma once

#include <atomic>

#include "workload.hpp"

namespace bench {

/// The 0-1 knapsack by branch and bound. How much is pruned depends on the order in which branches run.
struct knapsack {
  static constexpr workload_info info{"knapsack", "items", {32, 44, 52, 32}, 64, 12};

  struct item {
    long weight;
    long value;
  };

  /// Values that follow the weights closely make the bound weak and the search long.
  explicit knapsack(const settings& given) {
    generator random(given.seed);
    for (std::uint64_t i = 0; i < given.size; ++i) {
      const long weight = random.between(1000, 3000);
      items.push_back({weight, weight + 1000});
      capacity += weight / 2;
    }
    std::sort(items.begin(), items.end(), [](item a, item b) { return a.value * b.weight > b.value * a.weight; });
  }

  /// Notes a packing, and says whether adding items from `next` on could beat the best so far.
  bool is_promising(const item* next, long room, long value) {
    if (room < 0) return false;
    long record = best.load(std::memory_order_relaxed);  // Needs no pair: a stale record only prunes less.
    while (value > record && !best.compare_exchange_weak(record, value)) {
    }
    return next != items.data() + items.size() && room * next->value > (record - value) * next->weight;
  }

  void search(serial runtime, const item* next, long room, long value) {
    if (!is_promising(next, room, value)) return;
    search(runtime, next + 1, room - next->weight, value + next->value);
    search(runtime, next + 1, room, value);
  }

  template <class Runtime>
  void search(Runtime runtime, const item* next, long room, long value) {
    if (!is_promising(next, room, value)) return;
    runtime.invoke(
        [this, next, room, value](auto r) { this->search(r, next + 1, room - next->weight, value + next->value); },
        [this, next, room, value](auto r) { this->search(r, next + 1, room, value); });
  }

  template <class Runtime>
  void run() {
    Runtime::enter([&](auto r) { search(r, items.data(), capacity, 0); });
  }

  /// By dynamic programming over the weights.
  void check() const {
    std::vector<long> worth(static_cast<std::size_t>(capacity) + 1);
    for (const item& each : items) {
      const auto weight = static_cast<std::size_t>(each.weight);
      for (std::size_t room = worth.size(); room-- > weight;) {
        worth[room] = std::max(worth[room], worth[room - weight] + each.value);
      }
    }
    expect_equal(best.load(), worth.back());
  }

  std::vector<item> items;
  long capacity = 0;
  std::atomic<long> best{0};
};

}  // namespace bench
