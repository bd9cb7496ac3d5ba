// Seeded random programs: trees whose inner steps are constructs.
//
// Invariant: a program's outcome does not depend on the schedule, and no schedule deadlocks it.
// - What a failed or cancelled region has already started is a matter of timing. So an async is placed only where a
//   finish encloses it with no handler between them, and a region that may be cancelled gives a fixed value.
// - A step waits only for work that it began itself, and no job is submitted from inside a nested run or an isolate,
//   whose threads may not run it.
//
// A new construct needs a kind, a row in `kinds`, and a case in parallel_run.hpp. If it does more than evaluate its
// children, it also needs a case in serial_run.hpp.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <ostream>
#include <random>
#include <vector>

namespace random_programs {

enum class kind {
  leaf,
  sequence,
  fork_join,
  finish,
  async,
  loop,
  stepped_loop,
  blocks,
  reduce,
  fold,
  pool,
  graph,
  work_first,
  coro,
  spawn,
  chain,
  moved,  ///< A spawn whose vertex is first handed to another thread or job.
  run,
  isolate,
  submit,
  then,
  when_all,
  submitted_dag,
  event,  ///< One task hands its result to another, as in `promise` and `permit`.
  promise,
  permit,
  mutex,  ///< The children contend for a lock, as in `semaphore`, and hold it while they run.
  semaphore,
  pipeline,
  dataflow,
  channel,
  task_group,
  when_any,
  cancellable,
  request,   ///< A leaf that cancels an enclosing cancellable.
  withdraw,  ///< Submits its children and cancels their future.
  fail,      ///< A leaf that throws.
  handler,   ///< Catches the failures of its children.
  delay,     ///< A leaf that lets the other threads get ahead.
};

/// What a step does to the finish that its children would see.
enum class finish_rule { keeps, needs, opens, hides };

/// Whether a step submits its children as jobs, or confines the threads that run them.
enum class job_rule { keeps, submits, confines };

/// The groups of steps that a program may contain.
enum feature : unsigned { forks = 1, waits = 2, failures = 4, cancels = 8, delays = 16, everything = 31 };

struct kind_traits {
  kind id;
  const char* name;
  feature group;
  unsigned weight;
  unsigned max_children;
  finish_rule finish;
  job_rule job = job_rule::keeps;
};

inline constexpr std::array<kind_traits, 39> kinds{{
    {kind::leaf, "leaf", forks, 200, 0, finish_rule::keeps},
    {kind::sequence, "sequence", forks, 4, 4, finish_rule::keeps},
    {kind::fork_join, "fork_join", forks, 10, 4, finish_rule::keeps},
    {kind::finish, "finish", forks, 6, 6, finish_rule::opens},
    {kind::async, "async", forks, 20, 3, finish_rule::needs},
    {kind::loop, "loop", forks, 4, 30, finish_rule::keeps},
    {kind::stepped_loop, "stepped_loop", forks, 2, 10, finish_rule::keeps},
    {kind::blocks, "blocks", forks, 2, 30, finish_rule::keeps},
    {kind::reduce, "reduce", forks, 4, 30, finish_rule::keeps},
    {kind::fold, "fold", forks, 2, 30, finish_rule::keeps},
    {kind::pool, "pool", forks, 4, 20, finish_rule::keeps},
    {kind::graph, "graph", forks, 3, 12, finish_rule::keeps},
    {kind::work_first, "work_first", forks, 6, 10, finish_rule::keeps},
    {kind::coro, "coro", forks, 6, 10, finish_rule::keeps},
    {kind::spawn, "spawn", forks, 6, 6, finish_rule::hides},
    {kind::chain, "chain", forks, 4, 4, finish_rule::hides},
    {kind::moved, "moved", waits, 1, 4, finish_rule::hides},
    {kind::run, "run", forks, 2, 2, finish_rule::hides, job_rule::confines},
    {kind::isolate, "isolate", forks, 2, 2, finish_rule::hides, job_rule::confines},
    {kind::submit, "submit", waits, 2, 2, finish_rule::hides, job_rule::submits},
    {kind::then, "then", waits, 1, 4, finish_rule::hides, job_rule::submits},
    {kind::when_all, "when_all", waits, 1, 8, finish_rule::hides, job_rule::submits},
    {kind::submitted_dag, "submitted_dag", waits, 1, 6, finish_rule::hides, job_rule::submits},
    {kind::event, "event", waits, 2, 3, finish_rule::hides},
    {kind::promise, "promise", waits, 2, 3, finish_rule::hides},
    {kind::permit, "permit", waits, 1, 3, finish_rule::hides},
    {kind::mutex, "mutex", waits, 2, 12, finish_rule::hides},
    {kind::semaphore, "semaphore", waits, 2, 12, finish_rule::hides},
    {kind::pipeline, "pipeline", waits, 2, 12, finish_rule::hides},
    {kind::dataflow, "dataflow", forks, 3, 12, finish_rule::hides},
    {kind::channel, "channel", waits, 2, 6, finish_rule::hides},
    {kind::task_group, "task_group", waits, 2, 6, finish_rule::hides, job_rule::submits},
    {kind::when_any, "when_any", waits, 2, 2, finish_rule::hides, job_rule::submits},
    {kind::cancellable, "cancellable", cancels, 5, 3, finish_rule::hides},
    {kind::request, "request", cancels, 12, 0, finish_rule::keeps},
    {kind::withdraw, "withdraw", cancels, 2, 4, finish_rule::hides, job_rule::submits},
    {kind::fail, "fail", failures, 2, 0, finish_rule::keeps},
    {kind::handler, "handler", failures, 10, 2, finish_rule::hides},
    {kind::delay, "delay", delays, 6, 0, finish_rule::keeps},
}};

struct step {
  const kind_traits* traits;
  int id;            ///< From 0, in the order of a serial run.
  unsigned variant;  ///< Random bits that choose among the forms of a construct.
  int target;        ///< For a request, the id of its cancellable.
  std::vector<step> children;

  kind what() const { return traits->id; }
  std::size_t index() const { return static_cast<std::size_t>(id); }

  friend std::ostream& operator<<(std::ostream& out, const step& self) {
    out << '(' << self.traits->name << ' ' << self.id;
    for (const step& child : self.children) out << ' ' << child;
    return out << ')';
  }
};

class program {
 public:
  /// A program with `leaves` leaves, from the steps in `features`.
  program(unsigned seed, unsigned leaves, unsigned features)
      : random_(seed), features_(features), root_(generate(leaves, {false, false, {}})) {}

  const step& root() const { return root_; }
  std::size_t size() const { return static_cast<std::size_t>(size_); }

 private:
  struct surroundings {
    bool in_finish;
    bool confined;
    std::vector<int> scopes;  ///< The cancellables that reach this far.

    bool allow(const kind_traits& traits) const {
      return (traits.finish != finish_rule::needs || in_finish) && (traits.job != job_rule::submits || !confined) &&
             (traits.id != kind::request || !scopes.empty());
    }

    void enter(const step& parent) {
      const kind_traits& traits = *parent.traits;
      in_finish = traits.finish == finish_rule::opens || (in_finish && traits.finish != finish_rule::hides);
      confined = confined || traits.job == job_rule::confines;
      if (traits.job == job_rule::submits) scopes.clear();
      if (traits.id == kind::cancellable) scopes.push_back(parent.id);
    }
  };

  // The standard's distributions differ between libraries, and a seed must mean the same program everywhere.
  unsigned below(unsigned bound) { return static_cast<unsigned>(random_() % bound); }

  const kind_traits& choose(bool leaf, const surroundings& around) {
    const kind_traits* chosen = nullptr;
    unsigned total = 0;
    for (const kind_traits& each : kinds) {
      if ((each.group & features_) == 0 || (each.max_children == 0) != leaf || !around.allow(each)) continue;
      total += each.weight;
      if (below(total) < each.weight) chosen = &each;
    }
    return *chosen;
  }

  step generate(unsigned leaves, surroundings around) {
    const kind_traits& traits = choose(leaves == 1 && below(4) != 0, around);
    step made{&traits, size_++, below(1U << 16), 0, {}};
    if (traits.id == kind::request) made.target = around.scopes[made.variant / 2 % around.scopes.size()];
    if (traits.max_children == 0) return made;
    around.enter(made);
    for (unsigned left = std::min(leaves, 2 + below(traits.max_children - 1)); left > 0; --left) {
      const unsigned spare = leaves - left;
      const unsigned share = 1 + (left == 1 ? spare : below(1 + std::min(spare, 2 * spare / left)));
      made.children.push_back(generate(share, around));
      leaves -= share;
    }
    return made;
  }

  std::mt19937 random_;
  unsigned features_;
  int size_ = 0;
  step root_;
};

}  // namespace random_programs
