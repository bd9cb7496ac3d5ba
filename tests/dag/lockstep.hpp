// Runs functions side by side, one atomic operation at a time, in an order that the test chooses.
//
// Invariant: either the test or exactly one actor is running.
#pragma once

#include <condition_variable>
#include <cstddef>
#include <functional>
#include <mutex>
#include <thread>
#include <utility>

namespace support {

class actor {
 public:
  /// Runs `work` up to its first atomic operation.
  explicit actor(std::function<void()> work)
      : thread_([this, work = std::move(work)] {
          current_ = this;
          work();
          const std::lock_guard lock(mutex_);
          done_ = true;
          running_ = false;
          turn_.notify_one();
        }) {
    std::unique_lock lock(mutex_);
    turn_.wait(lock, [this] { return !running_; });
  }

  actor(const actor&) = delete;
  actor& operator=(const actor&) = delete;

  ~actor() {
    finish();
    thread_.join();
  }

  bool done() const { return done_; }

  /// Lets the actor do up to `count` atomic operations, and stops it before the next.
  void step(std::size_t count = 1) {
    if (done_) return;
    std::unique_lock lock(mutex_);
    steps_left_ = count;
    running_ = true;
    turn_.notify_one();
    turn_.wait(lock, [this] { return !running_; });
  }

  void finish() { step(static_cast<std::size_t>(-1)); }

  /// Comes before each atomic operation. Does nothing on a thread that is no actor.
  static void await_turn() {
    if (current_ != nullptr) current_->take_step();
  }

 private:
  void take_step() {
    if (steps_left_ == 0) {
      std::unique_lock lock(mutex_);
      running_ = false;
      turn_.notify_one();
      turn_.wait(lock, [this] { return running_; });
    }
    --steps_left_;
  }

  static inline thread_local actor* current_ = nullptr;
  std::mutex mutex_;
  std::condition_variable turn_;
  std::size_t steps_left_ = 0;
  bool running_ = true;
  bool done_ = false;
  std::thread thread_;  // Last, because it uses the other members at once.
};

/// Steps `actors` in a random order until all are done, and calls `check` whenever one pauses.
template <class Actors, class Random, class Check>
void interleave(Actors& actors, Random& random, Check check) {
  for (const actor& awaited : actors) {
    while (!awaited.done()) {
      actor& chosen = actors[random() % actors.size()];
      chosen.step(1 + random() % 3);
      check();
    }
  }
}

}  // namespace support
