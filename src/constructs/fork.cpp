// A fork that has left the fast path.
#include <spdag/detail/fork.hpp>

#include "scheduler/core.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

/// Waits for a stolen branch, and returns what it threw. `passing` counts the exceptions now leaving the fork's frame.
std::exception_ptr await_thief(worker& self, branch_task& stolen, unsigned passing) noexcept {
  branch_outcome& outcome = branch_outcome::of(stolen);
  if (self.exceptions_in_flight() == passing) region::lift(outcome.shielded);
  outcome.ended.wait(self);
  std::exception_ptr error = std::move(outcome.error.get());
  outcome.error.destroy();
  return error;
}

void run_both(worker& self, action first, branch_task& pushed, action drop_result) {
  scope_guard unwinding([&] {
    if (abandon(pushed)) drop_result();
  });
  if (self.is_raised()) attend();
  const auto rest = [&] {
    first();
    unwinding.dismiss();
    if (self.try_pop(pushed) || join_slowly(pushed)) pushed.type->run(pushed, true);
  };
  self.is_stack_low() ? self.hop(rest) : rest();
}

}  // namespace

void fork_slowly(action first, branch_task& pushed, action drop_result) {
  if (worker* self = worker::current()) return run_both(*self, first, pushed, drop_result);
  // The push went to the deque that all outside threads share and none reads.
  core::current().run_job([&] {
    worker::here().push(pushed);
    run_both(worker::here(), first, pushed, drop_result);
  });
}

bool join_slowly(branch_task& pushed) {
  worker& self = worker::here();
  self.yield_to_woken();
  if (self.reclaim(pushed)) {
    if (self.is_raised()) {
      self.serve();
      self.throw_if_cancelled();
    }
    return true;
  }
  if (const std::exception_ptr error = await_thief(self, pushed, 0)) std::rethrow_exception(error);
  return false;
}

bool abandon(branch_task& pushed) noexcept {
  worker& self = worker::here();
  return !self.reclaim(pushed) && await_thief(self, pushed, 1) == nullptr;
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
