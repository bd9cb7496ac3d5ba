// Spawn and sync. A child runs on a stack of its own, and its parent's continuation is a loose task of a hidden finish.
//
// Invariant: a continuation is resumed exactly once: by its child, if that pops it, or else as a task, which counts as
// a steal. No `worker` is kept across a switch, since the code after it may be on another thread.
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

/// Resumes each strand that comes home to a sync whose children have ended meanwhile.
void serve_syncs(worker& self, strand_host& host) noexcept {
  while (frame_state* parent = std::exchange(host.syncing, nullptr)) {
    if (self.scheduler().settings.release_stack_pages)
      strand_access::stack_of(*parent).release_below(parent->waiting->at);
    sanitizer::release(parent);
    if (!parent->children.parent_arrives()) return;
    sanitizer::acquire(parent);
    host.home.at.swap_lightly(parent->waiting->adopt(self));
  }
}

SPDAG_COLD execution_context& end_child_slowly(worker& self, frame_state& parent) noexcept {
  if (self.reclaim_newest(parent)) {
    self.serve();
    return parent.waiting->adopt(self);
  }
  sanitizer::release(&parent);
  if (!parent.children.child_arrives()) return strand_host::of(self).home.at;
  sanitizer::acquire(&parent);
  return parent.waiting->adopt(self);
}

SPDAG_COLD void run_recorded_child(frame_state& parent, work_first::strand& child, child_body body, void* callable,
                                   bool& has_pushed) {
  meeting& whole_run = *worker::here().finish->recorded;
  gate& paths = *parent.paths;
  strand& spawner = *parent.waiting->timed;
  position start = whole_run.branch(spawner.at);
  spawner.begin_stretch(spawner.at.label);
  strand timed(whole_run, std::move(start));
  timed.has_successor = true;
  const scope_guard report([&] {
    timed.pause();
    paths.note(timed.at);
  });
  body(callable, child, parent, has_pushed);
}

template <bool IsRecorded>
SPDAG_INLINE execution_context& run_child(frame_state& parent, stack& own, child_body body, void* callable) noexcept {
  work_first::strand child = strand_access::make(own);
  bool has_pushed = false;
  try {
    IsRecorded ? run_recorded_child(parent, child, body, callable, has_pushed)
               : body(callable, child, parent, has_pushed);
  } catch (...) {
    parent.errors.set(std::current_exception());
  }
  worker& self = worker::here();
  strand_host::of(self).give_stack(own);
  if (SPDAG_UNLIKELY(has_pushed && !(self.newest() == &parent && self.try_pop_loose(&parent))))
    return end_child_slowly(self, parent);
  self.exceptions().caught = parent.waiting->exceptions.caught;
  return parent.waiting->at;
}

template <bool IsRecorded>
SPDAG_INLINE void launch_child(worker& self, frame_state& parent, child_body body, void* callable) noexcept {
  suspension saved(self);
  parent.waiting = &saved;
  self.exceptions().caught = nullptr;
  stack& own = strand_host::of(self).take_stack();
  own.call_lightly(saved.at, [&parent, &own, body, callable]() -> execution_context& {
    return run_child<IsRecorded>(parent, own, body, callable);
  });
}

void await_children(frame_state& parent) noexcept {
  worker& self = worker::here();
  strand* timed = self.recorded();
  const off_the_clock paused(timed);
  if (parent.children.has_steals()) {
    suspension saved(self);
    parent.waiting = &saved;
    strand_host& host = strand_host::of(self);
    host.syncing = &parent;
    saved.at.swap_lightly(host.home.at);
  }
  if (const std::unique_ptr<gate> paths{std::exchange(parent.paths, nullptr)}) timed->follow(*paths);
}

__attribute__((noinline)) void spawn_slowly(frame_state& parent, child_body body, void* callable) {
  require_own_stack(parent);
  if (parent.errors.happened()) return;
  worker& self = worker::here();
  const off_the_clock paused(self.recorded());
  try {
    if (self.is_raised()) attend();
    strand_host::of(self).reserve_stack();
    if (self.recorded() != nullptr && parent.paths == nullptr) parent.paths = new gate;
  } catch (...) {
    parent.errors.set(std::current_exception());
    return sync_frame(parent, false);
  }
  parent.paths != nullptr ? launch_child<true>(self, parent, body, callable)
                          : launch_child<false>(self, parent, body, callable);
}

}  // namespace

void spawn_child(frame_state& parent, child_body body, void* callable) {
  if (SPDAG_UNLIKELY(!is_on_own_stack(parent))) return spawn_slowly(parent, body, callable);
  worker& self = worker::here();
  if (SPDAG_UNLIKELY(self.is_raised() || !strand_host::of(self).has_stack() || parent.errors.happened()))
    return spawn_slowly(parent, body, callable);
  launch_child<false>(self, parent, body, callable);
}

void sync_frame(frame_state& parent, bool is_leaving) {
  require_own_stack(parent);
  await_children(parent);
  const std::exception_ptr error = parent.errors.take_and_reset();
  if (error && !(is_leaving && worker::here().exceptions_in_flight() > 0)) std::rethrow_exception(error);
}

void resume_frame(task& stolen, bool /*execute*/) {
  auto& parent = static_cast<frame_state&>(stolen);
  worker& self = worker::here();
  strand_host host(self);
  parent.children.note_steal();
  host.home.at.swap_lightly(parent.waiting->adopt(self));
  serve_syncs(self, host);
}

void run_work_first(function_ref<void(work_first::strand&)> root) {
  start_construct([root] {
    worker& self = worker::here();
    std::optional<junction> paths;
    std::exception_ptr error;
    cactus whole;
    if (self.recorded() != nullptr) whole.recorded = &paths.emplace(*self.recorded());
    const auto run_root = [&](stack& own) noexcept -> execution_context& {
      work_first::strand first = strand_access::make(own);
      try {
        paths ? paths->run([&] { root(first); }) : root(first);
      } catch (...) {
        error = std::current_exception();
      }
      strand_host& last_host = strand_host::of(worker::here());
      last_host.give_stack(own);
      return last_host.home.at;
    };
    whole.run(self, [&] {
      strand_host host(self);
      host.reserve_stack();
      stack& own = host.take_stack();
      self.exceptions().caught = nullptr;
      own.call_lightly(host.home.at, [&]() -> execution_context& { return run_root(own); });
      serve_syncs(self, host);
    });
    if (error) std::rethrow_exception(error);
  });
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
