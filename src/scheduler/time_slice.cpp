// Turns between jobs. A thread that has runnable fibers of different jobs, or a submitted job waiting for it, changes
// between them at the first fork after each slice of time. Otherwise a short job could lie under a long one for good.
#include <algorithm>

#include "scheduler/core.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

constexpr std::chrono::milliseconds slice_length{4};
// Each job that a thread has begun holds a stack and competes for its cache.
constexpr std::ptrdiff_t max_set_aside = 3;

}  // namespace

void worker::slice_alarm::ring() noexcept {
  owner.slice_ = slice::over;
  owner.control_.raise();
}

void worker::request_slice() noexcept {
  if (slice none = slice::none; slice_ == none && slice_.compare_exchange_strong(none, slice::wanted)) control_.raise();
}

// A task of some job that has no runnable fiber on this thread.
taken_task worker::take_newcomer() noexcept {
  if (const taken_task submitted = core_->inbox.take()) return submitted;
  const fiber_list& aside = level_->yielded;
  const std::lock_guard guard(lock_);
  return public_.take(public_.find(public_list::end::newest, [&](const task& entry) {
    const job* family = entry.home->context.its_job->root;
    return family != context_.its_job->root &&
           std::none_of(aside.begin(), aside.end(), [&](const fiber& each) { return each.family == family; });
  }));
}

void worker::take_turns() noexcept {
  if (slice_ == slice::wanted) {
    slice_ = slice::running;
    try {
      slice_alarm_.set(time_point::clock::now() + slice_length);
    } catch (const std::exception&) {
      slice_ = slice::none;  // With no clock, jobs just run in turn to their ends.
    }
    return;
  }
  slice_ = slice::none;
  fiber_list& aside = level_->yielded;
  const auto rival = std::find_if(aside.begin(), aside.end(),
                                  [&](const fiber& each) { return each.family != context_.its_job->root; });
  const bool has_room = std::distance(aside.begin(), aside.end()) < max_set_aside;
  const bool admits = has_room && core_->is_on_duty(*this) && try_reserve_stack();
  const taken_task newcomer = admits ? take_newcomer() : taken_task{};
  if (!newcomer && rival == aside.end()) return;
  promote_all();
  request_slice();
  aside.push_back(*running_);
  if (newcomer) return start_helper(newcomer, fiber::first_async_cap);
  fiber& next = *rival;
  aside.erase(rival);
  resume(next);
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
