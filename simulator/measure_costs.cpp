// Measures, on two real cores, those costs of the model that two cores can show. Each figure is a median.
#include <linux/futex.h>
#include <linux/membarrier.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <iostream>
#include <thread>
#include <vector>

namespace {

using namespace std::chrono_literals;
using clock_type = std::chrono::steady_clock;
using samples = std::vector<double>;

double nanoseconds_since(clock_type::time_point start) {
  return std::chrono::duration<double, std::nano>(clock_type::now() - start).count();
}

void print(const char* name, samples times) {
  std::sort(times.begin(), times.end());
  std::cout << name << ' ' << (times.empty() ? 0 : times[times.size() / 2]) << " ns\n";
}

template <class Step>
samples time_each(int batch, Step step) {
  samples times(301);
  for (double& each : times) {
    const clock_type::time_point start = clock_type::now();
    for (int i = 0; i < batch; ++i) step();
    each = nanoseconds_since(start) / batch;
  }
  return times;
}

alignas(128) std::atomic<int> word{0};
alignas(128) std::atomic<bool> is_done{false};

// The other thread's write takes the line away, and this thread's read brings it back: two transfers each way.
void measure_transfer() {
  std::thread other([] {
    while (!is_done) {
      if (word == 1) word = 0;
    }
  });
  samples times = time_each(1000, [] {
    for (word = 1; word == 1;) {
    }
  });
  for (double& each : times) each /= 4;
  print("group_transfer", times);
  is_done = true;
  other.join();
}

void measure_fence() {
  is_done = false;
  samples gaps;
  std::thread other([&] {
    for (clock_type::time_point last = clock_type::now(); !is_done; last = clock_type::now()) {
      if (const double gap = nanoseconds_since(last); gap > 300) gaps.push_back(gap);
    }
  });
  std::this_thread::sleep_for(10ms);
  print("fence_call", time_each(10, [] { syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0); }));
  is_done = true;
  other.join();
  print("interrupt", gaps);
}

void measure_wake() {
  samples calls, latencies;
  for (int round = 0; round < 301; ++round) {
    word = 0;
    std::atomic<clock_type::time_point> start{};
    is_done = false;
    std::thread sleeper([&] {
      while (word == 0) syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, nullptr);
      latencies.push_back(nanoseconds_since(start));
      is_done = true;
    });
    for (start = clock_type::now(); nanoseconds_since(start) < 500'000;) sched_yield();
    start = clock_type::now();
    word = 1;
    syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1);
    calls.push_back(nanoseconds_since(start));
    while (!is_done) {
    }
    sleeper.join();
  }
  print("wake_call", calls);
  print("wake_latency", latencies);
}

}  // namespace

int main() {
  syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0);
  print("locked", time_each(1000, [] { word.fetch_add(2); }));
  print("pause", time_each(1000, [] { __builtin_ia32_pause(); }));
  print("clock", time_each(1000, [] { clock_type::now(); }));
  print("system_call", time_each(100, [] { sched_yield(); }));
  print("thread_start", time_each(1, [] { std::thread([] {}).join(); }));
  word = 0;
  measure_transfer();
  measure_fence();
  measure_wake();
}
