// A plugin that has the default scheduler, and then one of its own, run its code on their threads.
#include <spdag/fork_join.hpp>
#include <spdag/scheduler.hpp>

#include "rendezvous.hpp"

namespace {

int twice(int n) {
  rendezvous both;
  const auto half = [&] {
    both.meet();
    return n;
  };
  const auto [a, b] = spdag::fork_join(half, half);
  return a + b;
}

}  // namespace

extern "C" __attribute__((visibility("default"))) int times_eight(int n) {
  const int four_times = spdag::submit([n = twice(n)] { return twice(n); }).get();
  return spdag::scheduler(2).run([&] { return twice(four_times); });
}
