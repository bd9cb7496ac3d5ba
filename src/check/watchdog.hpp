// Notices a program that cannot be run serially, because one of its tasks waits for another by spinning or blocking.
#pragma once

#include "check/thread_state.hpp"

namespace spdag {
inline namespace v1 {
namespace detail::checker {

class watchdog {
 public:
  /// Starts its thread, which the checker does not watch.
  static void start() noexcept;

  /// These need the turn. A task has begun or ended.
  static void note_progress() noexcept { progress.count(); }
  static void note_atomic(const thread_state& self, bool has_changed) noexcept {
    if (self.active != nullptr) (has_changed ? progress : polls).count();
  }

 private:
  static void* watch(void* patience) noexcept;

  static inline shared_word<std::uint64_t> progress, polls;
};

}  // namespace detail::checker
}  // namespace v1
}  // namespace spdag
