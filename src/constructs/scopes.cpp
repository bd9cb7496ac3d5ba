// cancellable and isolate: the two ways of changing the context of the tasks under a call.
#include <spdag/cancellation.hpp>
#include <spdag/isolate.hpp>

#include "scheduler/front_end.hpp"

namespace spdag {
inline namespace v1 {

void detail::run_isolated(action body) { run_job(current_scheduler(), body, true); }

void detail::run_on_thread_stack(action body) {
  run_isolated([body] { call_on_thread_stack(body); });
}

bool detail::run_cancellable(const cancellation& source, action body) {
  bool has_completed = false;
  start_construct([&] {
    run_cancel_scope(source.flag_, [&](const cancel_scope& scope) {
      try {
        body();
      } catch (const cancelled&) {
        if (!scope.had_effect()) throw;
      }
      has_completed = !scope.had_effect();
    });
  });
  return has_completed;
}

void cancellation::request() noexcept {
  detail::sanitizer::release(&flag_);
  detail::program_observer::tell(detail::happening::release, &flag_);
  detail::cancel_scope::announce_change(&flag_, flag_.set());
}

bool cancellation_requested() noexcept {
  return detail::running_scheduler() != nullptr && detail::is_cancelled(detail::cancel_scope::poll);
}

}  // namespace v1
}  // namespace spdag
