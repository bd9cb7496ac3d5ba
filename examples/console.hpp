// Standard error for a parallel file walk: complaints from any thread and, on a terminal, a line of progress.
#pragma once

#include <atomic>
#include <cstdint>
#include <cstdio>
#include <string>

#include "progress_line.hpp"

namespace example {

/// Replaces control characters, with which a file's name could break a line or drive the terminal.
inline std::string printable(std::string text) {
  for (char& each : text) {
    if (static_cast<unsigned char>(each) < ' ' || each == '\x7f') each = '?';
  }
  return text;
}

inline std::string in_quotes(const std::string& name) { return '\'' + printable(name) + '\''; }

class console {
 public:
  explicit console(const char* program) : program_(program) {}

  void advance(std::uint64_t files, std::uint64_t bytes) {
    files_ += files;
    bytes_ += bytes;
  }

  void complain(const std::string& path, const std::string& reason) const {
    // One call, which stdio keeps whole among threads.
    std::fprintf(stderr, "%s%s: %s: %s\n", progress_.eraser(), program_, in_quotes(path).c_str(), reason.c_str());
  }

 private:
  const char* program_;
  std::atomic<std::uint64_t> files_{0};
  std::atomic<std::uint64_t> bytes_{0};
  progress_line progress_{
      [this] { return std::to_string(files_) + " files, " + std::to_string(bytes_ >> 20) + " MiB so far"; }};
};

}  // namespace example
