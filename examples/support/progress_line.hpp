// A line on standard error that is redrawn while work goes on, and erased at its end. Only a terminal gets one.
#pragma once

#include <unistd.h>

#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <functional>
#include <mutex>
#include <string>
#include <thread>
#include <utility>

namespace example {

class progress_line {
 public:
  /// `text` is called on another thread.
  explicit progress_line(std::function<std::string()> text) : text_(std::move(text)) {
    if (on_terminal_) painter_ = std::thread([this] { paint(); });
  }

  ~progress_line() {
    if (!on_terminal_) return;
    {
      const std::lock_guard lock(mutex_);
      closing_ = true;
    }
    closed_.notify_one();
    painter_.join();
  }

  /// What to print before a message, so that it takes the line's place.
  const char* eraser() const { return on_terminal_ ? "\r\033[K" : ""; }

 private:
  void paint() {
    std::unique_lock lock(mutex_);
    do {
      std::fprintf(stderr, "%s%s", eraser(), text_().c_str());
    } while (!closed_.wait_for(lock, std::chrono::milliseconds(100), [this] { return closing_; }));
    std::fputs(eraser(), stderr);
  }

  std::function<std::string()> text_;
  const bool on_terminal_ = isatty(STDERR_FILENO) != 0;
  std::mutex mutex_;
  std::condition_variable closed_;
  bool closing_ = false;
  std::thread painter_;
};

}  // namespace example
