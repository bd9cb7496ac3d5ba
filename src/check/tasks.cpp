#include "check/tasks.hpp"

#include <algorithm>
#include <set>
#include <string>

#include "check/fatal.hpp"
#include "check/lasting.hpp"
#include "check/memory.hpp"
#include "check/watchdog.hpp"

namespace spdag {
inline namespace v1 {
namespace detail::checker {
namespace {

lasting<std::set<std::string, std::less<>>> names;

/// Makes a task the running one for a scope. It may end on another thread.
class running_task {
 public:
  /// Needs the turn.
  running_task(thread_state& self, task_state& task) noexcept
      : outer_(program_observer::exchange_task(&task)), outer_was_active_(self.active != nullptr) {
    forget_stack_below_here(self);
    activate(self, &task);
    watchdog::note_progress();
  }

  /// Needs the turn.
  void end(thread_state& self) const noexcept {
    forget_stack_below_here(self);
    activate(self, outer_was_active_ ? static_cast<task_state*>(outer_) : nullptr);
    program_observer::exchange_task(outer_);
    watchdog::note_progress();
  }

 private:
  observed_task* outer_;
  bool outer_was_active_;
};

/// Holds a T that is made and destroyed only under the turn, while what lies between runs without it.
template <class T>
class guarded {
 public:
  template <class... Args>
  T& make(Args&&... args) noexcept {
    return *(made_ = ::new (room_) T(std::forward<Args>(args)...));
  }
  T* operator->() const noexcept { return made_; }
  void destroy() noexcept { made_->~T(); }

 private:
  T* made_ = nullptr;
  alignas(T) unsigned char room_[sizeof(T)];
};

}  // namespace

task_state::task_state(std::uint32_t its_thread, strand_set start) noexcept
    : before(std::move(start)), thread(its_thread) {}

task_state::task_state(const point& its_scope, const strand_set& start, lock_set held) noexcept
    : before(start),
      locks(held),
      ignoring(its_scope.ignoring_),
      thread(its_scope.thread_),
      is_submitted(its_scope.is_submitted_),
      scope(&its_scope) {}

void task_state::run_construct(function_ref<void(dag_point&)> body) {
  const unobserved paused(this);
  guarded<construct> call;
  construct& whole = (turn(thread_state::current_afresh()), call.make(*this, &call));
  const scope_guard finish([&] {
    const turn held{thread_state::current_afresh()};
    call->end();
    call.destroy();
  });
  body(whole);
}

point_ptr task_state::make_future() noexcept {
  const turn held;
  return std::make_unique<point>(*this);
}

bool task_state::pause() noexcept {
  thread_state& self = *thread_state::current();
  note_stack_use(self);  // Other tasks may use this one's frames meanwhile.
  if (self.active != this) return false;
  activate(self, nullptr);
  paused_on_ = &self;
  return true;
}

// A thread that makes blocking calls for one task after another uses the same stack for each.
void task_state::resume() noexcept {
  thread_state& self = *thread_state::current();
  if (paused_on_ != &self) {
    const turn held(&self);
    forget_stack_below_here(self);
  }
  activate(self, this);
}

point::point(task_state& maker, bool is_future) noexcept
    : thread_(maker.thread), ignoring_(is_future ? 0 : maker.ignoring), is_submitted_(is_future || maker.is_submitted) {
  maker.lead_to(reached_);
}

point::~point() {
  const turn held;
  reached_.clear();
}

point_ptr point::fork(after_fork rest) noexcept {
  const turn held;
  std::unique_ptr<point> made(make_or_stop<point>(whole_));
  task_state* const running = task_state::running(held.self());
  if (running == nullptr) {
    made->reached_ = reached_;
    return made;
  }
  running->lead_to(made->reached_);
  made->locks_ = running->locks;
  if (rest == after_fork::hands_over && running->scope == whole_) running->has_successor = true;
  return made;
}

void point::signal(dag_point* source) noexcept {
  const turn held;
  if (source != nullptr) {
    reached_.add(static_cast<point*>(source)->reached_);
  } else if (task_state* const running = task_state::running(held.self())) {
    running->lead_to(reached_);
    if (running->scope == whole_) running->has_successor = true;
  }
}

void point::join() noexcept {
  const turn held;
  if (task_state* const running = task_state::running(held.self())) running->follow(reached_);
}

void point::note_loss() noexcept { stop_checking("the program ran out of memory, so a part of its dag is unknown"); }

void point::run_task(const task_route& route, action body) {
  const auto* const from = static_cast<const point*>(route.from);
  auto* const to = static_cast<point*>(route.to);
  guarded<task_state> task;
  guarded<running_task> running;
  {
    const turn held;
    task_state& begun = task.make(*this, from != nullptr ? from->reached_ : start(),
                                  from != nullptr && route.resumes ? from->locks_ : locks_);
    note_start(route.name);
    if (to != nullptr) begun.lead_to(to->reached_);  // A plain thread may carry the task's path on from there.
    running.make(held.self(), begun);
  }
  const scope_guard finish([&] {
    const turn held{thread_state::current_afresh()};
    running->end(held.self());
    if (to != nullptr && !task->has_successor) to->reached_.add(task->before);
    reached_.add(task->before);
    task_state::note_edge();
    held.self().last_ended = std::move(task->before);
    task.destroy();
  });
  body();
}

construct::construct(task_state& its_caller, const void* its_frame, bool has_signed_indices) noexcept
    : point(its_caller, false),
      caller(its_caller),
      in_frame(its_frame),
      last_before(strand_set::newest()),
      origin_(reached_),
      is_signed_(has_signed_indices) {
  locks_ = lent(its_caller.locks, loan_);
}

construct::~construct() { end_loan(loan_); }

void construct::end() noexcept { caller.follow(reached_); }

void construct::iterate(std::uint64_t index, action body) {
  guarded<task_state> task;
  guarded<running_task> running;
  task_state* outer = nullptr;
  {
    const turn held;
    outer = task_state::running(held.self());
    task_state& begun = task.make(*this, origin_, locks_);
    begun.family = outer;
    note_index(index);
    running.make(held.self(), begun);
  }
  const scope_guard finish([&] {
    const turn held{thread_state::current_afresh()};
    running->end(held.self());
    outer->follow(task->before);
    task.destroy();
  });
  body();
}

void construct::note_start(std::string_view name) {
  if (name.empty() && !has_names_) return;
  has_names_ = true;
  auto known = names->find(name);
  if (known == names->end()) known = names->emplace(name).first;
  begun_.push_back({strand_set::newest() + 1, reinterpret_cast<std::uintptr_t>(&*known), 1, 1});
}

void construct::note_index(std::uint64_t index) {
  const strand_id strand = strand_set::newest() + 1;
  if (!begun_.empty()) {
    series& last = begun_.back();
    const strand_id distance = strand - last.first_strand;
    if (last.count == 1 && distance <= UINT32_MAX) last.stride = static_cast<std::uint32_t>(distance);
    if (index == last.first_index + last.count && distance == strand_id{last.stride} * last.count &&
        last.count < UINT32_MAX)
      return void(++last.count);
  }
  begun_.push_back({strand, index, 1, 1});
}

construct::task_name construct::name_at(strand_id strand) const noexcept {
  const auto later = std::upper_bound(begun_.begin(), begun_.end(), strand,
                                      [](strand_id id, const series& each) { return id < each.first_strand; });
  if (later == begun_.begin()) return {};
  const series& found = later[-1];
  if (has_names_) {
    const std::string& name = *reinterpret_cast<const std::string*>(found.first_index);
    return name.empty() ? task_name() : std::string_view(name);
  }
  const std::uint64_t steps = found.stride != 0 ? (strand - found.first_strand) / found.stride : found.count;
  const std::uint64_t index = found.first_index + std::min<std::uint64_t>(steps, found.count - 1);
  return is_signed_ ? task_name(static_cast<std::int64_t>(index)) : task_name(index);
}

// What detail/checked.hpp calls.

void change_ignoring(int by) noexcept {
  thread_state* const self = thread_state::current();
  if (self == nullptr || self->active == nullptr) return;
  self->active->ignoring += by;
  activate(*self, self->active);
}

construct* begin_loop(const void* in_frame, bool is_signed) noexcept {
  const turn held;
  return held && held.self().active != nullptr ? make_or_stop<construct>(*held.self().active, in_frame, is_signed)
                                               : nullptr;
}

void end_loop(construct* loop) noexcept {
  const turn held;
  delete loop;
}

void iterate(construct* loop, iteration_call call, const void* body, std::uint64_t index, void* result) {
  loop != nullptr ? loop->iterate(index, [&] { call(body, index, result); }) : call(body, index, result);
}

}  // namespace detail::checker
}  // namespace v1
}  // namespace spdag
