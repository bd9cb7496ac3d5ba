// Which scheduler runs the layer's work.
//
// An arena is a scheduler whose work is all submitted to it, so that only its own threads run any. A caller that joined
// in would be one thread too many beside the tasks of groups, and would have the index of another.
//
// Outside any arena, work stays on the caller's scheduler, and the caller joins in. It is submitted only where that
// could be told apart: while a global_control sets a limit, and in a program that asks for threads' indices.
#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <spdag/future.hpp>
#include <spdag/isolate.hpp>
#include <spdag/tbb/global_control.hpp>

namespace tbb {
inline namespace spdag_v1 {
namespace impl {

/// Calls `body` as a job of `target`, or of the caller's scheduler if that is null, and waits for it.
[[gnu::noinline]] inline void delegate(spdag::scheduler* target, spdag::detail::action body) {
  (target != nullptr ? target->submit(body) : spdag::submit(body)).get();
}

/// None is ever destroyed, since tasks may outlive the task_arena. One that nothing refers to is used again.
class SPDAG_TBB_SHARED arena {
 public:
  static std::shared_ptr<arena> take(int size) {
    static auto* const all = new std::multimap<int, std::shared_ptr<arena>>;
    const std::lock_guard guard(lock);
    for (auto [each, end] = all->equal_range(size); each != end; ++each) {
      if (each->second.use_count() == 1) return each->second;
    }
    return all->emplace(size, new arena(size))->second;
  }

  /// The arena whose thread this is, or null.
  static arena* of_this_thread() noexcept { return own; }

  /// The calling thread's, or else the one for threads that are in none.
  static arena& current() {
    static auto* const implicit = new arena(info::default_concurrency(), true);
    return own != nullptr ? *own : *implicit;
  }

  /// Whether work that begins here, outside any of the layer's tasks, has to be submitted.
  static bool is_needed() {
    return reasons_to_submit.load(std::memory_order_relaxed) != 0 &&
           (own == nullptr || spdag::worker_count() > limit());
  }

  /// The scheduler for such work. Null for the caller's own.
  static spdag::scheduler* for_outsiders() { return has_limits() ? &current().scheduler() : nullptr; }

  /// Calls `body` in this arena. A worker that has to wait for that runs nothing else meanwhile.
  void execute(spdag::detail::action body) {
    if (own == this) return body();
    if (own == nullptr && running_task::current() == nullptr) return delegate(&scheduler(), body);
    arena* const home = own;
    if (home != nullptr) ++home->away_;
    const spdag::detail::scope_guard come_home([home] {
      own = home;
      if (home != nullptr) --home->away_;
    });
    // If all its threads are waiting for other arenas, perhaps for this very call, the caller has to take their place.
    spdag::scheduler& target = scheduler();
    if (away_ < target.workers()) return spdag::isolate([&] { delegate(&target, body); });
    own = this;
    target.run(body);
  }

  /// It has one for each set of limits that it has been used under.
  spdag::scheduler& scheduler() {
    if (is_implicit_ && !has_limits()) return spdag::default_scheduler();
    spdag::options wanted;
    wanted.workers = static_cast<unsigned>(std::min(static_cast<std::size_t>(size), limit()));
    wanted.stack_size =
        std::max<std::size_t>(wanted.stack_size, global_control::selected(global_control::thread_stack_size));
    const std::lock_guard guard(lock);
    std::unique_ptr<spdag::scheduler>& found = schedulers_[{wanted.workers, wanted.stack_size}];
    if (!found) {
      wanted.on_thread_start = [this](unsigned /*index*/) { own = this; };
      found = std::make_unique<spdag::scheduler>(wanted);
    }
    return *found;
  }

  const int size;

 private:
  explicit arena(int its_size, bool is_implicit = false) noexcept : size(its_size), is_implicit_(is_implicit) {}

  static std::size_t limit() noexcept {
    const std::size_t chosen = global_control::selected(global_control::max_allowed_parallelism);
    return chosen != 0 ? chosen : SIZE_MAX;
  }

  static bool has_limits() noexcept {
    return global_control::selected(global_control::max_allowed_parallelism).load(std::memory_order_relaxed) != 0 ||
           global_control::selected(global_control::thread_stack_size).load(std::memory_order_relaxed) != 0;
  }

  static inline thread_local arena* own = nullptr;
  static inline std::mutex lock;  // For the arenas, and their schedulers.

  const bool is_implicit_;
  std::atomic<unsigned> away_{0};
  std::map<std::pair<unsigned, std::size_t>, std::unique_ptr<spdag::scheduler>> schedulers_;
};

/// Calls `body` where work belongs that `caller` begins. That is the running task, or null.
template <class Body>
SPDAG_INLINE void enter(const running_task* caller, const Body& body) {
  caller == nullptr&& SPDAG_UNLIKELY(arena::is_needed()) ? delegate(arena::for_outsiders(), body) : body();
}

/// Runs the whole of an algorithm, whose tasks go through run_task. `given` is the user's context, or null.
template <class Body>
void run_algorithm(task_group_context* given, const Body& body) {
  const running_task* const caller = running_task::current();
  task_group_context own;
  task_group_context& context = given != nullptr ? *given : own;
  context_access::settle(context, caller);
  enter(caller, [&] { spdag::finish([&] { body(context); }); });
}

/// Keeps the result of a call, even if that is a reference, while the call is made by something that returns nothing.
template <class F, class Runner>
decltype(auto) result_through(F& f, const Runner& runner) {
  using result = decltype(f());
  if constexpr (std::is_reference_v<result>) {
    std::remove_reference_t<result>* found = nullptr;
    runner([&] {
      result given = f();
      found = std::addressof(given);
    });
    return static_cast<result>(*found);
  } else {
    return spdag::detail::call_through(runner, f);
  }
}

}  // namespace impl

}  // namespace spdag_v1
}  // namespace tbb
