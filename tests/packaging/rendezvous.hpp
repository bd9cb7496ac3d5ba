#pragma once

#include <atomic>
#include <thread>

/// Holds each of two tasks until the other arrives, so they must be on two threads. It orders no memory: what a
/// sanitizer knows of their order comes from spdag alone.
class rendezvous {
 public:
  void meet() {
    arrived_.fetch_add(1, std::memory_order_relaxed);
    while (arrived_.load(std::memory_order_relaxed) < 2) std::this_thread::yield();
  }

 private:
  std::atomic<int> arrived_{0};
};
