// A fork that has left the fast path.
#include <spdag/detail/fork.hpp>

#include "scheduler/front_end.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

void run_both(action first, branch_task& pushed, action drop_result) {
  // The first callable is skipped only together with the second, which may be waiting for it.
  if (is_raised()) {
    if (is_cancelled() && take_back(pushed)) throw_if_cancelled();
    attend_after_push();
  }
  bool is_joined = false;
  try {
    const auto both = [&] {
      first();
      is_joined = true;
      if (try_pop(pushed) || join_slowly(pushed)) pushed.type->run(pushed, true);
    };
    needs_attention() ? call_with_stack(both) : both();
  } catch (...) {
    if (is_joined) throw;
    abandon(pushed, drop_result);
  }
}

SPDAG_COLD void observe_both(action first, branch_task& pushed, action drop_result) {
  observed()->run_construct([&](dag_point& fork) {
    observed_branch second(fork, pushed);
    take_back(pushed);  // No thief takes a bare branch from an owner that is being observed.
    push(second);
    run_both([&] { fork.run_task({}, first); }, second, drop_result);
  });
}

}  // namespace

void fork_slowly(action first, branch_task& pushed, action drop_result) {
  if (running_scheduler() != nullptr)
    return (observed() != nullptr ? observe_both : run_both)(first, pushed, drop_result);
  // The push went to the deque that all outside threads share and none reads.
  run_job(current_scheduler(), [&] {
    push(pushed);
    (observed() != nullptr ? observe_both : run_both)(first, pushed, drop_result);
  });
}

void deal_slowly(action first, branch_task& second, action drop_result, unsigned ways,
                 function_ref<void(bool)> note_order) {
  if (!deal(second, ways)) {
    push(second);
    return fork_slowly(first, second, drop_result);
  }
  try {
    first();
  } catch (...) {
    abandon(second, drop_result);
  }
  note_order(has_ended(second));
  if (const std::exception_ptr error = await_dealt(second)) std::rethrow_exception(error);
}

bool join_slowly(branch_task& pushed) {
  yield();
  if (take_back(pushed)) {
    if (is_raised()) {
      serve();
      throw_if_cancelled();
    }
    return true;
  }
  if (const std::exception_ptr error = await_thief(pushed)) std::rethrow_exception(error);
  return false;
}

void abandon(branch_task& pushed, action drop_result) {
  if (!take_back(pushed)) {
    const std::exception_ptr other = await_thief(pushed);
    if (!other) drop_result();
    if (other && is_cancellation(std::current_exception())) std::rethrow_exception(other);
  }
  throw;
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
