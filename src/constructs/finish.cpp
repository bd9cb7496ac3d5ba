// finish, and an async that has left the fast path.
#include <spdag/finish.hpp>

#include "scheduler/worker.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

finish_scope& finish_for_async(const worker* self) {
  finish_scope* scope = self != nullptr ? self->finish : nullptr;
  while (scope != nullptr && scope->rule == async_rule::passes_through) scope = scope->enclosing;
  if (scope != nullptr && scope->takes_asyncs()) return *scope;
  throw usage_error(
      "spdag: async needs an enclosing finish, with no run, submit, isolate or cancellable between the two");
}

/// Merges the bundles of `share` that nobody has taken into one, newest task first.
loose_task* gather(worker& holder, stake& share) noexcept {
  loose_task* all = holder.reclaim_bundle(share);
  for (task* oldest = all; oldest != nullptr;) {
    while (oldest->below != nullptr) oldest = oldest->below;
    loose_task* next = holder.reclaim_bundle(share);
    if (next != nullptr) signal_place(next->ticket);  // Never the last: `all` has a ticket.
    oldest = oldest->below = next;
  }
  return all;
}

/// Lets the producer's unstarted asyncs run. They may be waiting for the producer, so they get a fiber of their own.
/// If that has to wait, the producer goes on with twice the cap, which keeps the number of such fibers logarithmic.
void yield_to_asyncs(worker& self, finish_scope& scope) noexcept {
  fiber& producer = self.running();
  producer.async_bytes = 0;
  if (!self.try_reserve_stack()) return;
  self.promote_all();
  shared_finish& shared = scope.shared.get();
  loose_task* bundle = self.finish == &scope ? gather(self, self.base()) : gather(*shared.owner, shared.own);
  if (bundle == nullptr) return;
  const std::size_t helpers = self.current_level().helpers;
  self.yield_to(*bundle, scope);
  const bool still_waits = self.current_level().helpers > helpers;
  producer.async_cap =
      still_waits ? 2 * producer.async_cap : std::max(producer.async_cap / 2, producer.least_async_cap);
}

/// Stands on the deque for an async that is being recorded.
struct recorded_async : loose_task {
  static void run(task& erased, bool execute) {
    auto& self = static_cast<recorded_async&>(erased);
    const scope_guard cleanup([&] { block_for<recorded_async>::destroy(self); });
    const strand timed(self.end, std::move(self.start));
    self.inner.type->run(self.inner, execute);
  }
  static constexpr task_type its_type{task_kind::loose, run};

  recorded_async(meeting& its_end, function_ref<loose_task&()> make)
      : loose_task(its_type), end(its_end), inner(make()), start(its_end.branch(its_end.fork_point())) {
    if (strand* producer = end.caller()) producer->begin_stretch(producer->at.label);
  }

  meeting& end;
  loose_task& inner;
  position start;
};

SPDAG_COLD void record_finish(worker& self, action body) {
  junction whole_finish(*self.recorded());
  finish_scope scope(async_rule::joins);
  scope.recorded = &whole_finish;
  scope.run(self, [&] { whole_finish.run(body); });
}

}  // namespace

void run_finish(action body) {
  if (SPDAG_LIKELY(!this_worker().needs_attention())) return finish_scope(async_rule::joins).run(worker::here(), body);
  attend_and_call([body] {
    worker& self = worker::here();
    self.recorded() != nullptr ? record_finish(self, body) : finish_scope(async_rule::joins).run(self, body);
  });
}

// Every task that needs new memory comes here, so counting them bounds the memory and costs the fast path nothing.
void async_slowly(function_ref<loose_task&()> make, std::size_t size) {
  finish_scope& scope = finish_for_async(worker::current());
  worker& self = worker::here();
  const off_the_clock paused(self.recorded());
  fiber& producer = self.running();
  producer.async_bytes += size;
  if (producer.async_bytes > producer.async_cap) yield_to_asyncs(self, scope);
  self.throw_if_cancelled();
  const auto make_task = [&]() -> loose_task& {
    return scope.recorded == nullptr ? make() : block_for<recorded_async>::make(self, *scope.recorded, make);
  };
  if (&scope == self.finish) {
    self.push(make_task());
  } else {
    self.promote_all();
    scope.post(make_task());
  }
  if (self.is_raised()) self.attend();
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
