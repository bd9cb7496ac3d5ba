// cancellable and isolate: the two ways of changing the context of the tasks under a call.
#include <spdag/cancellation.hpp>
#include <spdag/isolate.hpp>

#include "scheduler/core.hpp"

namespace spdag {
inline namespace v1 {

void detail::run_isolated(action body) { core::current().run_job(body, true); }

bool detail::run_cancellable(const cancellation& source, action body) {
  return start_construct([&] {
    worker& self = worker::here();
    self.promote_all();
    const region scope(self.context().scopes, source.requested_, false);
    const worker::context_scope inside(self, {self.context().its_job, &scope});
    try {
      body();
    } catch (const cancelled&) {
      if (!scope.had_effect) throw;
    }
    return !scope.had_effect;
  });
}

void cancellation::request() noexcept {
  detail::sanitizer::release(&requested_);
  requested_ = true;
  detail::region::announce_change();
}

bool cancellation_requested() noexcept {
  const detail::worker* self = detail::worker::current();
  return self != nullptr && detail::region::poll(self->context().scopes);
}

}  // namespace v1
}  // namespace spdag
