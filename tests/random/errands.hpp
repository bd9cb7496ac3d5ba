#pragma once

#include <functional>
#include <mutex>
#include <spdag/spdag.hpp>
#include <thread>
#include <utility>
#include <vector>

namespace random_programs {

/// Work that a task starts and does not wait for. The destructor does.
class errands {
 public:
  errands() = default;
  errands(const errands&) = delete;
  errands& operator=(const errands&) = delete;
  ~errands() {
    for (std::thread& each : threads_) each.join();
    for (spdag::future<void>& each : jobs_) each.get();
  }

  void on_new_thread(std::function<void()> work) {
    std::thread started(std::move(work));
    const std::lock_guard guard(lock_);
    threads_.push_back(std::move(started));
  }

  void as_new_job(std::function<void()> work) {
    spdag::future<void> started = spdag::submit(std::move(work));
    const std::lock_guard guard(lock_);
    jobs_.push_back(std::move(started));
  }

 private:
  std::mutex lock_;
  std::vector<std::thread> threads_;
  std::vector<spdag::future<void>> jobs_;
};

}  // namespace random_programs
