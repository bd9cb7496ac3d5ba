// How many tasks of a group have not ended.
//
// Invariant: the counts only grow, and a task is counted as added before it can end. So a thread that reads the ends
// first, and then finds no more additions than that, has seen a moment with no task. Whoever ends tasks reads the
// additions beforehand, since the tally may be gone afterwards. That can only make it wake a sleeper too early.
#pragma once

#include <cstdint>
#include <spdag/detail/atomic.hpp>

namespace spdag {
inline namespace v1 {
namespace detail {

class task_tally {
 public:
  /// Only one thread may use this, and so it needs no read-modify-write. Publishing the task orders it for others.
  void add_as_owner() noexcept {
    added_by_owner_.store(added_by_owner_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  }

  void add() noexcept { added_by_others_.fetch_add(1); }

  /// True if the caller has to wake the sleepers.
  bool end(std::uint64_t count) noexcept {
    const std::uint64_t known = added(), before = ended_.fetch_add(2 * count);
    return (before & has_sleeper) != 0 && before / 2 + count >= known;
  }

  std::uint64_t unfinished() const noexcept {
    const std::uint64_t ended = ended_.load() / 2;
    return added() - ended;
  }

  /// Whether there are tasks to wait for. If so, the end of the last will wake the sleepers.
  bool prepare_to_sleep() noexcept {
    ended_.fetch_or(has_sleeper);
    return unfinished() != 0;
  }

 private:
  static constexpr std::uint64_t has_sleeper = 1;

  std::uint64_t added() const noexcept { return added_by_owner_.load() + added_by_others_.load(); }

  atomic<std::uint64_t> added_by_owner_{0}, added_by_others_{0};
  atomic<std::uint64_t> ended_{0};  // Twice the count, plus has_sleeper once anybody has slept.
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
