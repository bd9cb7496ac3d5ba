// Seeded random programs: trees whose inner steps are constructs.
//
// Invariant: a program's outcome does not depend on the schedule. So an async is placed only where a finish encloses it
// with no handler between them, since what a failed region has already started is a matter of timing.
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
  pool,
  spawn,
  chain,
  run,
  fail,     ///< A leaf that throws.
  handler,  ///< Catches the failures of its children.
  delay,    ///< A leaf that lets the other threads get ahead.
};

/// What a step does to the finish that its children would see.
enum class finish_rule { keeps, needs, opens, hides };

/// The groups of steps that a program may contain.
enum feature : unsigned { constructs = 1, failures = 2, delays = 4 };

struct kind_traits {
  kind id;
  const char* name;
  feature group;
  unsigned weight;
  unsigned max_children;
  finish_rule finish;
};

inline constexpr std::array<kind_traits, 16> kinds{{
    {kind::leaf, "leaf", constructs, 200, 0, finish_rule::keeps},
    {kind::sequence, "sequence", constructs, 2, 4, finish_rule::keeps},
    {kind::fork_join, "fork_join", constructs, 5, 4, finish_rule::keeps},
    {kind::finish, "finish", constructs, 3, 6, finish_rule::opens},
    {kind::async, "async", constructs, 8, 3, finish_rule::needs},
    {kind::loop, "loop", constructs, 2, 30, finish_rule::keeps},
    {kind::stepped_loop, "stepped_loop", constructs, 1, 10, finish_rule::keeps},
    {kind::blocks, "blocks", constructs, 1, 30, finish_rule::keeps},
    {kind::reduce, "reduce", constructs, 2, 30, finish_rule::keeps},
    {kind::pool, "pool", constructs, 2, 20, finish_rule::keeps},
    {kind::spawn, "spawn", constructs, 3, 6, finish_rule::hides},
    {kind::chain, "chain", constructs, 2, 4, finish_rule::hides},
    {kind::run, "run", constructs, 1, 2, finish_rule::hides},
    {kind::fail, "fail", failures, 2, 0, finish_rule::keeps},
    {kind::handler, "handler", failures, 4, 2, finish_rule::hides},
    {kind::delay, "delay", delays, 6, 0, finish_rule::keeps},
}};

struct step {
  const kind_traits* traits;
  int id;            ///< From 0, in the order of a serial run.
  unsigned variant;  ///< Random bits that choose among the forms of a construct.
  std::vector<step> children;

  kind what() const { return traits->id; }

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
      : random_(seed), features_(features), root_(generate(leaves, false)) {}

  const step& root() const { return root_; }
  std::size_t size() const { return static_cast<std::size_t>(size_); }

 private:
  // The standard's distributions differ between libraries, and a seed must mean the same program everywhere.
  unsigned below(unsigned bound) { return static_cast<unsigned>(random_() % bound); }

  const kind_traits& choose(bool leaf, bool in_finish) {
    const kind_traits* chosen = nullptr;
    unsigned total = 0;
    for (const kind_traits& each : kinds) {
      if ((each.group & features_) == 0 || (each.max_children == 0) != leaf) continue;
      if (each.finish == finish_rule::needs && !in_finish) continue;
      total += each.weight;
      if (below(total) < each.weight) chosen = &each;
    }
    return *chosen;
  }

  step generate(unsigned leaves, bool in_finish) {
    const kind_traits& traits = choose(leaves == 1 && below(4) != 0, in_finish);
    step made{&traits, size_++, below(1U << 16), {}};
    if (traits.max_children == 0) return made;
    in_finish = traits.finish == finish_rule::opens || (in_finish && traits.finish != finish_rule::hides);
    for (unsigned left = std::min(leaves, 2 + below(traits.max_children - 1)); left > 0; --left) {
      const unsigned spare = leaves - left;
      const unsigned share = 1 + (left == 1 ? spare : below(1 + std::min(spare, 2 * spare / left)));
      made.children.push_back(generate(share, in_finish));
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
