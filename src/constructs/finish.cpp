// A finish or an async that has left the fast path.
#include <spdag/finish.hpp>

#include "scheduler/front_end.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

finish_scope& finish_for_async() {
  finish_scope* scope = current_finish();
  while (scope != nullptr && scope->rule == async_rule::passes_through) scope = scope->enclosing;
  if (scope != nullptr && scope->rule == async_rule::joins) return *scope;
  throw usage_error(
      "spdag: async needs an enclosing finish, with no run, submit, isolate or cancellable between the two");
}

/// Lets the producer's unstarted asyncs run. They may be waiting for the producer, so they get a fiber of their own.
/// If that has to wait, the producer goes on with twice the cap, which keeps the number of such fibers logarithmic.
void yield_to_asyncs(finish_scope& scope) noexcept {
  // A fiber that produces asyncs in its turn has twice the budget, so such fibers cannot nest deeply.
  front_end_locals consumer;
  consumer.asyncs = {2 * locals().asyncs.least};
  const bool has_drained = scope.run_pending(consumer);
  async_budget& budget = locals().asyncs;
  budget.used = 0;
  budget.cap = has_drained ? std::max(budget.cap / 2, budget.least) : 2 * budget.cap;
}

/// Stands on the deque for an async that is being observed.
struct observed_async : loose_task {
  static void run(task& erased, bool execute) {
    auto& self = static_cast<observed_async&>(erased);
    const scope_guard cleanup([&] { block_for<observed_async>::destroy(self); });
    self.finish.run_task({self.start.get()}, [&] { self.inner.type->run(self.inner, execute); });
  }
  static constexpr task_type its_type{task_kind::loose, run};

  observed_async(dag_point& its_finish, function_ref<loose_task&()> make)
      : loose_task(its_type), finish(its_finish), inner(make()), start(finish.fork(after_fork::goes_on)) {}

  dag_point& finish;
  loose_task& inner;
  point_ptr start;
};

}  // namespace

void run_finish(action body) {
  attend_and_call([body] {
    finish_scope scope(async_rule::joins);
    scope.run([&] { scope.observed != nullptr ? scope.observed->run_task({}, body) : body(); });
  });
}

// Every task that needs new memory comes here, so counting them bounds the memory and costs the fast path nothing.
void async_slowly(function_ref<loose_task&()> make, std::size_t size) {
  finish_scope& scope = finish_for_async();
  const unobserved paused(observed());
  async_budget& budget = locals().asyncs;
  budget.used += size;
  if (budget.used > budget.cap) yield_to_asyncs(scope);
  throw_if_cancelled();
  loose_task& made = scope.observed == nullptr ? make() : make_block<observed_async>(*scope.observed, make);
  if (&scope == current_finish()) {
    push(made);
  } else {
    promote_all();
    scope.post(made);
  }
  if (is_raised()) attend_after_push();
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
