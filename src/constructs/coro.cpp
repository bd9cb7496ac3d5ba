// The host of coroutines: an ordinary task that resumes one after another, and serves those that leave the fast path.
//
// Invariant: a forking frame is a loose task of a hidden finish, and is resumed exactly once: by its child, if that
// pops it, or else as a task, which counts as a steal. A thief starts with an empty frame stack. The child that the
// frame was stolen from parks the frame's own stack, and whoever completes the join takes that up.
#include <future>
#include <spdag/detail/future_core.hpp>
#include <spdag/detail/scope_guard.hpp>

#include "constructs/coro_extras.hpp"
#include "scheduler/front_end.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

struct coro_scope : finish_scope {
  coro_scope() noexcept : finish_scope(async_rule::passes_through, ends::when_released) {}

  std::exception_ptr root_error;
};

/// A frame that waits for a future or for a worker, with the stack that it was using.
struct errand : loose_task {
  static void run(task& erased, bool execute);
  static constexpr task_type its_type{task_kind::loose, run};

  explicit errand(coro_frame& its_frame) noexcept : loose_task(its_type), frame(its_frame) {}

  void send() noexcept { current_finish()->mail(*this, envelope, *destination); }

  coro_frame& frame;
  frame_stack frames;
  future_core* awaited = nullptr;
  std::optional<unsigned> destination;
  task_scope envelope;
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
  host() noexcept
      : scope_(static_cast<coro_scope&>(*current_finish())), outer_(std::exchange(locals().coroutines, {this})) {}
  host(const host&) = delete;
  host& operator=(const host&) = delete;
  ~host() {
    frames_.release();
    locals().coroutines = outer_;
    change_label(label_);
  }

  void run_root(function_ref<coro_frame&()> make_root) {
    coro_frame& root = make_root();
    try {
      if (scope_.observed != nullptr) add_points(root, nullptr, true);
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
    const bool is_observed = scope_.observed != nullptr;
    while (frame != nullptr) {
      coro_frame* const parent = frame->parent;
      SPDAG_UNLIKELY(is_observed) ? resume_observed(*frame) : frame->operations().resume(*frame);
      frame = pending_ == request::none ? parent : serve();
    }
  }

 private:
  using frame_points = coro_extras::frame_points;

  /// Calls `step` as the next stretch of a frame's task, which then stands wherever that has left it.
  void observe(frame_points& points, action step) noexcept {
    scope_.observed->run_task({points.at.get(), nullptr, {}, !std::exchange(points.is_new, false)}, [&] {
      step();
      points.at = scope_.observed->fork(after_fork::hands_over);
    });
  }

  /// An observed frame has extras and a raised limit, so it always comes back with a request.
  __attribute__((noinline)) void resume_observed(coro_frame& frame) noexcept {
    observe(*coro_extras::points_of(frame), [&] { frame.operations().resume(frame); });
  }

  static frame_points& add_points(coro_frame& frame, frame_points* above, bool is_new) {
    auto points = std::make_unique<frame_points>(frame_points{above, is_new});
    coro_extras& link = coro_extras::add(frame, 0, true);
    return *(link.points = points.release());
  }

  void observe_start(frame_points& parent, coro_frame& made, bool forks) {
    frame_points& own = add_points(made, &parent, forks);
    if (!forks) return own.at.swap(parent.at);
    observe(parent, [&] {
      if (!parent.children) parent.children = scope_.observed->fork(after_fork::unchanged);
      own.end = parent.children.get();
      own.at = scope_.observed->fork(after_fork::goes_on);
    });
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
    if (frame_points* points = coro_extras::points_of(parent)) observe_start(*points, *made, forks);
    drop.dismiss();
    if (forks) push(parent);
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
      if (frame_points* points = coro_extras::points_of(*frame); points != nullptr && points->children) {
        observe(*points, [&] { std::exchange(points->children, nullptr)->join(); });
      }
      if (!frame->has(coro_frame::ending)) return frame;
      if (coro_frame* parent = frame->parent; parent != nullptr && take_parent(*frame)) {
        hand_over(*frame, *parent);
        return parent->has(coro_frame::interrupted) ? settle(join(*parent)) : parent;
      }
    }
    return nullptr;
  }

  static bool take_parent(const coro_frame& frame) noexcept {
    return !frame.has(coro_frame::forked) || frame.has(coro_frame::holds_parent) || pop(*frame.parent);
  }

  /// Passes the frame's path and failure to its parent, and destroys it.
  static void report(coro_frame& frame, coro_frame& parent) noexcept {
    if (frame_points* own = coro_extras::points_of(frame)) {
      frame_points& above = *own->above;
      if (!frame.has(coro_frame::forked)) {
        above.at = std::move(own->at);
      } else if (own->end != nullptr && own->at) {
        own->end->signal(own->at.get());
      }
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
      if (const frame_points* own = coro_extras::points_of(frame); own != nullptr && own->at)
        scope_.observed->signal(own->at.get());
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
    auto waiting = std::make_unique<errand>(frame);
    auto* listener = new future_listener;
    future_core::ptr owner(listener);
    listener->reserve_inputs(1);
    listener->add_input(source);
    waiting->awaited = &source;
    waiting->frames = std::exchange(frames_, {});
    listener->waiting = waiting.release();
    listener->scope = &scope_;
    listener->keeps_open = scope_.hold();
    future_core::await_inputs(std::move(owner));
    return nullptr;
  }

  /// Taking the value of a failed future throws, so the frame joins first.
  coro_frame* after_future(coro_frame& frame, const future_core& source) noexcept {
    return source.has_failed() ? settle(join(frame)) : &frame;
  }

  coro_frame* move(coro_frame& frame) {
    if (is_worker_number(target)) return &frame;
    if (current_job().isolated) {
      throw usage_error(
          "spdag: coro::resume_on cannot change workers inside isolate, since two isolates could wait for each other");
    }
    auto* sent = new errand(frame);
    sent->frames = std::exchange(frames_, {});
    sent->destination = target;
    sent->send();
    return nullptr;
  }

  coro_scope& scope_;
  coro_state outer_;
  frame_stack& frames_ = locals().coroutines.frames;
  request& pending_ = locals().coroutines.pending;
  label_id label_ = observed_thread::current().label;
};

void errand::run(task& erased, bool /*execute*/) {
  std::unique_ptr<errand> self(&static_cast<errand&>(erased));
  // On its way to being run it lies on a deque, where a thief may get it.
  if (self->destination && !is_worker_number(*self->destination)) return self.release()->send();
  host().run_errand(*self);
}

}  // namespace

void coro_host::note_unmade_child() noexcept { locals().coroutines.host->child_error = std::current_exception(); }

void coro_host::throw_stray_task() {
  throw usage_error("spdag: a coro::task can be made only by coro::run, or by an awaited coro::fork or coro::call");
}

void resume_coroutine(task& stolen, bool /*execute*/) {
  auto& frame = static_cast<coro_frame&>(stolen);
  frame.children.note_steal();
  frame.traits |= coro_frame::troubled;
  host().run(&frame);
}

void run_coroutines(function_ref<coro_frame&()> make_root) {
  start_construct([make_root] {
    coro_scope scope;
    scope.run([&] { host().run_root(make_root); });
    if (scope.root_error) std::rethrow_exception(scope.root_error);
  });
}

void throw_from(coro_frame& interrupted) {
  interrupted.traits &= ~std::uint64_t{coro_frame::interrupted};
  std::rethrow_exception(interrupted.errors.take_and_reset());
}

unsigned coroutine_worker_index() {
  if (running_scheduler() == nullptr) throw usage_error("spdag: coro::worker_index was called outside any task");
  return worker_number();
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
