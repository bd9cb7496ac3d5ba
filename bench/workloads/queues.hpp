// The two queue benchmarks of Yang's thesis (section 5.8), with some 50 to 100 ns of work between operations. Unlike
// there, that work is not subtracted: the row for bare fetch-and-add shows what it costs.
#pragma once

#include <atomic>
#include <optional>
#include <thread>

#include "entry.hpp"

namespace bench {

/// `Queue` is made from a number of threads, and each thread has a `push` and a `try_pop` from its `attach()`.
template <bool InPairs>
class queue_traffic {
 public:
  static constexpr workload_info info{
      InPairs ? "queue_pairs" : "queue_mixed", "operations", {50'000, 2'000'000, 20'000'000, 10'000'000}, 1UL << 36};

  explicit queue_traffic(const settings& given) : given_(given) {}

  template <class Queue>
  void run() {
    Queue queue(given_.workers);
    {
      std::vector<std::jthread> threads;
      threads.reserve(given_.workers);
      for (unsigned index = 0; index < given_.workers; ++index)
        threads.emplace_back([&, index] { take_part(queue.attach(), index); });
    }
    auto&& handle = queue.attach();
    while (const std::optional<std::uint64_t> left = handle.try_pop()) balance_ -= *left;
  }

  void check() const { expect_equal(balance_.load(), std::uint64_t{0}); }

 private:
  template <class Handle>
  void take_part(Handle&& handle, unsigned index) {
    std::uint64_t balance = 0, state = given_.seed + index;
    for (std::uint64_t turn = 0; turn < given_.size / given_.workers; ++turn) {
      for (std::uint64_t steps = 50 + (state >> 40) % 50; steps > 0; --steps)
        state = opaque(state * 6364136223846793005U + 1442695040888963407U);
      if ((InPairs ? turn : state >> 63) % 2 == 0) {
        handle.push(state);
        balance += state;
      } else {
        balance -= handle.try_pop().value_or(0);
      }
    }
    balance_ += balance;
  }

  settings given_;
  std::atomic<std::uint64_t> balance_{0};
};

template <class Queue>
std::vector<entry> queue_entries(const char* name, role plays) {
  const runtime_info runtime{name, plays, [](unsigned) {}, nullptr};
  const auto run = [](auto& work, const settings&) { work.template run<Queue>(); };
  return {make_entry<queue_traffic<true>>(runtime, run), make_entry<queue_traffic<false>>(runtime, run)};
}

}  // namespace bench
