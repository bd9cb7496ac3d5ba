// Switches a thread between fibers, and runs the tasks that its policy picks.
//
// A fiber that has to wait looks for the next thing to do on its own stack. It resumes another fiber directly, but
// starts a task on a new one, a *helper*, so that it is not buried under unrelated work.
//
// Invariant: the private deque holds only the running fiber's entries, so a fiber promotes them all before it leaves.
// Fibers never change threads, which is why a wake may come before the wait that it ends.
#pragma once

#include "scheduler/front_end.hpp"
#include "scheduler/policy.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

/// The fibers of one confinement that wait, by what they wait for.
class wait_counts {
 public:
  void begin(wait_kind why) noexcept {
    ++count_of(why);
    if (why != wait_kind::lock) ++passes_;
  }

  void end(wait_kind why) noexcept {
    assert(count_of(why) > 0);
    --count_of(why);
    passes_ = std::min(passes_, count_of(wait_kind::join) + count_of(wait_kind::signal));
  }

  /// Whether some fiber may be woken by something other than the end of its own tasks.
  bool any_may_wake() noexcept { return count_of(wait_kind::signal) + count_of(wait_kind::lock) > 0; }

  /// A fiber that waits for anything but a lock may be waiting for what it has just forked or submitted. So each such
  /// wait gives the thread a *pass*, with which it may start one such task although the wait_backlog is full.
  bool has_pass() const noexcept { return passes_ > 0; }
  void use_pass() noexcept { passes_ -= has_pass() ? 1U : 0U; }

 private:
  unsigned& count_of(wait_kind why) noexcept { return counts_[static_cast<std::size_t>(why)]; }

  std::array<unsigned, 3> counts_{};
  unsigned passes_ = 0;
};

/// While one exists, its thread starts only tasks within `bound`, and resumes only the fiber that made it and those
/// started since. That one rule keeps a caller to its own job, and a thread inside an isolate. Each has its own turns.
struct confinement {
  confinement(worker& its_worker, const job* bound) noexcept;
  /// Waits for the helpers.
  ~confinement();

  worker& self;
  fiber& maker;  ///< It outlives the helpers, and is suspended while any runs, so their backtraces lead to it.
  confinement* const outer;
  policy turns;
  std::size_t helpers = 0;  ///< Fibers that were started in it and have not ended.
  wait_counts waiting;
  bool is_closing = false;  ///< Whether the maker is waiting for the helpers.
};

class dispatcher {
 public:
  explicit dispatcher(worker& self) noexcept : self_(self) {}

  fiber& running() const noexcept { return *running_; }
  confinement& confined() const noexcept { return *confinement_; }

  /// Makes the running code the thread's first fiber.
  void adopt(fiber& first) noexcept {
    assert(confinement_ == nullptr);
    running_ = &first;
  }

  /// Lets the policy set the running fiber aside.
  void yield() noexcept;
  /// See front_end.hpp.
  void give_way() noexcept;

  /// Returns after running().wake(). Until then the thread does other work. A debugger shows `object`.
  void suspend(wait_kind why, const void* object = nullptr) noexcept;

  /// Runs `bundle` on a helper, for which a stack has been reserved. Returns when that ends, or false once it waits.
  bool lend(const taken_task& bundle, const front_end_locals& initial) noexcept;

  /// Calls `body` on a fresh stack, as part of the same fiber. `mode` is the current one, which is slow to read.
  void call_on_new_stack(action body, float_mode mode = float_mode::current());
  void call_on(stack& other, action body, float_mode mode = float_mode::current());

 private:
  friend struct confinement;
  class fiber_locals;

  /// A fiber inside lend(). It is on no list until its helper ends or waits.
  struct loan {
    fiber& lender;
    bool has_waited = false;
  };

  void return_loan(bool is_waiting) noexcept;
  void switch_to(const choice& next, const front_end_locals& initial = {}, loan* lent = nullptr) noexcept;
  execution_context& help(stack& own, choice next) noexcept;
  void run(const taken_task& taken) noexcept;
  void run_branch(const taken_task& taken) noexcept;
  void run_bundle(const taken_task& taken) noexcept;

  worker& self_;
  fiber* running_ = nullptr;
  confinement* confinement_ = nullptr;
  loan* loan_ = nullptr;  // The one that the running fiber is using.
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
