// Vertices with bodies: the dag model, run on the scheduler.
//
// Invariant: each vertex that has yet to run is a loose task of one hidden finish, which therefore ends only when all
// bodies have returned. The dag holds that finish open until its terminal vertex is ready, which covers vertices that
// have been moved away. After a failure vertices still signal, so the dag unwinds in order.
#include "constructs/join_vertex.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

SPDAG_COLD void observe_fork(vertex_task& body) noexcept {
  body.origin = point_ahead_of(place_of(body)).fork(after_fork::hands_over).release();
}

/// The task that is using a vertex, if the dag is being observed.
SPDAG_INLINE observed_task* observed_user(const dag_state& dag) noexcept {
  return SPDAG_UNLIKELY(dag.scope.observed != nullptr) ? observed_thread::current().task() : nullptr;
}

/// Whether the calling thread is running one of the dag's tasks, and may push more with no further ado.
SPDAG_INLINE bool is_plainly_in(const dag_state& dag) noexcept {
  return current_finish() == &dag.scope && dag.scope.observed == nullptr;
}

/// Gives the children of `parent` their places, and uses it up.
SPDAG_INLINE void place_children(place& parent, vertex_task& left, vertex_task& right, thread_env& env) noexcept {
  join_vertex& join = join_vertex::of(parent);
  parent.finish = nullptr;
  new_place(left).finish = new_place(right).finish = &join;
  join.increment_closed(parent.handles, place_of(left).handles, place_of(right).handles, env);
}

/// The same for the bodies of a chain. If it throws, nothing has changed.
SPDAG_INLINE join_vertex& place_chain(place& parent, vertex_task& first, vertex_task& then, thread_env& env) {
  join_vertex& outer = join_vertex::of(parent);
  join_vertex& join = make_block<join_vertex>(outer.dag, env, &then, &outer);
  new_place(then, &join) = parent;
  new_place(first) = place::source(join);
  parent.finish = nullptr;
  return join;
}

SPDAG_COLD void spawn_slowly(dag_state& dag, place& parent, vertex_task& left, vertex_task& right) noexcept {
  with_env(dag.scheduler, [&](thread_env& env) { place_children(parent, left, right, env); });
  const unobserved paused(observed_user(dag));
  if (dag.scope.observed != nullptr) {
    for (vertex_task* body : {&right, &left}) observe_fork(*body);
  }
  for (vertex_task* body : {&right, &left}) make_ready(dag, *body);
}

SPDAG_COLD void chain_slowly(dag_state& dag, place& parent, vertex_task& first, vertex_task& then) {
  const unobserved paused(observed_user(dag));
  join_vertex* join = with_env(dag.scheduler, [&](thread_env& env) { return &place_chain(parent, first, then, env); });
  if (dag.scope.observed != nullptr) {
    dag_point& ahead = point_ahead_of(place_of(then));
    first.origin = ahead.fork(after_fork::hands_over).release();
    join->observed = ahead.fork(after_fork::unchanged);
  }
  make_ready(dag, first);
}

class whole_dag {
 public:
  whole_dag(finish_scope& scope, dag::incounter_policy policy)
      : state_(scope, policy),
        terminal_(with_env(state_.scheduler, [&](thread_env& env) { return join_vertex(state_, env); })) {}

  /// From a task of the scope.
  void start(body_ptr root) noexcept {
    state_.keeps_open = state_.scope.hold();
    new_place(*root) = place::source(terminal_);
    if (state_.scope.observed != nullptr) observe_fork(*root);
    push(*root.release());
  }

 private:
  dag_state state_;
  join_vertex terminal_;
};

/// A dag whose finish is a submitted job's own.
class submitted_dag final : public future_state<void> {
 public:
  submitted_dag(body_ptr root, dag::incounter_policy policy) noexcept : root_(std::move(root)), policy_(policy) {}

 private:
  void run_body() override {
    value.emplace();
    dag_.emplace(*current_finish(), policy_).start(std::move(root_));
  }

  void drop_body() noexcept override {
    root_.reset();
    dag_.reset();
  }

  body_ptr root_;
  dag::incounter_policy policy_;
  std::optional<whole_dag> dag_;
};

}  // namespace

void run_dag(body_ptr root, dag::incounter_policy policy) {
  start_construct([&] {
    finish_scope scope(async_rule::is_refused, finish_scope::ends::when_released);
    whole_dag dag(scope, policy);
    scope.run([&] { dag.start(std::move(root)); });
  });
}

future<void> submit_dag(body_ptr root, dag::incounter_policy policy) {
  future<void> result = future_access::make<void>(new submitted_dag(std::move(root), policy));
  future_access::state(result).submit_as_finish();
  return result;
}

}  // namespace detail
namespace dag {

using detail::join_vertex;

void vertex::throw_used() { throw usage_error("spdag: this vertex has already been used up or moved from"); }

void vertex::spawn_bodies(detail::vertex_task& left, detail::vertex_task& right) noexcept {
  detail::dag_state& dag = join_vertex::of(where_).dag;
  if (SPDAG_UNLIKELY(!detail::is_plainly_in(dag))) return detail::spawn_slowly(dag, where_, left, right);
  detail::place_children(where_, left, right, detail::own_env());
  detail::push(right);
  detail::push(left);
}

void vertex::chain_bodies(detail::vertex_task& first, detail::vertex_task& then) {
  require_live();
  detail::dag_state& dag = join_vertex::of(where_).dag;
  if (SPDAG_UNLIKELY(!detail::is_plainly_in(dag))) return detail::chain_slowly(dag, where_, first, then);
  detail::place_chain(where_, first, then, detail::own_env());
  detail::push(first);
}

void vertex::signal() {
  require_live();
  const detail::dag_state& dag = join_vertex::of(where_).dag;
  const detail::unobserved paused(detail::observed_user(dag));
  if (SPDAG_UNLIKELY(dag.scope.observed != nullptr)) detail::point_ahead_of(where_).signal(nullptr);
  detail::signal_vertex(take());
}

void vertex::fail(std::exception_ptr error) {
  require_live();
  if (!error) throw usage_error("spdag: vertex::fail needs an exception, and was given a null exception_ptr");
  join_vertex::of(where_).dag.scope.errors.set(std::move(error));
  signal();
}

void vertex::drop() noexcept {
  join_vertex::of(where_).dag.scope.errors.set_dropped_vertex();
  detail::signal_vertex(take());
}

}  // namespace dag
}  // namespace v1
}  // namespace spdag
