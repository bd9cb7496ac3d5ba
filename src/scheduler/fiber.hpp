// Fibers, and the levels that say which of them a thread may run.
#pragma once

#include <boost/intrusive/slist.hpp>

#include "fiber/context.hpp"
#include "scheduler/job.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

class worker;
class level;

/// A line of execution that can be suspended. It stays on one thread, and may span several stacks.
struct fiber : boost::intrusive::slist_base_hook<boost::intrusive::link_mode<boost::intrusive::normal_link>> {
  /// How many bytes of new async tasks a fiber may allocate before it yields to them.
  static constexpr std::size_t first_async_cap = std::size_t{32} << 10;

  fiber(worker& its_owner, level* its_level) noexcept : owner(its_owner), home(its_level) {}

  /// Lets a suspended fiber, or one about to suspend, go on. Any thread may call it, once for each suspension.
  void wake() noexcept;

  worker& owner;
  level* home;
  execution_context saved;
  const job* family = nullptr;  ///< The root of its job when it was last left. Only for comparing.
  unsigned locks_held = 0;
  std::size_t async_bytes = 0;
  std::size_t async_cap = first_async_cap;
  std::size_t least_async_cap = first_async_cap;
};

using fiber_list =
    boost::intrusive::slist<fiber, boost::intrusive::cache_last<true>, boost::intrusive::constant_time_size<false>>;

/// While a level exists, its thread starts only tasks within `bound`, and resumes only the fiber that made the level
/// and those started in it. That one rule keeps a caller to its own job and a thread inside an isolate.
class level {
 public:
  level(worker& its_worker, const job* its_bound) noexcept;
  level(const level&) = delete;
  level& operator=(const level&) = delete;
  /// Waits for the fibers that were started in it.
  ~level();

  const job* const bound;
  fiber_list woken;  ///< Guarded by the worker's lock.
  std::atomic<bool> has_woken{false};
  fiber_list yielded;
  std::size_t lock_waiters = 0;  ///< Fibers that wait for a spdag::mutex.
  std::size_t helpers = 0;       ///< Fibers started in this level that have not ended.
  fiber* closer = nullptr;       ///< The level's own fiber, while it waits for them.

 private:
  worker& worker_;
  level* outer_;
};

/// A one-shot signal from any thread to one fiber.
class latch {
 public:
  /// The latch may be destroyed as soon as this has begun to take effect.
  void set() noexcept;
  /// A join: it needs no spare stack, and just blocks the worker if there is none. False if it was interrupted.
  bool wait(worker& self) noexcept;
  /// On the waiter's thread: takes the waiting fiber off the latch, if there is one and it belongs to `at`.
  fiber* interrupt(const level& at) noexcept;

 private:
  std::atomic<void*> state_{nullptr};  // Null, the waiting fiber, or `this` once set.
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
