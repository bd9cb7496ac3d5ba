#pragma once

#include <condition_variable>
#include <cstdlib>
#include <iostream>
#include <mutex>
#include <string>
#include <thread>
#include <utility>

#include "support/waiting.hpp"

namespace faults {

/// Ends the process, naming what it was doing, if one thing takes longer than support::patience.
class watchdog {
 public:
  watchdog() = default;
  watchdog(const watchdog&) = delete;
  watchdog& operator=(const watchdog&) = delete;
  ~watchdog() {
    std::unique_lock guard(lock_);
    done_ = true;
    guard.unlock();
    ended_.notify_one();
    thread_.join();
  }

  void begin(std::string activity) {
    const std::lock_guard guard(lock_);
    activity_ = std::move(activity);
    ++begun_;
  }

 private:
  void watch() {
    std::unique_lock guard(lock_);
    for (long seen = begun_; !ended_.wait_for(guard, support::patience, [this] { return done_; }); seen = begun_) {
      if (seen != begun_) continue;
      std::cerr << "hung: " << activity_ << '\n';
      std::abort();
    }
  }

  std::mutex lock_;
  std::condition_variable ended_;
  std::string activity_;
  long begun_ = 0;
  bool done_ = false;
  std::thread thread_{[this] { watch(); }};
};

}  // namespace faults
