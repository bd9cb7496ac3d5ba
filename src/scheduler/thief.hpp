// One worker's stealing: which victims it tries, and how often it disturbs them.
//
// Invariant: it asks an owner for work only once its back-off has passed. Even a look at a deque costs the owner a
// cache miss, so a thief whose last request gained it little waits longer and longer. That lets a run of short loops go
// on undisturbed.
#pragma once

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
    back_off_.gained += now - back_off_.search_ended;
    has_looked_ = false;
  }
  void end() noexcept { back_off_.search_ended = time_point::clock::now(); }

  /// Tries about as many victims as there are.
  taken_task steal(worker& self, selector select, time_point now) noexcept;

  void note_cpu() noexcept { cpu_ = current_cpu(); }

  void reset() noexcept {
    victims_ = {};
    picks_ = 0;
    back_off_ = {};
  }

 private:
  struct back_off {
    bool allows_request(time_point now) noexcept;

    time_point search_ended{}, next_request{};
    std::chrono::nanoseconds gained{};      ///< Time spent working since the last request.
    std::chrono::nanoseconds worthwhile{};  ///< What would have repaid that request.
    std::chrono::nanoseconds pause{};
    bool has_asked = false;
  };

  worker& pick_resident(worker& self) noexcept;
  taken_task steal_from(worker& victim, worker& self, selector select, bool may_ask) noexcept;

  victim_table victims_;
  unsigned picks_ = 0;
  back_off back_off_;
  bool has_looked_ = false;
  std::atomic<int> cpu_{-1};  // Where it last looked for work. Other thieves read this.
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
