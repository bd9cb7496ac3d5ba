// A plugin that has the default scheduler, and then one of its own, run its code on their threads.
#include <array>
#include <spdag/fork_join.hpp>
#include <spdag/scheduler.hpp>

#include "rendezvous.hpp"

#ifndef THREAD_DATA_BYTES
#define THREAD_DATA_BYTES 1
#endif

namespace {

thread_local std::array<volatile char, THREAD_DATA_BYTES> thread_data;

int twice(int n) {
  rendezvous both;
  const auto half = [&] {
    both.meet();
    thread_data.back() = 1;
    return n * thread_data.back();
  };
  const auto [a, b] = spdag::fork_join(half, half);
  return a + b;
}

}  // namespace

extern "C" __attribute__((visibility("default"))) int times_eight(int n) {
  const int four_times = spdag::submit([n = twice(n)] { return twice(n); }).get();
  return spdag::scheduler(2).run([&] { return twice(four_times); });
}

extern "C" __attribute__((visibility("default"))) unsigned count_workers() { return spdag::worker_count(); }

extern "C" __attribute__((visibility("default"))) unsigned call_on_five_workers(unsigned (*function)()) {
  return spdag::scheduler(5).run(function);
}
