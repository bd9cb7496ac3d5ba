// Small parallel programs with known effects.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <spdag/spdag.hpp>

#include "support/waiting.hpp"

namespace support {

inline long fib(int n) {
  if (n < 2) return n;
  const auto [a, b] = spdag::fork_join([n] { return fib(n - 1); }, [n] { return fib(n - 2); });
  return a + b;
}

/// Calls `task` once on each worker of the current scheduler, after all have met.
inline void on_every_worker(const std::function<void()>& task) {
  rendezvous everyone(spdag::worker_count());
  spdag::finish([&] {
    for (unsigned i = 0; i < spdag::worker_count(); ++i) {
      spdag::async([&] {
        EXPECT_TRUE(everyone.meet()) << "a worker did not come";
        task();
      });
    }
  });
}

}  // namespace support
