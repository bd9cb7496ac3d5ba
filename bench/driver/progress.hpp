#pragma once

#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <numeric>
#include <string>
#include <vector>

namespace bench {

/// A bar on standard error for several rounds of the same steps; a line now and then if that is not a terminal.
class progress {
 public:
  progress(std::size_t steps, unsigned rounds) : durations_(steps), total_(steps * rounds) {}
  progress(const progress&) = delete;
  progress& operator=(const progress&) = delete;
  ~progress() {
    if (is_terminal_) std::fputs("\r\033[K", stderr);
  }

  void begin(const std::string& step) {
    began_ = clock::now();
    if (!is_terminal_ && began_ - printed_ < std::chrono::seconds(15)) return;
    printed_ = began_;
    std::string bar(width, '-');
    bar.replace(0, width * done_ / total_, width * done_ / total_, '#');
    const auto left = static_cast<long>(seconds_left());
    std::fprintf(stderr, "%s[%s] %zu/%zu, about %ld:%02ld left  %.28s%s", is_terminal_ ? "\r\033[K" : "", bar.c_str(),
                 done_, total_, left / 60, left % 60, step.c_str(), is_terminal_ ? "" : "\n");
  }

  void end() { durations_[done_++ % durations_.size()] = std::chrono::duration<double>(clock::now() - began_).count(); }

 private:
  using clock = std::chrono::steady_clock;
  static constexpr std::size_t width = 20;

  /// A step should take as long as it last did, or as the average if it has not run.
  double seconds_left() const {
    const double known = std::accumulate(durations_.begin(), durations_.end(), 0.0);
    if (done_ < durations_.size())
      return done_ == 0 ? 0 : known / static_cast<double>(done_) * static_cast<double>(total_ - done_);
    double left = 0;
    for (std::size_t step = done_; step < total_; ++step) left += durations_[step % durations_.size()];
    return left;
  }

  std::vector<double> durations_;
  std::size_t total_;
  std::size_t done_ = 0;
  clock::time_point began_, printed_ = clock::now();
  bool is_terminal_ = isatty(STDERR_FILENO) != 0;
};

}  // namespace bench
