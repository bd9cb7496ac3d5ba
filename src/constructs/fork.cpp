// A fork that has left the fast path.
#include <spdag/detail/fork.hpp>

#include "scheduler/core.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

/// Waits for a stolen branch, and returns what it threw.
std::exception_ptr await_thief(worker& self, branch_task& stolen) noexcept {
  branch_outcome& outcome = branch_outcome::of(stolen);
  if (self.exceptions_in_flight() == 0) region::lift(outcome.shielded);
  outcome.ended.wait(self);
  std::exception_ptr error = std::move(outcome.error.get());
  outcome.error.destroy();
  return error;
}

void run_both(worker& self, action first, branch_task& pushed, action drop_result) {
  // The first callable is skipped only together with the second, which may be waiting for it.
  if (self.is_raised()) {
    if (self.is_cancelled() && self.reclaim(pushed)) self.throw_if_cancelled();
    self.attend();
  }
  bool is_joined = false;
  const auto rest = [&] {
    first();
    is_joined = true;
    if (self.try_pop(pushed) || join_slowly(pushed)) pushed.type->run(pushed, true);
  };
  try {
    self.is_stack_low() ? self.hop(rest) : rest();
  } catch (...) {
    if (is_joined) throw;
    abandon(pushed, drop_result);
  }
}

SPDAG_COLD void record_both(worker& self, action first, branch_task& pushed, action drop_result) {
  recorded_branch second(*self.recorded(), pushed);
  self.reclaim(pushed);  // No thief takes a bare branch from an owner that is being recorded.
  self.push(second);
  run_both(self, [&] { second.fork.run(first); }, second, drop_result);
}

}  // namespace

void fork_slowly(action first, branch_task& pushed, action drop_result) {
  if (worker* self = worker::current())
    return (self->recorded() != nullptr ? record_both : run_both)(*self, first, pushed, drop_result);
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
  if (const std::exception_ptr error = await_thief(self, pushed)) std::rethrow_exception(error);
  return false;
}

void abandon(branch_task& pushed, action drop_result) {
  if (worker& self = worker::here(); !self.reclaim(pushed)) {
    const std::exception_ptr other = await_thief(self, pushed);
    if (!other) drop_result();
    if (other && is_cancellation(std::current_exception())) std::rethrow_exception(other);
  }
  throw;
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
