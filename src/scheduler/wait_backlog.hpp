// The waiters that a scheduler should not add to: tasks in line for a mutex or a semaphore, each of which holds a
// stack, and nested runs that wait, each of which holds a thread. docs/reference/scheduling.md gives the reasons for
// the rule.
//
// Invariant: `size_` is the sum of the lines' lengths and also of the jobs' counts, `jobs_` is how many of those counts
// are not zero, and the bound is never below `least_`. The bound only steers a heuristic, so racing updates of it may
// be lost.
#pragma once

#include "platform/futex.hpp"
#include "scheduler/job.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

class wait_backlog {
 public:
  /// Stands for what is waited for. It is a hash, so two things may share a line.
  using line = std::uint8_t;

  explicit wait_backlog(unsigned workers) noexcept : least_(4 * workers + 8) {}

  void enter(const job& waiting, line where) noexcept {
    if (waiting.entry->in_backlog++ == 0) ++jobs_;
    ++lengths_[where];
    ++size_;
  }

  /// The bound follows the backlog down again, but only loosely if this is not the line that it was raised for.
  void leave(const job& waiting, line where) noexcept {
    assert(waiting.entry->in_backlog > 0 && lengths_[where] > 0 && size_ > 0);
    if (--waiting.entry->in_backlog == 0) --jobs_;
    --lengths_[where];
    const bool is_longest = where == longest_;
    if (const unsigned left = std::max(--size_ * (is_longest ? 1 : 2), least_); left < bound_) bound_ = left;
    if (is_longest && !has_moved_) has_moved_ = true;
  }

  bool is_full(unsigned times = 1) const noexcept { return size_ >= times * bound_; }

  /// Whether a task of `candidate` should not start yet, since it would probably just wait as well. That is so if the
  /// job has waiters already, or if many jobs have.
  bool holds_back(const job& candidate) const noexcept {
    return is_full() && (candidate.entry->in_backlog > 0 || jobs_ >= least_);
  }

  /// The waiters may need a task that has not started, so holding back has a time-out. True for one caller each time
  /// that it passes, and that caller may start a task. If the longest line has not moved meanwhile, the bound grows.
  bool times_out(time_point now) noexcept {
    const unsigned size = size_;
    time_point last = last_time_out_;
    if (now < last + size * patience_for_each || !last_time_out_.compare_exchange_strong(last, now)) return false;
    const auto longest = static_cast<line>(std::max_element(lengths_.begin(), lengths_.end()) - lengths_.begin());
    // Among lines of the same length any may come first, so the one that is being watched stays if it is as long.
    const bool is_same_line = lengths_[longest_] >= lengths_[longest];
    if (!is_same_line) longest_ = longest;
    if (!has_moved_.exchange(false) && is_same_line) bound_ = std::max(size + size / 2, least_);
    return true;
  }

 private:
  // With this, a backlog that does not move grows by 2,000 waiters a second.
  static constexpr std::chrono::microseconds patience_for_each{250};

  const unsigned least_;
  std::atomic<unsigned> size_{0}, jobs_{0}, bound_{least_};
  std::atomic<line> longest_{0};  // As of the last time-out.
  std::atomic<bool> has_moved_{true};
  std::atomic<time_point> last_time_out_{time_point{}};
  std::array<std::atomic<unsigned>, 256> lengths_{};
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
