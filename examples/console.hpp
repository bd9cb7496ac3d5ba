// Standard error for a parallel file walk: complaints from any thread and, on a terminal, a line of progress.
#pragma once

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cinttypes>
#include <condition_variable>
#include <cstdint>
#include <cstdio>
#include <mutex>
#include <string>
#include <thread>

namespace example {

/// Replaces control characters, with which a file's name could break a line or drive the terminal.
inline std::string printable(std::string text) {
  for (char& each : text) {
    if (static_cast<unsigned char>(each) < ' ' || each == '\x7f') each = '?';
  }
  return text;
}

class console {
 public:
  explicit console(const char* program) : program_(program) {
    if (on_terminal_) painter_ = std::thread([this] { paint(); });
  }

  ~console() {
    if (!on_terminal_) return;
    {
      const std::lock_guard lock(mutex_);
      closing_ = true;
    }
    closed_.notify_one();
    painter_.join();
  }

  void advance(std::uint64_t files, std::uint64_t bytes) {
    files_ += files;
    bytes_ += bytes;
  }

  void complain(const std::string& path, const std::string& reason) const {
    // One call, which stdio keeps whole among threads.
    std::fprintf(stderr, "%s%s: '%s': %s\n", on_terminal_ ? erase_line : "", program_, printable(path).c_str(),
                 reason.c_str());
  }

 private:
  static constexpr const char* erase_line = "\r\033[K";

  void paint() {
    std::unique_lock lock(mutex_);
    do {
      std::fprintf(stderr, "%s%" PRIu64 " files, %" PRIu64 " MiB so far", erase_line, files_.load(), bytes_ >> 20);
    } while (!closed_.wait_for(lock, std::chrono::milliseconds(100), [this] { return closing_; }));
    std::fputs(erase_line, stderr);
  }

  const char* program_;
  const bool on_terminal_ = isatty(STDERR_FILENO) != 0;
  std::atomic<std::uint64_t> files_{0};
  std::atomic<std::uint64_t> bytes_{0};
  std::mutex mutex_;
  std::condition_variable closed_;
  bool closing_ = false;
  std::thread painter_;
};

}  // namespace example
