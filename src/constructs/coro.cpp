// The host of coroutines: an ordinary task that resumes one after another, and serves those that leave the fast path.
//
// Invariant: a forking frame is a loose task of a hidden finish, and is resumed exactly once: by its child, if that
// pops it, or else as a task, which counts as a steal. A thief starts with an empty frame stack. The child that the
// frame was stolen from parks the frame's own stack, and whoever completes the join takes that up.
#include <spdag/detail/future_core.hpp>
#include <spdag/detail/scope_guard.hpp>

#include "constructs/coro_extras.hpp"
#include "scheduler/core.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

struct coro_scope : finish_scope {
  coro_scope() noexcept : finish_scope(async_rule::passes_through) {}

  std::exception_ptr root_error;
};

/// A frame that waits for a future or for a worker, with the stack that it was using.
struct errand : loose_task {
  static void run(task& erased, bool execute);
  static constexpr task_type its_type{task_kind::loose, run};

  explicit errand(coro_frame& its_frame) noexcept : loose_task(its_type), frame(its_frame) {}

  void send(worker& sender) noexcept {
    ticket = sender.finish->hold(sender);
    below = nullptr;
    mailed = {sender.finish->shared.get().context, sender.finish};
    destination->mail(*this, mailed);
  }

  coro_frame& frame;
  frame_stack frames;
  future_core* awaited = nullptr;
  worker* destination = nullptr;
  stake mailed;
};

class future_listener final : public future_core {
 public:
  errand* waiting = nullptr;
  finish_scope* scope = nullptr;
  place keeps_open{};

 private:
  void collect() override {
    take_inputs();  // The coroutine is to have the last reference.
    scope->post(*waiting);
    scope->release(keeps_open);
  }
};

class host : public coro_host {
 public:
  explicit host(worker& self) noexcept
      : self_(self), scope_(static_cast<coro_scope&>(*self.finish)), outer_(std::exchange(self.coroutines, {this})) {}
  host(const host&) = delete;
  host& operator=(const host&) = delete;
  ~host() {
    frames_.release();
    self_.coroutines = outer_;
    self_.take_label(label_);
  }

  void run_root(function_ref<coro_frame&()> make_root) {
    coro_frame& root = make_root();
    try {
      if (scope_.recorded != nullptr) begin_recording(root, scope_.recorded->branch(scope_.recorded->origin), nullptr);
    } catch (...) {
      destroy(root);
      throw;
    }
    run(&root);
  }

  void run_errand(errand& ended) noexcept {
    frames_ = ended.frames;
    run(ended.awaited != nullptr ? after_future(ended.frame, *ended.awaited) : &ended.frame);
  }

  void run(coro_frame* frame) noexcept {
    const bool is_recorded = scope_.recorded != nullptr;
    while (frame != nullptr) {
      coro_frame* const parent = frame->parent;
      SPDAG_UNLIKELY(is_recorded) ? resume_recorded(*frame) : frame->operations().resume(*frame);
      frame = pending_ == request::none ? parent : serve();
    }
  }

 private:
  using recorded_paths = coro_extras::recorded_paths;

  /// A recorded frame has extras and a raised limit, so it always comes back with a request.
  __attribute__((noinline)) void resume_recorded(coro_frame& frame) noexcept {
    recorded_paths& paths = *coro_extras::paths_of(frame);
    strand timed(*scope_.recorded, paths.at);
    frame.operations().resume(frame);
    timed.pause();
    timed.has_successor = true;
    timed.done.tasks = pending_ == request::start && is_fork ? 1 : 0;
    paths.at = timed.at;
  }

  static void begin_recording(coro_frame& frame, const position& at, recorded_paths* above) {
    auto paths = std::make_unique<recorded_paths>(recorded_paths{at, above});
    coro_extras& link = coro_extras::add(frame, 0, true);
    link.paths = paths.release();
  }

  static void destroy(coro_frame& frame) noexcept {
    coro_extras::free_all(frame);
    frame.operations().destroy(frame);
  }

  /// Returns the frame to resume, if there is one.
  __attribute__((noinline)) coro_frame* serve() noexcept {
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): every request names its subject.
    coro_frame& asker = *subject;
    const request what = std::exchange(pending_, request::none);
    try {
      if (what == request::start) return start(asker);
      if (what == request::await_future) return await_future(asker);
      if (what == request::move) return move(asker);
      if (what == request::end) asker.traits |= coro_frame::ending;
    } catch (...) {
      asker.fail(std::current_exception());
      asker.traits |= coro_frame::interrupted;
    }
    return settle(join(asker));
  }

  coro_frame* start(coro_frame& parent) {
    coro_frame* made = child;
    const bool forks = is_fork;
    if (made == nullptr && !forks) std::rethrow_exception(std::exchange(child_error, nullptr));
    if (made == nullptr) {
      parent.fail(std::exchange(child_error, nullptr));
      return &parent;
    }
    scope_guard drop([made] { destroy(*made); });
    if (forks && parent.errors.happened()) return &parent;
    attend();
    if (recorded_paths* paths = coro_extras::paths_of(parent)) {
      if (forks && !paths->children) paths->children = std::make_unique<gate>();
      begin_recording(*made, forks ? scope_.recorded->branch(paths->at) : paths->at, paths);
      if (forks) scope_.recorded->whole.add_box(paths->at);
    }
    drop.dismiss();
    if (forks) self_.push_and_serve(parent);
    return made;
  }

  /// Returns the frame if it has no child left, with its own stack as the host's.
  coro_frame* join(coro_frame& frame) noexcept {
    if (!frame.children.has_steals()) return &frame;
    sanitizer::release(&frame);
    return frame.children.parent_arrives() ? take_up(frame) : nullptr;
  }

  coro_frame* take_up(coro_frame& frame) noexcept {
    sanitizer::acquire(&frame);
    frames_.release();
    frames_ = frame.parked.get();
    for (late_result* each = frame.late.exchange(nullptr); each != nullptr;) {
      const std::unique_ptr<late_result> result(std::exchange(each, each->next));
      attempt(frame, [&] {
        if (!frame.has(coro_frame::ending)) result->deliver();
      });
    }
    return &frame;
  }

  template <class Step>
  static void attempt(coro_frame& blamed, Step step) noexcept {
    try {
      step();
    } catch (...) {
      blamed.fail(std::current_exception());
    }
  }

  /// Takes a frame that has joined, and ends it and its ancestors for as long as they wait for nothing else.
  coro_frame* settle(coro_frame* frame) noexcept {
    for (; frame != nullptr; frame = end(*frame)) {
      if (recorded_paths* paths = coro_extras::paths_of(*frame); paths != nullptr && paths->children) {
        const std::unique_ptr<gate> children = std::move(paths->children);
        children->note(paths->at);
        paths->at = children->pass(scope_.recorded->whole, paths->at);
      }
      if (!frame->has(coro_frame::ending)) return frame;
      if (coro_frame* parent = frame->parent; parent != nullptr && take_parent(*frame)) {
        hand_over(*frame, *parent);
        return parent->has(coro_frame::interrupted) ? settle(join(*parent)) : parent;
      }
    }
    return nullptr;
  }

  bool take_parent(const coro_frame& frame) noexcept {
    if (!frame.has(coro_frame::forked) || frame.has(coro_frame::holds_parent)) return true;
    if (self_.newest() == frame.parent && self_.try_pop_loose(frame.parent)) return true;
    const bool found = self_.reclaim_newest(*frame.parent);
    if (self_.is_raised()) self_.serve();
    return found;
  }

  /// Passes the frame's path and failure to its parent, and destroys it.
  static void report(coro_frame& frame, coro_frame& parent) noexcept {
    if (recorded_paths* own = coro_extras::paths_of(frame)) {
      recorded_paths& above = *own->above;
      frame.has(coro_frame::forked) ? above.children->note(own->at) : void(above.at = own->at);
    }
    if (frame.errors.happened()) parent.errors.set(frame.errors.take());
    destroy(frame);
  }

  static void hand_over(coro_frame& frame, coro_frame& parent) noexcept {
    if (!frame.errors.happened()) attempt(frame, [&] { frame.operations().deliver(frame); });
    if (!frame.has(coro_frame::forked) && frame.errors.happened()) parent.traits |= coro_frame::interrupted;
    if (frame.errors.happened()) parent.traits |= coro_frame::troubled;
    report(frame, parent);
  }

  /// Ends the root, or a frame whose parent has been stolen. Returns that parent if this completes its join.
  coro_frame* end(coro_frame& frame) noexcept {
    coro_frame* parent = frame.parent;
    if (parent == nullptr) {
      if (!frame.errors.happened()) attempt(frame, [&] { frame.operations().deliver(frame); });
      if (const recorded_paths* own = coro_extras::paths_of(frame)) scope_.recorded->note(own->at);
      scope_.root_error = frame.errors.take();
      destroy(frame);
      return nullptr;
    }
    late_result* result = nullptr;
    if (!frame.errors.happened()) attempt(frame, [&] { result = frame.operations().defer(frame); });
    while (result != nullptr && !parent->late.compare_exchange_weak(result->next, result)) {
    }
    report(frame, *parent);
    if (!frames_.is_empty()) parent->parked.construct_from([&] { return std::exchange(frames_, {}); });
    sanitizer::release(parent);
    return parent->children.child_arrives() ? take_up(*parent) : nullptr;
  }

  coro_frame* await_future(coro_frame& frame) {
    if (awaited == nullptr) throw std::future_error(std::future_errc::no_state);
    future_core& source = *awaited;
    if (source.is_ready()) return after_future(frame, source);
    core::call_stand_ins(*self_.context().its_job);
    auto waiting = std::make_unique<errand>(frame);
    auto* listener = new future_listener;
    future_core::ptr owner(listener);
    listener->reserve_inputs(1);
    listener->add_input(source);
    waiting->awaited = &source;
    waiting->frames = std::exchange(frames_, {});
    listener->waiting = waiting.release();
    listener->scope = &scope_;
    listener->keeps_open = scope_.hold(self_);
    future_core::await_inputs(std::move(owner));
    return nullptr;
  }

  /// Taking the value of a failed future throws, so the frame joins first.
  coro_frame* after_future(coro_frame& frame, const future_core& source) noexcept {
    return source.has_failed() ? settle(join(frame)) : &frame;
  }

  coro_frame* move(coro_frame& frame) {
    worker& destination = self_.scheduler().worker_for(*self_.context().its_job, target);
    if (&destination == &self_) return &frame;
    if (self_.context().its_job->isolated) {
      throw usage_error(
          "spdag: coro::resume_on cannot change workers inside isolate, since two isolates could wait for each other");
    }
    auto* sent = new errand(frame);
    sent->frames = std::exchange(frames_, {});
    sent->destination = &destination;
    sent->send(self_);
    return nullptr;
  }

  worker& self_;
  coro_scope& scope_;
  coro_state outer_;
  frame_stack& frames_ = self_.coroutines.frames;
  request& pending_ = self_.coroutines.pending;
  label_id label_ = self_.observed().label;
};

void errand::run(task& erased, bool /*execute*/) {
  std::unique_ptr<errand> self(&static_cast<errand&>(erased));
  // On its way to being run it lies on a deque, where a thief may get it.
  if (self->destination != nullptr && self->destination != &worker::here()) return self.release()->send(worker::here());
  host(worker::here()).run_errand(*self);
}

}  // namespace

void coro_host::note_unmade_child() noexcept { this_worker().coroutines.host->child_error = std::current_exception(); }

void coro_host::throw_stray_task() {
  throw usage_error("spdag: a coro::task can be made only by coro::run, or by an awaited coro::fork or coro::call");
}

void resume_coroutine(task& stolen, bool /*execute*/) {
  auto& frame = static_cast<coro_frame&>(stolen);
  frame.children.note_steal();
  frame.traits |= coro_frame::troubled;
  host(worker::here()).run(&frame);
}

void run_coroutines(function_ref<coro_frame&()> make_root) {
  start_construct([make_root] {
    worker& self = worker::here();
    std::optional<junction> paths;
    coro_scope scope;
    if (self.recorded() != nullptr) scope.recorded = &paths.emplace(*self.recorded());
    scope.run(self, [&] { host(self).run_root(make_root); });
    if (scope.root_error) std::rethrow_exception(scope.root_error);
  });
}

void throw_from(coro_frame& interrupted) {
  interrupted.traits &= ~std::uint64_t{coro_frame::interrupted};
  std::rethrow_exception(interrupted.errors.take_and_reset());
}

unsigned coroutine_worker_index() {
  const worker* self = worker::current();
  if (self == nullptr) throw usage_error("spdag: coro::worker_index was called outside any task");
  return self->scheduler().index_of(*self->context().its_job, *self);
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
