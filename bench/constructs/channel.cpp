// A channel between two tasks and among eight, beside oneTBB's and Boost.Fiber's; and the round trip of `blocking`.
#include <tbb/concurrent_queue.h>

#include <algorithm>
#include <atomic>
#include <boost/fiber/buffered_channel.hpp>
#include <boost/fiber/fiber.hpp>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <spdag/spdag.hpp>
#include <thread>
#include <vector>

#include "race.hpp"

namespace {

/// `pairs` senders each send 1 to `each`, and as many receivers each take that many values.
struct exchange {
  long values() const { return pairs * each; }

  /// Even parties send, and odd ones receive.
  template <class Push, class Pop>
  void play(int party, std::atomic<long>& total, Push push, Pop pop) const {
    long sum = 0;
    if (party % 2 == 0) {
      for (long n = 1; n <= each; ++n) push(n);
    } else {
      for (long n = 1; n <= each; ++n) sum += pop();
    }
    total += sum;
  }

  void check(long total) const {
    if (total == values() * (each + 1) / 2) return;
    std::puts("A queue lost or repeated a value.");
    std::exit(EXIT_FAILURE);
  }

  int pairs;
  std::size_t capacity;
  long each;
};

void on_threads(int count, const std::function<void(int)>& body) {
  std::vector<std::thread> threads;
  for (int i = 1; i < count; ++i) threads.emplace_back(body, i);
  body(0);
  for (std::thread& each : threads) each.join();
}

void with_spdag(const exchange& work, spdag::scheduler& scheduler) {
  spdag::channel<long> queue(work.capacity);
  std::atomic<long> total{0};
  const auto play = [&](int party) {
    work.play(party, total, [&](long n) { queue.push(n); }, [&] { return queue.pop().value_or(0); });
  };
  scheduler.run([&] {
    spdag::finish([&] {
      for (int party = 0; party < 2 * work.pairs; ++party) spdag::async([&, party] { play(party); });
    });
  });
  work.check(total);
}

/// Its waits block the thread, so each party needs one of its own.
void with_tbb(const exchange& work) {
  tbb::concurrent_bounded_queue<long> queue;
  queue.set_capacity(static_cast<std::ptrdiff_t>(work.capacity));
  std::atomic<long> total{0};
  const auto pop = [&] {
    long value = 0;
    queue.pop(value);
    return value;
  };
  on_threads(2 * work.pairs, [&](int party) { work.play(party, total, [&](long n) { queue.push(n); }, pop); });
  work.check(total);
}

/// Each thread gets a run of neighbouring parties, so where it can it has both senders and receivers.
void with_fibers(const exchange& work, int threads) {
  boost::fibers::buffered_channel<long> queue(work.capacity + 1);  // It leaves one slot empty.
  std::atomic<long> total{0};
  const auto play = [&](int party) {
    work.play(party, total, [&](long n) { queue.push(n); }, [&] { return queue.value_pop(); });
  };
  on_threads(threads, [&](int thread) {
    std::vector<boost::fibers::fiber> fibers;
    for (int party = 0; party < 2 * work.pairs; ++party) {
      if (party * threads / (2 * work.pairs) == thread) fibers.emplace_back([&, party] { play(party); });
    }
    for (boost::fibers::fiber& each : fibers) each.join();
  });
  work.check(total);
}

void race_channels(const exchange& work, spdag::scheduler& one, spdag::scheduler& two) {
  const std::vector<double> times =
      bench::race({[&] { with_spdag(work, one); }, [&] { with_spdag(work, two); }, [&] { with_fibers(work, 1); },
                   [&] { with_fibers(work, 2); }, [&] { with_tbb(work); }},
                  5);
  std::printf("| %d | %zu |", 2 * work.pairs, work.capacity);
  for (const double each : times) std::printf(" %.1f |", each * 1e9 / static_cast<double>(work.values()));
  std::printf("\n");
}

void race_blocking(spdag::scheduler& one, spdag::scheduler& two) {
  constexpr int calls = 2000;
  int made = 0;
  const auto call_often = [&] {
    for (int i = 0; i < calls; ++i) spdag::blocking([&] { ++made; });
  };
  const auto start_threads = [&] {
    for (int i = 0; i < calls; ++i) std::thread([&] { ++made; }).join();
  };
  constexpr int rounds = 5;
  const std::vector<double> times =
      bench::race({[&] { one.run(call_often); }, [&] { two.run(call_often); }, start_threads}, rounds);
  if (made != 3 * (rounds + 1) * calls) std::exit(EXIT_FAILURE);
  std::printf(
      "\n| µs for an empty call | `blocking`, 1 worker | 2 workers | A new `std::thread` |\n|---|---|---|---|\n");
  std::printf("| Round trip | %.1f | %.1f | %.1f |\n", times[0] * 1e6 / calls, times[1] * 1e6 / calls,
              times[2] * 1e6 / calls);
}

}  // namespace

int main() {
  spdag::scheduler one(1), two(2);
  std::printf("| Tasks | Capacity | spdag, 1 worker | 2 workers | Boost.Fiber, 1 thread | 2 threads | oneTBB |\n");
  std::printf("|---|---|---|---|---|---|---|\n");
  for (const int pairs : {1, 4}) {
    race_channels({pairs, 1, 8'000 / pairs}, one, two);
    race_channels({pairs, 15, 60'000 / pairs}, one, two);
    race_channels({pairs, 1023, 400'000 / pairs}, one, two);
  }
  race_blocking(one, two);
}
