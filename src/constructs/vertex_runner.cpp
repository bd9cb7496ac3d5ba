// Runs the bodies of a dag, and keeps each `then` alive for as long as join_vertex.hpp says.
#include "constructs/join_vertex.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

void pin(join_vertex& join) noexcept {
  // Needs no pair: the caller's vertex or pin keeps `then` from being destroyed.
  if (join.then != nullptr) join.pins.fetch_add(1, std::memory_order_relaxed);
}

void unpin(join_vertex* join, std::uint32_t count = 1) noexcept {
  for (; join != nullptr && join->then != nullptr; count = 1) {
    sanitizer::release(&join->pins);
    if (join->pins != count && join->pins.fetch_sub(count) != count) return;
    sanitizer::acquire(&join->pins);
    const place unused = place_of(*join->then);
    body_deleter()(join->then);
    join_vertex* outer = join->pins_outer ? join->outer : nullptr;
    block_for<join_vertex>::destroy(*join);
    if (unused.finish != nullptr) signal_vertex(unused);
    join = outer;
  }
}

/// The pins of a fiber that is running bodies: one on each finish vertex from `innermost_` out to `outermost_`. It
/// keeps the outer ones while it works on inner ones, so a fan-in has no counter that every body touches.
///
/// Invariant: each is the `outer` of the next. So none could be destroyed yet anyway, and keeping it delays nothing.
class pin_path {
 public:
  pin_path() noexcept = default;
  pin_path(const pin_path&) = delete;
  pin_path& operator=(const pin_path&) = delete;
  ~pin_path() {
    while (innermost_ != nullptr) unpin(pop());
  }

  /// Makes `ahead`, the finish vertex of a live vertex of the caller's, the innermost.
  SPDAG_INLINE void move_to(join_vertex& ahead) noexcept {
    if (innermost_ == &ahead) return;
    if (SPDAG_UNLIKELY(innermost_ != ahead.outer || innermost_ == nullptr)) {
      while (innermost_ != nullptr && innermost_ != &ahead && innermost_ != ahead.outer) unpin(pop());
      if (innermost_ == &ahead) return;
      if (innermost_ == nullptr) outermost_ = &ahead;
    }
    innermost_ = &ahead;
    // Nothing else ahead of a join exists until its first body runs, so that one finds the spare pin and is alone.
    SPDAG_LIKELY(ahead.has_spare_pin) ? void(ahead.has_spare_pin = false) : pin(ahead);
  }

  /// Hands the caller its pin on `join`, if that is the innermost.
  SPDAG_INLINE bool take(const join_vertex& join) noexcept { return innermost_ == &join && pop() != nullptr; }

 private:
  SPDAG_INLINE join_vertex* pop() noexcept {
    return std::exchange(innermost_, innermost_ == outermost_ ? nullptr : innermost_->outer);
  }

  join_vertex* innermost_ = nullptr;
  join_vertex* outermost_ = nullptr;
};

SPDAG_COLD bool observe_body(finish_scope& scope, vertex_task& body) {
  const point_ptr origin(body.after == nullptr ? body.origin : nullptr);
  dag_point* from = body.after == nullptr ? origin.get() : body.after->observed.get();
  const place& where = place_of(body);
  bool is_gone = false;
  scope.observed->run_task({from, join_vertex::of(where).observed.get()}, [&] {
    is_gone = !scope.errors.happened() && body.operations().invoke(body);
    if (!is_gone && where.finish != nullptr) point_ahead_of(where).signal(nullptr);
  });
  return is_gone;
}

/// True if that has destroyed the task.
SPDAG_INLINE bool call_body(finish_scope& scope, vertex_task& body) noexcept {
  try {
    if (SPDAG_UNLIKELY(scope.observed != nullptr)) return observe_body(scope, body);
    return SPDAG_LIKELY(!scope.errors.happened()) && body.operations().invoke(body);
  } catch (...) {
    scope.errors.set(std::current_exception());
    return false;
  }
}

/// After its `then` has run, by a fiber with `held` pins. True if the join is gone, and the caller is to destroy
/// `then`.
SPDAG_INLINE bool release_join(join_vertex& after, std::uint32_t held) noexcept {
  if (SPDAG_UNLIKELY(after.pins != held)) {
    after.pins_outer = true;
    pin(*after.outer);
    unpin(&after, held);
    return false;
  }
  sanitizer::acquire(&after.pins);
  block_for<join_vertex>::destroy(after);
  return true;
}

/// Destroys a body that has returned, and then ends its vertex if it has not used that. Returns the task to run next,
/// or null if the caller should look for one.
SPDAG_INLINE task* retire(finish_scope& scope, vertex_task& body) noexcept {
  const place& where = place_of(body);
  const place unused{where.finish, {nullptr, where.handles.decrement, where.handles.higher, false, 0}};
  body_deleter()(&body);
  if (unused.finish == nullptr) return nullptr;
  join_vertex& join = join_vertex::of(unused);
  if (join.try_decrement_last(unused.handles)) {
    sanitizer::acquire(&join);
    // `then` would be pushed only to be popped.
    if (SPDAG_LIKELY(join.then != nullptr && &join.dag.scope == &scope && !is_raised())) return join.then;
    start_after(join);
    return nullptr;
  }
  // The next task is usually the only other vertex ahead of the join, and then nobody else can be using the counter.
  task* next = try_pop_loose(scope);
  if (next == nullptr || !join.try_decrement_beside(unused.handles, place_of(static_cast<vertex_task&>(*next)).handles))
    signal_vertex(unused);
  return next;
}

}  // namespace

void start_after(join_vertex& join) noexcept {
  join.then != nullptr ? make_ready(join.dag, *join.then) : join.dag.scope.release(join.dag.keeps_open);
}

// Runs `first` and the vertices that follow it on the deque. Neighbours mostly share their finish vertices, so one pin
// serves many.
void run_vertices(task& first, bool /*execute*/) {
  finish_scope& scope = *current_finish();
  pin_path pinned;
  for (task* next = &first; next != nullptr;) {
    auto& body = static_cast<vertex_task&>(*next);
    join_vertex* const after = body.after;
    const std::uint32_t held = after != nullptr && pinned.take(*after) ? 2 : 1;
    pinned.move_to(join_vertex::of(place_of(body)));
    const bool is_gone = call_body(scope, body) || (after != nullptr && !release_join(*after, held));
    next = is_gone ? nullptr : retire(scope, body);
    if (next == nullptr) next = scope.next_task();
    if (SPDAG_UNLIKELY(next == nullptr)) next = scope.next_public_task();
  }
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
