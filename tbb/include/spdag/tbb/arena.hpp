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

class SPDAG_TBB_SHARED arena : public std::enable_shared_from_this<arena> {
 public:
  explicit arena(int its_size) noexcept : size(its_size) {}

  /// The arena whose thread this is, or null.
  static arena* of_this_thread() noexcept { return own; }

  /// Where the work of a thread that is in no arena belongs.
  static arena& implicit() {
    static auto* const made = new std::shared_ptr(std::make_shared<arena>(info::default_concurrency()));
    return **made;
  }

  /// Whether work that begins here, outside any of the layer's tasks, has to be submitted.
  static bool is_needed() noexcept { return reasons_to_submit.load(std::memory_order_relaxed) != 0 && own == nullptr; }

  /// The scheduler for such work. Null for the caller's own.
  static spdag::scheduler* for_outsiders() { return has_limits() ? &implicit().scheduler() : nullptr; }

  /// It has one for each set of limits that it has been used under.
  spdag::scheduler& scheduler() {
    spdag::options wanted;
    const std::size_t limit = global_control::selected(global_control::max_allowed_parallelism);
    wanted.workers = static_cast<unsigned>(std::min(static_cast<std::size_t>(size), limit != 0 ? limit : SIZE_MAX));
    wanted.stack_size =
        std::max<std::size_t>(wanted.stack_size, global_control::selected(global_control::thread_stack_size));
    const std::lock_guard guard(lock_);
    std::unique_ptr<spdag::scheduler>& found = schedulers_[{wanted.workers, wanted.stack_size}];
    if (!found) {
      wanted.on_thread_start = [this](unsigned /*index*/) { own = this; };
      found = std::make_unique<spdag::scheduler>(wanted);
    }
    return *found;
  }

  const int size;

 private:
  static bool has_limits() noexcept {
    return global_control::selected(global_control::max_allowed_parallelism).load(std::memory_order_relaxed) != 0 ||
           global_control::selected(global_control::thread_stack_size).load(std::memory_order_relaxed) != 0;
  }

  static inline thread_local arena* own = nullptr;

  std::mutex lock_;
  std::map<std::pair<unsigned, std::size_t>, std::unique_ptr<spdag::scheduler>> schedulers_;
};

/// Calls `body` as a job of `target`, or of the caller's scheduler if that is null, and waits for it.
[[gnu::noinline]] inline void delegate(spdag::scheduler* target, spdag::detail::action body) {
  (target != nullptr ? target->submit(body) : spdag::submit(body)).get();
}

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
