#pragma once

#include <gtest/gtest.h>

#include <atomic>

namespace support {

/// Counts its live instances and its copies, and fails the test if it is copied, moved or destroyed while dead.
class counted {
 public:
  counted() noexcept { ++live_; }
  counted(const counted& other) noexcept : counted() {
    other.expect_alive();
    ++copies_;
  }
  counted(counted&& other) noexcept : counted() { other.expect_alive(); }
  counted& operator=(const counted&) = delete;
  counted& operator=(counted&&) = delete;
  ~counted() {
    expect_alive();
    self_ = nullptr;
    --live_;
  }

  static long live() noexcept { return live_; }
  static long copies() noexcept { return copies_; }

 private:
  void expect_alive() const noexcept {
    if (self_ != this) ADD_FAILURE() << "an object was used after its destruction, or was moved as plain bytes";
  }

  static inline std::atomic<long> live_{0};
  static inline std::atomic<long> copies_{0};
  const counted* volatile self_ = this;  // Volatile, so that the destructor's store is kept.
};

}  // namespace support
