// The latency of 1,000 urgent requests a second, of 50 µs each, behind batch work on two workers.
//
// A request is timed from when it is handed over until it has ended. oneTBB gets a high and a normal arena, and two
// threads besides the one that sends the requests, as spdag has.
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <atomic>
#include <cstdio>
#include <spdag/spdag.hpp>
#include <thread>

#include "race.hpp"

namespace {

using namespace std::chrono_literals;
using steady = std::chrono::steady_clock;
using job = std::function<void()>;

constexpr int workers = 2, items_in_a_loop = 10'000;
constexpr std::size_t requests = 1500;

void compute_for(steady::duration time) {
  for (const auto end = steady::now() + time; steady::now() < end;) {
  }
}

void batch_item(int /*index*/) { compute_for(20us); }
void slow_read() { std::this_thread::sleep_for(10ms); }

struct on_spdag {
  void start(const job& work) { pool.submit(work); }
  void start_urgently(const job& work) { pool.submit(spdag::priority::high, work); }
  static void loop() { spdag::parallel_for(0, items_in_a_loop, batch_item); }
  static void read() { spdag::blocking(slow_read); }

  spdag::scheduler pool{workers};
};

struct on_tbb {
  void start(const job& work) { normal.enqueue(work); }
  void start_urgently(const job& work) { high.enqueue(work); }
  static void loop() { tbb::parallel_for(0, items_in_a_loop, batch_item); }
  static void read() { slow_read(); }

  tbb::global_control threads{tbb::global_control::max_allowed_parallelism, workers + 1};
  tbb::task_arena normal{workers, 0}, high{workers, 0, tbb::task_arena::priority::high};
};

/// In milliseconds, while each of `jobs` chains of batch jobs calls `work` again and again.
template <class Runtime>
std::vector<double> latencies(int jobs, void (*work)()) {
  std::atomic<bool> is_over{false};
  std::atomic<int> unfinished{jobs + static_cast<int>(requests)};
  std::vector<double> taken(requests);
  job again;
  Runtime runtime;
  again = [&] {
    work();
    is_over ? void(--unfinished) : runtime.start(again);
  };
  for (int started = 0; started < jobs; ++started) runtime.start(again);

  auto due = steady::now() + 100ms;
  for (double& own : taken) {
    std::this_thread::sleep_until(due += 1ms);
    runtime.start_urgently([&own, &unfinished, sent = steady::now()] {
      compute_for(50us);
      own = std::chrono::duration<double, std::milli>(steady::now() - sent).count();
      --unfinished;
    });
  }
  is_over = true;
  while (unfinished != 0) std::this_thread::sleep_for(1ms);
  return taken;
}

void print_row(const char* what, int jobs, const std::vector<double>& own, const std::vector<double>& rival) {
  std::printf("| %d %s | %.2f | %.2f | %.2f | %.2f |\n", jobs, what, bench::percentile(own, 0.5),
              bench::percentile(own, 0.99), bench::percentile(rival, 0.5), bench::percentile(rival, 0.99));
}

}  // namespace

int main() {  // NOLINT(bugprone-exception-escape): an exception fails the benchmark.
  std::puts("| Behind | Median, ms | 99th percentile | oneTBB's median | Its 99th percentile |\n|---|--:|--:|--:|--:|");
  for (const int jobs : {1, 4, 16}) {
    const std::vector<double> own = latencies<on_spdag>(jobs, on_spdag::loop);
    print_row(jobs == 1 ? "batch loop" : "batch loops", jobs, own, latencies<on_tbb>(jobs, on_tbb::loop));
  }
  const std::vector<double> own = latencies<on_spdag>(8, on_spdag::read);
  print_row("jobs that block for 10 ms at a time", 8, own, latencies<on_tbb>(8, on_tbb::read));
}
