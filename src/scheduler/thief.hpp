// One worker's stealing: which victims it tries, and how often it disturbs them.
//
// Invariant: it looks at an owner's deque only once its back-off from that owner has passed. Even a look costs the
// owner a cache miss, so a thief whose last request there gained it little waits longer and longer. That lets a run of
// short loops go on undisturbed.
#pragma once

#include <array>
#include <memory>

#include "platform/cpus.hpp"
#include "platform/futex.hpp"
#include "scheduler/job.hpp"
#include "scheduler/victims.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

class thief {
 public:
  using selector = function_ref<selection(const task_scope&)>;

  /// These two bracket a search. The time between searches is what the last request gained.
  void begin(time_point now) noexcept {
    unpaid_ -= now - search_ended_;
    has_looked_ = false;
    target_ = nullptr;
  }
  void end() noexcept { search_ended_ = time_point::clock::now(); }

  /// Tries one victim: the one that it has in its sights, or else a random one.
  taken_task steal(worker& self, selector select, time_point now) noexcept;

  /// Looks at one random victim, without a lock. If that may have work, it is the next to be tried.
  bool peek(worker& self, time_point now) noexcept;

  /// The same for the first of all the workers that `has_work`.
  bool aim(worker& self, function_ref<bool(worker&)> has_work) noexcept;

  void note_cpu() noexcept { cpu_ = current_cpu(); }

  void reset() noexcept {
    victims_ = {};
    picks_ = 0;
    back_offs_.reset();
    last_asked_ = nullptr;
  }

 private:
  struct back_off {
    time_point until{};
    std::chrono::nanoseconds pause{};
  };

  using back_off_table = std::array<back_off, 32>;

  back_off& back_off_from(const worker& victim) noexcept;
  bool may_disturb(const worker& victim, time_point now) noexcept;
  worker& pick(worker& self) noexcept;
  worker& pick_resident(worker& self) noexcept;
  taken_task steal_from(worker& victim, worker& self, selector select, bool may_ask) noexcept;

  victim_table victims_;
  worker* target_ = nullptr;
  std::unique_ptr<back_off_table> back_offs_;  // By a hash of the victim. Made for the first request.
  back_off* last_asked_ = nullptr;             // Until the gain from that request has been judged.
  time_point search_ended_{};
  std::chrono::nanoseconds unpaid_{};  // How much more work would repay that request.
  std::atomic<int> cpu_{-1};           // Where it last looked for work. Other thieves read this.
  std::uint16_t picks_ = 0;
  bool has_looked_ = false;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
