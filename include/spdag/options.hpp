// What a scheduler is told, and what it reports.
#pragma once

/// @addtogroup topic_scheduler

#include <spdag/detail/hide_macros.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <spdag/version.hpp>

namespace spdag {
inline namespace v1 {

/// A scheduler's settings. The scheduler's constructor throws std::invalid_argument, naming the field, for a value out
/// of range. Later releases may add fields at the end.
struct options {
  /// How many threads may run tasks at once, at most 4096. Zero means the environment variable SPDAG_WORKERS or, if
  /// that is unset, empty or zero, the smaller of the process's CPUs and the cgroup's quota. The process's CPUs are
  /// those of the main thread's affinity mask, or of OpenMP's places if OpenMP has bound that thread.
  unsigned workers = 0;

  /// The bytes of stack that every task can count on, from 64 KiB to 1 GiB. Only pages that are touched take memory.
  std::size_t stack_size = std::size_t{1} << 20;

  /// Whether to bind each of the scheduler's own threads to one of the process's CPUs.
  bool pin = false;

  /// How long an idle worker searches for work before it sleeps. Not negative; `max()` never sleeps.
  std::chrono::microseconds spin{200};

  /// If set, called on each of the scheduler's own threads, with that thread's index, before it runs any task.
  /// Those threads block asynchronous signals, and this may unblock any that the host needs.
  std::function<void(unsigned)> on_thread_start{};

  /// If set, called on each of the scheduler's own threads, with that thread's index, just before it ends.
  std::function<void(unsigned)> on_thread_stop{};

  /// Whether a work_first strand that has to wait at a sync gives the unused pages of its stack back to the system.
  bool release_stack_pages = false;

  /// How many calls of `blocking` from this scheduler's tasks may have threads at once. At least 1.
  unsigned max_blocking_threads = 512;
};

/// Counts of events since a scheduler was made. Later releases may add fields at the end.
struct statistics {
  std::uint64_t steals = 0;           ///< Tasks that one worker took from another.
  std::uint64_t seizures = 0;         ///< Times that a thief shared out the work of an owner that did not answer.
  std::uint64_t sleeps = 0;           ///< Times that a worker went to sleep for want of work.
  std::uint64_t fibers_created = 0;   ///< Fibers that needed a new stack, not one from a pool.
  std::uint64_t incounter_nodes = 0;  ///< SNZI nodes made for in-counters.
};

}  // namespace v1
}  // namespace spdag

#include <spdag/detail/restore_macros.hpp>
