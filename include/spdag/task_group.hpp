#pragma once

/// @addtogroup topic_spawning

#include <spdag/detail/hide_macros.hpp>

#include <spdag/detail/cancel_flag.hpp>
#include <spdag/detail/failure.hpp>
#include <spdag/detail/group_body.hpp>
#include <spdag/detail/task_tally.hpp>

namespace spdag {
inline namespace v1 {
namespace detail {

class group_queue;
struct group_extras;

/// All of a task_group but its template. src/constructs/task_group.cpp says how it works.
struct group_core {
  struct slot {
    group_body* body;
    group_queue* locked;
  };

  /// Adds a task whose body the caller fills in before end_run. The slot is null if that is not quick.
  SPDAG_API slot try_begin_run() noexcept;
  SPDAG_API static void end_run(group_queue& locked) noexcept;
  /// Takes `body`, also if it throws. With `holds_back`, a caller whose queue is long lets other tasks run.
  SPDAG_API void run(const group_body& body, bool holds_back);

  template <class F>
  SPDAG_PER_MODE SPDAG_INLINE void add(F&& f, bool holds_back) {
    using stored = group_callable<std::decay_t<F>>;
    auto bytes = stored::prepare(std::forward<F>(f));
    // Writing straight into the queue spares the processor a wide load of what it has just stored in parts.
    if (const slot free = try_begin_run(); SPDAG_LIKELY(free.body != nullptr)) {
      stored::put(*free.body, bytes);
      return end_run(*free.locked);
    }
    group_body body;
    stored::put(body, bytes);
    run(body, holds_back);
  }

  SPDAG_API void wait();
  /// Returns at once in a task. Any other thread sleeps until the group has no task, and runs none of them.
  SPDAG_API void await_as_outsider();
  SPDAG_API void cancel() noexcept;
  SPDAG_API void close() noexcept;

  cancel_flag flag{cancel_flag::everyone};
  failure errors;
  std::atomic<group_extras*> extras{nullptr};
  const front_end_locals* const owner = &this_worker().locals;  ///< Stands for the worker that may use add_as_owner.
  /// Each task reads the flag and the errors, and each run writes the tally.
  unsigned char apart[cache_line - 3 * sizeof(void*)];
  task_tally tally;
};

}  // namespace detail

/// Tasks that no scope encloses. Any thread may call any member, except that all calls end before the destructor.
/// Whatever the tasks refer to must outlive them, so declare it before the group.
class task_group {
 public:
  /// Makes a group with no tasks.
  task_group() noexcept {}  // NOLINT(modernize-use-equals-default): that would have `task_group{}` zero it all first.
  task_group(const task_group&) = delete;
  task_group& operator=(const task_group&) = delete;
  /// Cancels the tasks that have not ended, waits for them, and drops any failure.
  ~task_group() { core_.close(); }

  /// Copies or moves `f` into a task, which starts whether or not anyone waits. It runs on the current scheduler, with
  /// the caller's priority, and only this group's cancel() cancels it. If the call throws, there is no task.
  /// When many are queued, other tasks may run on this thread meanwhile, as they may in an async.
  template <class F>
  SPDAG_PER_MODE SPDAG_INLINE void run(F&& f) {
    using callable = std::decay_t<F>;
    static_assert(std::is_invocable_v<callable&>, "task_group::run takes one callable with no arguments");
    static_assert(std::is_void_v<std::invoke_result_t<callable&>>,
                  "a task of a task_group has nowhere to put a result: return void");
    core_.add(std::forward<F>(f), true);
  }

  /// Returns when the group has no task left. Rethrows one failure, or else throws `cancelled` if cancel() made
  /// anything skip work. Either way the group is then as new. Throws usage_error in one of the group's own tasks.
  void wait() { core_.wait(); }

  /// Cancels the group's tasks, and all that are added until the next wait() ends.
  void cancel() noexcept { core_.cancel(); }

 private:
  detail::group_core core_;
};

}  // namespace v1
}  // namespace spdag

#include <spdag/detail/restore_macros.hpp>
