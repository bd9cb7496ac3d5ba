// The tasks, scopes and jobs with which the shipped work_queue is checked. Their links report data races.
#pragma once

#include <array>

#include "scheduler/handoff.hpp"
#include "scheduler/idle_set.hpp"
#include "scheduler/work_queue.hpp"

namespace model {

using spdag::detail::attention;
using spdag::detail::list_end;
using spdag::detail::selection;
using spdag::detail::task_kind;
using spdag::detail::task_type;

struct job {
  bool is_within(const job* bound) const noexcept { return bound == nullptr || bound == this; }
};

/// A branch lives in its owner's frame, and whoever runs a loose task frees it.
inline constexpr task_type branch{task_kind::branch, nullptr}, loose{task_kind::loose, nullptr},
    marker{task_kind::marker, nullptr};

struct scope;

struct entry {
  const task_type* type = &branch;
  plain<entry*> below, older, newer;
  plain<scope*> home;
  plain<unsigned> payload;
  plain<scope*> opens;      ///< For a marker, the scope of the tasks above it.
  plain<bool> is_prepared;  ///< Whether promotion has made it fit to run elsewhere.
};

struct scope : spdag::detail::listed_tasks<entry> {
  using job_type = job;
  using taken = entry*;

  explicit scope(const job& owner) noexcept : work(&owner) {}

  const job& its_job() const noexcept { return *work; }
  static bool has_caller() noexcept { return true; }
  bool is_within(const job* bound) const noexcept { return its_job().is_within(bound); }
  static entry* hand_out(entry& task) noexcept {
    require(task.is_prepared, "a public task is fit to run elsewhere");
    return &task;
  }

  plain<const job*> work;
};

using inlet = spdag::detail::handoff<entry*>;

struct promoter {
  /// Gives the oldest tasks to whichever inlets are open.
  void deal(spdag::detail::public_list<scope>& tasks) const noexcept {
    for (inlet& each : *inlets) {
      if (tasks.size() == 0 || !each.try_claim([](std::uintptr_t) { return true; })) continue;
      reach("dealt");
      each.fill(tasks.take(list_end::oldest, nullptr, [](const scope&) { return selection::take; }));
    }
  }

  static void prepare(entry& task, scope& /*home*/) noexcept { task.is_prepared = true; }
  static scope& open_finish(entry& task, scope& /*outer*/) noexcept {
    reach("promoted a marker");
    task.is_prepared = true;
    return *task.opens;
  }
  static bool must_share_all(const scope& /*base*/) noexcept { return false; }
  static bool spares_owner(const scope& /*base*/, std::chrono::steady_clock::time_point& /*since*/) noexcept {
    return false;
  }
  static bool may_seize(const entry& /*top*/) noexcept { return true; }

  std::array<inlet, max_threads>* inlets = nullptr;  ///< Only serving deals.
};

/// One worker's queue, in a scheduler of its own.
struct owner {
  explicit owner(bool has_heavy_fence) noexcept {
    queue.limit.reset(has_heavy_fence, 2 + choose(2));  // It starts eager with the second of those.
    queue.enter(&first_scope, idle);
    queue.limit.lower();
  }

  void serve() noexcept { queue.serve(promoter{&inlets}, *this); }

  // The queue's calls to the idle set pass through these two, so that a check can require that they happen.
  bool is_awaited(const job& work) noexcept {
    const bool answer = idle.is_awaited(work);
    if (!answer) reach("dropped a request");
    return answer;
  }
  void announce(const job& work) noexcept {
    reach("announced");
    idle.announce(work);
  }

  void push(entry& task) noexcept {
    queue.push(task);
    if (deque.is_raised()) serve();
  }

  /// By a thief. It takes a public task, and asks for one if there is none.
  entry* steal(const job* bound) noexcept {
    const auto any = [](const scope&) { return selection::take; };
    if (entry* offered = queue.try_steal(bound, any)) return offered;
    if (queue.request(promoter(), bound, any, [] { return false; })) reach("seized");
    return queue.try_steal(bound, any);
  }

  const job first_job{};
  scope first_scope{first_job};
  spdag::detail::idle_set<job> idle{max_threads * spdag::detail::striped_count::threads_per_stripe};
  std::array<inlet, max_threads> inlets;
  spdag::detail::private_deque<entry> deque;
  spdag::detail::work_queue<scope> queue{deque};
};

}  // namespace model
