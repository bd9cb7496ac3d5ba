// Vertices with bodies: the dag model, run on the scheduler.
//
// Invariant: each vertex that has yet to run is a loose task of one hidden finish, which therefore ends only when all
// bodies have returned. The dag holds that finish open until its terminal vertex is ready, which covers vertices that
// have been moved away. After a failure vertices still signal, so the dag unwinds in order.
#include <spdag/dag.hpp>

#include "scheduler/with_env.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

struct dag_state {
  dag_state(core& its_scheduler, finish_scope& its_scope, dag::incounter_policy policy) noexcept
      : scheduler(its_scheduler), scope(its_scope), rules(policy, its_scheduler.settings.workers) {}

  core& scheduler;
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
  vertex_task* then = nullptr;
  std::atomic<std::size_t> pins{1};  ///< One is released when `then` has run.
  join_vertex* pinned_outer = nullptr;
  std::unique_ptr<gate> paths;  ///< For a chain under a recording.
};

namespace {

/// Under a recording: where the caller is, as it uses a vertex. One from outside the recording goes on from the bodies
/// that gave their vertices away.
position use_vertex(const place& vertex) noexcept {
  const join_vertex& ahead = join_vertex::of(vertex);
  meeting& whole_dag = *ahead.dag.scope.recorded;
  strand* user = whole_dag.caller();
  if (user == nullptr) return (ahead.paths ? *ahead.paths : whole_dag).longest(whole_dag.origin);
  const off_the_clock paused(user);
  if (user->body_of == &ahead) user->has_successor = true;
  return user->at;
}

SPDAG_COLD void record_start(vertex_task& body) noexcept {
  meeting& whole_dag = *join_vertex::of(body.where).dag.scope.recorded;
  body.origin = new (std::nothrow) position(use_vertex(body.where));
  if (body.origin == nullptr) whole_dag.whole.ran_out_of_memory = true;
}

SPDAG_COLD void record_signal(const place& vertex) noexcept {
  const position at = use_vertex(vertex);
  const join_vertex& ahead = join_vertex::of(vertex);
  (ahead.paths ? *ahead.paths : *ahead.dag.scope.recorded).note(at);
}

SPDAG_COLD void record_body(meeting& whole_dag, vertex_task& body, dag::vertex& own, const place& unused) {
  const std::unique_ptr<position> origin(body.after == nullptr ? body.origin : nullptr);
  const place vertex = body.where;
  strand timed(whole_dag, body.after != nullptr ? body.after->paths->pass(whole_dag.whole, whole_dag.origin)
                                                : whole_dag.branch(origin ? *origin : whole_dag.origin));
  join_vertex& ahead = join_vertex::of(vertex);
  timed.body_of = &ahead;
  if (ahead.paths) ahead.paths->note(timed.at, false);
  if (!worker::here().finish->errors.happened()) body.operations().invoke(body, own);
  if (unused.finish != nullptr || !timed.has_successor) record_signal(vertex);
}

SPDAG_INLINE void make_ready(dag_state& dag, vertex_task& ready) noexcept {
  if (SPDAG_LIKELY(this_worker().finish == &dag.scope)) {
    worker& self = worker::here();
    // A thief may have made this task in the memory of one that it seized here, and the deque compares addresses.
    if (SPDAG_UNLIKELY(self.is_raised())) self.reconcile();
    self.push_and_serve(ready);
  } else {
    dag.scope.post(ready);
  }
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
  join.pins.fetch_add(1, std::memory_order_relaxed);  // Needs no pair: the caller's vertex keeps `then` from running.
}

// The terminal never loses its first pin.
void unpin(join_vertex* join) noexcept {
  while (join != nullptr) {
    sanitizer::release(&join->pins);
    if (join->pins != 1 && --join->pins != 0) return;
    sanitizer::acquire(&join->pins);
    const place unused = join->then->where;
    body_deleter()(join->then);
    join_vertex* outer = join->pinned_outer;
    block_for<join_vertex>::destroy(*join);
    if (unused.finish != nullptr) signal_vertex(unused);
    join = outer;
  }
}

class whole_dag {
 public:
  whole_dag(worker& self, finish_scope& scope, dag::incounter_policy policy)
      : state_(self.scheduler(), scope, policy), terminal_(state_, self.env) {}

  /// From a task of the scope.
  void start(worker& self, body_ptr root) noexcept {
    state_.keeps_open = state_.scope.hold(self);
    root->where = place::source(terminal_);
    if (state_.scope.recorded != nullptr) record_start(*root);
    self.push_and_serve(*root.release());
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
    worker& self = worker::here();
    value.emplace();
    dag_.emplace(self, *self.finish, policy_).start(self, std::move(root_));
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

// Runs `first` and the vertices that follow it on the deque. Neighbours mostly share their finish vertex, so one pin
// serves many, and a fan-in has no counter that every body touches.
void run_vertices(task& first, bool /*execute*/) {
  worker& self = worker::here();
  finish_scope& scope = *self.finish;
  join_vertex* pinned = nullptr;
  for (task* next = &first; next != nullptr; next = self.next_loose(scope)) {
    auto& body = static_cast<vertex_task&>(*next);
    if (join_vertex& ahead = join_vertex::of(body.where); &ahead != pinned) {
      pin(ahead);
      unpin(std::exchange(pinned, &ahead));
    }
    dag::vertex own;
    own.where_ = body.where;
    try {
      if (SPDAG_UNLIKELY(scope.recorded != nullptr)) {
        record_body(*scope.recorded, body, own, own.where_);
      } else if (SPDAG_LIKELY(!scope.errors.happened())) {
        body.operations().invoke(body, own);
      }
    } catch (...) {
      scope.errors.set(std::current_exception());
    }
    if (join_vertex* after = body.after) {
      body.where = own.take();
      if (after->pins != 1) pin(*(after->pinned_outer = pinned));
      unpin(after);
    } else {
      body_deleter()(&body);
      if (own.is_live()) signal_vertex(own.take());
    }
  }
  unpin(pinned);
}

void run_dag(body_ptr root, dag::incounter_policy policy) {
  start_construct([&] {
    worker& self = worker::here();
    std::optional<junction> paths;
    finish_scope scope(async_rule::is_refused);
    if (self.recorded() != nullptr) scope.recorded = &paths.emplace(*self.recorded());
    whole_dag dag(self, scope, policy);
    scope.run(self, [&] { dag.start(self, std::move(root)); });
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
  if (SPDAG_UNLIKELY(dag.scope.recorded != nullptr)) {
    const detail::off_the_clock paused(dag.scope.recorded->caller());
    for (detail::vertex_task* body : {&right, &left}) detail::record_start(*body);
    for (detail::vertex_task* body : {&right, &left}) detail::make_ready(dag, *body);
    return;
  }
  detail::make_ready(dag, right);
  detail::make_ready(dag, left);
}

void vertex::chain_bodies(detail::body_ptr first, detail::body_ptr then) {
  require_live();
  detail::dag_state& dag = join_vertex::of(where_).dag;
  const detail::off_the_clock paused(dag.scope.recorded != nullptr ? dag.scope.recorded->caller() : nullptr);
  auto paths = dag.scope.recorded != nullptr ? std::make_unique<detail::gate>() : nullptr;
  join_vertex* join = with_env(dag.scheduler, [&](detail::thread_env& env) {
    return &detail::block_for<join_vertex>::make(detail::this_worker(), dag, env);
  });
  first->where = take();
  if (paths) detail::record_start(*first);
  join->paths = std::move(paths);
  then->where = first->where.chain(*join);
  then->after = join;
  join->then = then.release();
  detail::make_ready(dag, *first.release());
}

void vertex::signal() {
  require_live();
  const detail::meeting* recorded = join_vertex::of(where_).dag.scope.recorded;
  const detail::off_the_clock paused(SPDAG_UNLIKELY(recorded != nullptr) ? recorded->caller() : nullptr);
  if (SPDAG_UNLIKELY(recorded != nullptr)) detail::record_signal(where_);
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
