#pragma once

#include <gtest/gtest.h>

#include <atomic>

namespace random_programs {

/// Lives as long as a step. Fails the test if the step starts or ends on a thread that has an unfinished step of some
/// other isolate.
class isolation_check {
 public:
  /// `isolate` identifies the outermost isolate round the step, and is null outside any.
  explicit isolation_check(const void* isolate) : isolate_(isolate) {
    expect_admitted();
    if (isolate_ != nullptr && unfinished_++ == 0) confined_to_ = isolate_;
  }
  isolation_check(const isolation_check&) = delete;
  isolation_check& operator=(const isolation_check&) = delete;
  ~isolation_check() {
    expect_admitted();
    if (isolate_ != nullptr) --unfinished_;
  }

 private:
  void expect_admitted() const {
    if (unfinished_ != 0 && confined_to_ != isolate_) ADD_FAILURE() << "a thread in an isolate ran a step outside it";
  }

  // Atomic, because ThreadSanitizer takes the fibers of one thread for threads.
  static inline thread_local std::atomic<const void*> confined_to_{nullptr};
  static inline thread_local std::atomic<int> unfinished_{0};
  const void* isolate_;
};

}  // namespace random_programs
