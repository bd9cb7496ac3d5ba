// Vertices with bodies: the dag model, run on the scheduler.
//
// Invariant: each vertex that has yet to run is a loose task of one hidden finish, which therefore ends only when all
// bodies have returned. The dag holds that finish open until its terminal vertex is ready, which covers vertices that
// have been moved away. After a failure vertices still signal, so the dag unwinds in order.
#include <spdag/dag.hpp>

#include "scheduler/front_end.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

struct dag_state {
  dag_state(finish_scope& its_scope, dag::incounter_policy policy) noexcept
      : scheduler(*running_scheduler()), scope(its_scope), rules(policy, traits_of(scheduler).settings.workers) {}

  scheduler_state& scheduler;
  finish_scope& scope;
  const incounter_rules rules;
  place keeps_open{};
};

}  // namespace

/// A finish vertex: the `then` of a chain, or the dag's terminal.
///
/// A body may go on running after its vertex has signalled, and `then` may own memory that it uses. So `then` is
/// destroyed, and signals implicitly, only when nothing pins it: no fiber that is running a body ahead of it, and no
/// inner `then` that is waiting to be destroyed.
struct join_vertex : incounter<thread_env> {
  join_vertex(dag_state& its_dag, thread_env& env) : incounter(its_dag.rules, env), dag(its_dag) {}

  static join_vertex& of(const place& vertex) noexcept { return static_cast<join_vertex&>(*vertex.finish); }

  dag_state& dag;
  vertex_task* then = nullptr;       ///< Null for the terminal, which outlives every body and so needs no pins.
  join_vertex* outer = nullptr;      ///< The finish vertex of `then`.
  std::atomic<std::size_t> pins{1};  ///< One is released when `then` has run.
  bool pins_outer = false;
  point_ptr observed;  ///< For a chain in a dag that is being observed.
};

namespace {

/// In a dag that is being observed: the point that a vertex's path leads to.
dag_point& point_ahead_of(const place& vertex) noexcept {
  const join_vertex& ahead = join_vertex::of(vertex);
  return ahead.observed ? *ahead.observed : *ahead.dag.scope.observed;
}

SPDAG_COLD void observe_fork(vertex_task& body) noexcept {
  body.origin = point_ahead_of(body.where).fork(after_fork::hands_over).release();
}

SPDAG_COLD void observe_body(finish_scope& scope, vertex_task& body, dag::vertex& own, const place& unused) {
  const point_ptr origin(body.after == nullptr ? body.origin : nullptr);
  dag_point* from = body.after == nullptr ? origin.get() : body.after->observed.get();
  scope.observed->run_task({from, join_vertex::of(body.where).observed.get()}, [&] {
    if (!scope.errors.happened()) body.operations().invoke(body, own);
    if (unused.finish != nullptr) point_ahead_of(unused).signal(nullptr);
  });
}

/// The task that is using a vertex, if the dag is being observed.
SPDAG_INLINE observed_task* observed_user(const dag_state& dag) noexcept {
  return SPDAG_UNLIKELY(dag.scope.observed != nullptr) ? observed_thread::current().task() : nullptr;
}

SPDAG_INLINE void make_ready(dag_state& dag, vertex_task& ready) noexcept {
  SPDAG_LIKELY(current_finish() == &dag.scope) ? push(ready) : dag.scope.post(ready);
}

void signal_vertex(const place& vertex) noexcept {
  join_vertex& join = join_vertex::of(vertex);
  if (!signal_place(vertex)) return;
  if (join.then != nullptr) {
    make_ready(join.dag, *join.then);
  } else {
    join.dag.scope.release(join.dag.keeps_open);
  }
}

void pin(join_vertex& join) noexcept {
  // Needs no pair: the caller's vertex keeps `then` from running.
  if (join.then != nullptr) join.pins.fetch_add(1, std::memory_order_relaxed);
}

void unpin(join_vertex* join) noexcept {
  while (join != nullptr && join->then != nullptr) {
    sanitizer::release(&join->pins);
    if (join->pins != 1 && --join->pins != 0) return;
    sanitizer::acquire(&join->pins);
    const place unused = join->then->where;
    body_deleter()(join->then);
    join_vertex* outer = join->pins_outer ? join->outer : nullptr;
    block_for<join_vertex>::destroy(*join);
    if (unused.finish != nullptr) signal_vertex(unused);
    join = outer;
  }
}

/// The pins of a fiber that is running bodies. It keeps those of outer finish vertices while it works on inner ones, so
/// a fan-in has no counter that every body touches, even if its leaves are chains.
///
/// Invariant: each entry is outside the next. So none could be destroyed yet anyway, and keeping it delays nothing.
class pin_stack {
 public:
  pin_stack() noexcept = default;
  pin_stack(const pin_stack&) = delete;
  pin_stack& operator=(const pin_stack&) = delete;
  ~pin_stack() {
    while (size_ > 0) pop();
  }

  /// Makes `ahead`, the finish vertex of a live vertex of the caller's, the innermost.
  void move_to(join_vertex& ahead) noexcept {
    for (; size_ > 0; pop()) {
      const join_vertex* top = held_[size_ - 1];
      if (top == &ahead) return;
      const bool goes_in = ahead.outer == top;
      const bool goes_out = top->outer == &ahead && (size_ == 1 || held_[size_ - 2] != &ahead);
      if (goes_out || (goes_in && size_ == held_.size())) pop();
      if (goes_in || goes_out) break;
    }
    pin(*(held_[size_++] = &ahead));
  }

 private:
  void pop() noexcept { unpin(held_[--size_]); }

  std::array<join_vertex*, 8> held_;
  std::size_t size_ = 0;
};

class whole_dag {
 public:
  whole_dag(finish_scope& scope, dag::incounter_policy policy)
      : state_(scope, policy),
        terminal_(with_env(state_.scheduler, [&](thread_env& env) { return join_vertex(state_, env); })) {}

  /// From a task of the scope.
  void start(body_ptr root) noexcept {
    state_.keeps_open = state_.scope.hold();
    root->where = place::source(terminal_);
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

// Runs `first` and the vertices that follow it on the deque. Neighbours mostly share their finish vertices, so one pin
// serves many.
void run_vertices(task& first, bool /*execute*/) {
  finish_scope& scope = *current_finish();
  pin_stack pinned;
  const auto next_body = [&scope] {
    task* next = scope.next_task();
    return SPDAG_LIKELY(next != nullptr) ? next : scope.next_public_task();
  };
  for (task* next = &first; next != nullptr; next = next_body()) {
    auto& body = static_cast<vertex_task&>(*next);
    pinned.move_to(join_vertex::of(body.where));
    dag::vertex own;
    own.where_ = body.where;
    try {
      if (SPDAG_UNLIKELY(scope.observed != nullptr)) {
        observe_body(scope, body, own, own.where_);
      } else if (SPDAG_LIKELY(!scope.errors.happened())) {
        body.operations().invoke(body, own);
      }
    } catch (...) {
      scope.errors.set(std::current_exception());
    }
    if (join_vertex* after = body.after) {
      body.where = own.take();
      after->pins_outer = after->pins != 1;
      if (after->pins_outer) pin(*after->outer);
      unpin(after);
    } else {
      body_deleter()(&body);
      if (own.is_live()) signal_vertex(own.take());
    }
  }
}

void run_dag(body_ptr root, dag::incounter_policy policy) {
  start_construct([&] {
    finish_scope scope(async_rule::is_refused, finish_scope::ends::when_released);
    whole_dag dag(scope, policy);
    scope.run([&] { dag.start(std::move(root)); });
  });
}

future<void> submit_dag(body_ptr root, dag::incounter_policy policy) {
  future<void> result = future_access::make<void>(new submitted_dag(std::move(root), policy));
  future_access::state(result).submit_to(nullptr);
  return result;
}

}  // namespace detail
namespace dag {

using detail::join_vertex;

void vertex::throw_used() { throw usage_error("spdag: this vertex has already been used up or moved from"); }

void vertex::spawn_bodies(detail::vertex_task& left, detail::vertex_task& right) noexcept {
  left.where = take();
  detail::dag_state& dag = join_vertex::of(left.where).dag;
  right.where = with_env(dag.scheduler, [&](detail::thread_env& env) { return left.where.spawn(env); });
  if (SPDAG_UNLIKELY(dag.scope.observed != nullptr)) {
    const detail::unobserved paused(observed_user(dag));
    for (detail::vertex_task* body : {&right, &left}) detail::observe_fork(*body);
    for (detail::vertex_task* body : {&right, &left}) detail::make_ready(dag, *body);
    return;
  }
  detail::make_ready(dag, right);
  detail::make_ready(dag, left);
}

void vertex::chain_bodies(detail::body_ptr first, detail::body_ptr then) {
  require_live();
  detail::dag_state& dag = join_vertex::of(where_).dag;
  const detail::unobserved paused(observed_user(dag));
  join_vertex* join =
      with_env(dag.scheduler, [&](detail::thread_env& env) { return &detail::make_block<join_vertex>(dag, env); });
  first->where = take();
  if (dag.scope.observed != nullptr) {
    detail::observe_fork(*first);
    join->observed = detail::point_ahead_of(first->where).fork(detail::after_fork::unchanged);
  }
  then->where = first->where.chain(*join);
  then->after = join;
  join->outer = &join_vertex::of(then->where);
  join->then = then.release();
  detail::make_ready(dag, *first.release());
}

void vertex::signal() {
  require_live();
  const detail::dag_state& dag = join_vertex::of(where_).dag;
  const detail::unobserved paused(observed_user(dag));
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
