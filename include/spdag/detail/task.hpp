// What a deque holds. A fork writes two words of a task; the rest is filled in only if the task is promoted.
#pragma once

#include <exception>
#include <spdag/detail/result.hpp>
#include <spdag/detail/thread_env.hpp>

namespace spdag {
inline namespace v1 {
namespace detail {

struct task;
struct task_scope;

enum class task_kind : unsigned char {
  branch,  ///< Lives in the frame that will join it.
  loose,   ///< Belongs to the finish whose marker is next below it, and frees itself.
  marker,  ///< No work: the start of a finish.
  job,     ///< A whole submitted job, which enters its own context and frees itself. It is never on a private deque.
};

struct task_type {
  task_kind kind;
  /// Runs the task. A loose task is also destroyed, and only destroyed if `execute` is false.
  void (*run)(task&, bool execute);
};

struct task {
  explicit task(const task_type& its_type) noexcept : type(&its_type) {}
  task(const task&) = delete;
  task& operator=(const task&) = delete;

  const task_type* type;
  task* below;  ///< The next older entry of the private deque, or of a bundle.
  task* older;  ///< The links of the public list.
  task* newer;
  task_scope* home;  ///< Where it was forked, while it is on the public list, and null once it has been taken from it.
};

/// Loose tasks are promoted in bundles, and the newest of each carries the vertex that keeps their finish open.
struct loose_task : task {
  using task::task;
  place vertex;
};

struct branch_task : task {
  using task::task;
  alignas(void*) unsigned char outcome[3 * sizeof(void*)];  ///< The runtime's record of a promoted branch.
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
