// Spawn and sync. A child runs on a stack of its own, and its parent's continuation is a loose task of a hidden finish.
//
// Invariant: a continuation is resumed exactly once: by its child, if that pops it, or else as a task, which counts as
// a steal. Nothing of the thread is kept across a switch, since the code after it may be on another.
#include <spdag/detail/scope_guard.hpp>

#include "constructs/cactus.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

struct strand_access {
  static work_first::strand make(stack& own) noexcept { return work_first::strand(own); }
  static stack& stack_of(const frame_state& frame) noexcept { return frame.owner.stack_; }
};

namespace {

SPDAG_INLINE bool is_on_own_stack(const frame_state& frame) noexcept {
  return strand_access::stack_of(frame).holds(__builtin_frame_address(0));
}

void require_own_stack(const frame_state& frame) {
  if (is_on_own_stack(frame)) return;
  throw usage_error("spdag: a work_first strand or frame was used outside its own task, or inside another construct");
}

execution_context& adopt(frame_state& parent) noexcept {
  strand_host::current().welcome(strand_access::stack_of(parent));
  return parent.waiting->adopt();
}

void resume(strand_host& host, frame_state& parent) noexcept {
  execution_context& guest = adopt(parent);
  host.home.at.leave_by([&] { host.home.at.swap_lightly(guest); });
}

/// Resumes each strand that comes home to a sync whose children have ended meanwhile.
void serve_syncs(strand_host& host) noexcept {
  while (frame_state* parent = std::exchange(host.syncing, nullptr)) {
    if (traits_of(*running_scheduler()).settings.release_stack_pages)
      strand_access::stack_of(*parent).release_below(parent->waiting->at);
    sanitizer::release(parent);
    if (!parent->children.parent_arrives()) return;
    sanitizer::acquire(parent);
    resume(host, *parent);
  }
}

/// For a child whose parent has been stolen.
SPDAG_COLD execution_context& end_orphan(frame_state& parent) noexcept {
  sanitizer::release(&parent);
  if (!parent.children.child_arrives()) return strand_host::current().home.at;
  sanitizer::acquire(&parent);
  return adopt(parent);
}

SPDAG_COLD void run_observed_child(frame_state& parent, work_first::strand& child, child_body body, void* callable,
                                   bool& has_pushed) {
  dag_point& whole_run = *current_finish()->observed;
  const point_ptr start = whole_run.fork(after_fork::goes_on);
  whole_run.run_task({start.get(), parent.observed}, [&] { body(callable, child, parent, has_pushed); });
}

template <bool IsObserved>
SPDAG_INLINE execution_context& run_child(frame_state& parent, stack& own, child_body body, void* callable) noexcept {
  work_first::strand child = strand_access::make(own);
  bool has_pushed = false;
  try {
    IsObserved ? run_observed_child(parent, child, body, callable, has_pushed)
               : body(callable, child, parent, has_pushed);
  } catch (...) {
    parent.errors.set(std::current_exception());
  }
  strand_host& host = strand_host::current();
  host.give_stack(own);
  if (SPDAG_UNLIKELY(has_pushed && !pop(parent))) return end_orphan(parent);
  // The parent may have come to this host in one stolen bundle with its child. The rest of its state is the child's.
  host.welcome(strand_access::stack_of(parent));
  parent.waiting->state.restore_handlers();
  return parent.waiting->at;
}

template <bool IsObserved>
SPDAG_INLINE void launch_child(strand_host& host, frame_state& parent, child_body body, void* callable) noexcept {
  suspension saved;
  parent.waiting = &saved;
  task_locals::hide_handlers();
  stack& own = host.take_stack();
  own.call_lightly(saved.at, [&parent, &own, body, callable]() -> execution_context& {
    return run_child<IsObserved>(parent, own, body, callable);
  });
}

void await_children(frame_state& parent) noexcept {
  const unobserved paused(observed());
  if (parent.children.has_steals()) {
    suspension saved;
    parent.waiting = &saved;
    strand_host& host = strand_host::current();
    host.syncing = &parent;
    saved.at.swap_lightly(host.home.at);
  }
  if (const point_ptr children{std::exchange(parent.observed, nullptr)}) children->join();
}

__attribute__((noinline)) void spawn_slowly(frame_state& parent, child_body body, void* callable) {
  require_own_stack(parent);
  if (parent.errors.happened()) return;
  const unobserved paused(observed());
  strand_host& host = strand_host::current();
  try {
    if (is_raised()) attend();
    host.reserve_stack();
  } catch (...) {
    parent.errors.set(std::current_exception());
    return sync_frame(parent, false);
  }
  if (host.whole.observed == nullptr) return launch_child<false>(host, parent, body, callable);
  if (parent.observed == nullptr) parent.observed = host.whole.observed->fork(after_fork::unchanged).release();
  launch_child<true>(host, parent, body, callable);
}

}  // namespace

void spawn_child(frame_state& parent, child_body body, void* callable) {
  if (SPDAG_UNLIKELY(!is_on_own_stack(parent))) return spawn_slowly(parent, body, callable);
  strand_host& host = strand_host::current();
  if (SPDAG_UNLIKELY(is_raised() || !host.has_stack() || parent.errors.happened()))
    return spawn_slowly(parent, body, callable);
  launch_child<false>(host, parent, body, callable);
}

void sync_frame(frame_state& parent, bool is_leaving) {
  require_own_stack(parent);
  await_children(parent);
  const std::exception_ptr error = parent.errors.take_and_reset();
  if (error && !(is_leaving && exception_state::of_this_thread().in_flight() > 0)) std::rethrow_exception(error);
}

void resume_frame(task& stolen, bool /*execute*/) {
  auto& parent = static_cast<frame_state&>(stolen);
  strand_host host;
  parent.children.note_steal();
  resume(host, parent);
  serve_syncs(host);
}

void run_work_first(function_ref<void(work_first::strand&)> root) {
  start_construct([root] {
    std::exception_ptr error;
    cactus whole;
    const auto run_root = [&](stack& own) noexcept -> execution_context& {
      work_first::strand first = strand_access::make(own);
      try {
        whole.observed != nullptr ? whole.observed->run_task({}, [&] { root(first); }) : root(first);
      } catch (...) {
        error = std::current_exception();
      }
      strand_host& last_host = strand_host::current();
      last_host.give_stack(own);
      return last_host.home.at;
    };
    whole.run([&] {
      stack& own = take_stack();  // This may throw, so it comes before the host.
      strand_host host;
      task_locals::hide_handlers();
      host.home.at.leave_by(
          [&] { host.welcome(own).call_lightly(host.home.at, [&]() -> execution_context& { return run_root(own); }); });
      serve_syncs(host);
    });
    if (error) std::rethrow_exception(error);
  });
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
