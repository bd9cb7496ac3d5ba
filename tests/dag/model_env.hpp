// The machine on which the tests run the model: seeded, counting, and able to pause an actor or refuse memory.
#pragma once

#include <gtest/gtest.h>

#include <atomic>
#include <climits>
#include <cstddef>
#include <cstdint>
#include <new>
#include <random>

#include "dag/lockstep.hpp"

namespace support {

/// A std::atomic with the caller's memory orders, at each operation of which an actor can be paused.
template <class T>
class stepped_atomic {
 public:
  explicit stepped_atomic(T value) noexcept : value_(value) {}

  template <class... Orders>
  T load(Orders... orders) const {
    actor::await_turn();
    return value_.load(orders...);
  }
  template <class... Orders>
  void store(T value, Orders... orders) {
    actor::await_turn();
    value_.store(value, orders...);
  }
  template <class... Orders>
  T exchange(T value, Orders... orders) {
    actor::await_turn();
    return value_.exchange(value, orders...);
  }
  template <class... Orders>
  T fetch_add(T value, Orders... orders) {
    actor::await_turn();
    return value_.fetch_add(value, orders...);
  }
  template <class... Orders>
  T fetch_sub(T value, Orders... orders) {
    actor::await_turn();
    return value_.fetch_sub(value, orders...);
  }
  template <class... Orders>
  bool compare_exchange_strong(T& seen, T wanted, Orders... orders) {
    actor::await_turn();
    return value_.compare_exchange_strong(seen, wanted, orders...);
  }

 private:
  std::atomic<T> value_;
};

/// One for each thread or actor.
class model_env {
 public:
  template <class T>
  using atomic = stepped_atomic<T>;

  explicit model_env(unsigned seed = 1, unsigned processor = 0) : random_(seed), processor_(processor) {}

  std::uint32_t random() { return static_cast<std::uint32_t>(random_()); }
  unsigned processor() const { return processor_; }
  void count_nodes(std::size_t count) { nodes += count; }
  void count_arrive() { ++arrives; }

  // The counters are relaxed, so that they give ThreadSanitizer no ordering that the model itself lacks.
  static void* allocate(std::size_t size, std::size_t alignment) {
    if (allocations_left.fetch_sub(1, std::memory_order_relaxed) <= 0) return nullptr;
    live_blocks.fetch_add(1, std::memory_order_relaxed);
    return ::operator new(size, std::align_val_t(alignment));
  }
  static void deallocate(void* block, std::size_t alignment) {
    live_blocks.fetch_sub(1, std::memory_order_relaxed);
    ::operator delete(block, std::align_val_t(alignment));
  }

  static inline std::atomic<long> live_blocks{0};
  static inline std::atomic<long> allocations_left{LONG_MAX};
  std::size_t nodes = 0;
  std::size_t arrives = 0;

 private:
  std::mt19937 random_;
  unsigned processor_;
};

/// Fails a test that leaks a block of the model's memory.
class model_fixture : public testing::Test {
 protected:
  void TearDown() override {
    model_env::allocations_left = LONG_MAX;
    EXPECT_EQ(model_env::live_blocks.exchange(0), 0) << "blocks leaked";
  }
};

}  // namespace support
