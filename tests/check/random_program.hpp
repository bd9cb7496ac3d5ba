// Seeded random programs whose accesses are known, and their races by brute force.
#pragma once

#include <bitset>
#include <optional>
#include <random>
#include <set>
#include <vector>

namespace checked {

inline constexpr unsigned variables = 16, mutexes = 2, tokens = 3;

enum class shape {
  access,
  sequence,
  fork_join,
  finish,
  async,
  loop,
  reduce,
  pool,
  spawn,
  chain,
  graph,
  dataflow,
  pipeline
};

struct step {
  shape is = shape::access;
  std::vector<step> parts;
  /// For each part of a graph, pool or dataflow: its predecessors, its parent, or the tokens that it reads and writes.
  std::vector<unsigned> links;
  unsigned stages = 0, ordered_stages = 0, max_items = 0;  ///< A pipeline's parts go by item, and then by stage.
  unsigned variable = 0, offset = 0, size = 0, locks = 0;
  bool is_write = false;
};

class generator {
 public:
  explicit generator(unsigned seed) : random_(seed) {}

  step program() { return make(0, false); }

 private:
  unsigned below(unsigned limit) { return static_cast<unsigned>(random_() % limit); }

  step make(unsigned depth, bool may_async) {
    step made;
    if (depth > 0 && (budget_ <= 0 || below(depth + 2) > 1)) {
      made.variable = below(variables);
      made.size = 1U << below(4);
      made.offset = below(8 / made.size) * made.size;
      made.is_write = below(3) == 0;
      made.locks = below(2) * below(1U << mutexes);
      return made;
    }
    made.is = below(4) == 0 ? shape::sequence : static_cast<shape>(1 + below(12));
    if (made.is == shape::async && !may_async) made.is = shape::finish;
    const bool is_pair = made.is == shape::fork_join || made.is == shape::spawn || made.is == shape::chain;
    unsigned count = is_pair ? 2 : 1 + below(below(8) == 0 ? 24 : 6);
    if (made.is == shape::pipeline) {
      made.stages = 3, made.ordered_stages = below(8) | 1, made.max_items = 1 + below(4);
      count = 3 * (1 + below(5));
    }
    budget_ -= static_cast<int>(count);
    const bool hides_finish = made.is == shape::spawn || made.is == shape::chain;
    for (unsigned i = 0; i < count; ++i) {
      const unsigned earlier = (1U << i) - 1, some = below(1U << 24), others = below(1U << 24);
      made.links.push_back(made.is == shape::graph  ? (some | others * (count % 2)) & earlier
                           : made.is == shape::pool ? below(std::max(i, 1U))
                                                    : some & others);
      made.parts.push_back(make(depth + 1, made.is == shape::finish || (may_async && !hides_finish)));
    }
    return made;
  }

  std::mt19937 random_;
  int budget_ = 60;
};

/// Builds the dag node by node, with each node's ancestors as a bit set.
class reference {
 public:
  static std::set<unsigned> racy_variables(const step& program) {
    reference dag;
    ancestors unused;
    dag.run(program, {}, unused);
    std::set<unsigned> found;
    for (std::size_t later = 0; later < dag.accesses_.size(); ++later) {
      for (std::size_t earlier = 0; earlier < later; ++earlier) {
        const step &a = *dag.accesses_[earlier], &b = *dag.accesses_[later];
        const bool overlap = a.variable == b.variable && a.offset < b.offset + b.size && b.offset < a.offset + a.size;
        if (overlap && (a.is_write || b.is_write) && (a.locks & b.locks) == 0 && !dag.before_[later][earlier])
          found.insert(a.variable);
      }
    }
    return found;
  }

 private:
  using ancestors = std::bitset<256>;

  /// Returns what precedes the step's end, and adds its asyncs to `finish`.
  ancestors run(const step& self, ancestors start, ancestors& finish) {
    if (self.is == shape::access) {
      accesses_.push_back(&self);
      before_.push_back(start);
      return start.set(accesses_.size() - 1);
    }
    ancestors end = start, inner;
    std::vector<ancestors> ends;
    for (unsigned i = 0; i < self.parts.size(); ++i) {
      ancestors from = start;
      for (unsigned earlier = 0; earlier < i; ++earlier) {
        if (has_edge(self, earlier, i)) from |= ends[earlier];
      }
      ends.push_back(run(self.parts[i], from, self.is == shape::finish ? inner : finish));
      end |= ends.back();
    }
    if (self.is != shape::async) return end | inner;
    finish |= end;
    return start;
  }

  static bool has_edge(const step& self, unsigned from, unsigned to) {
    switch (self.is) {
      case shape::sequence:
      case shape::finish:
      case shape::async:
      case shape::chain:
        return true;
      case shape::graph:
        return (self.links[to] >> from & 1) != 0;
      case shape::pool:
        return self.links[to] == from;
      case shape::dataflow: {
        constexpr unsigned all = (1U << tokens) - 1;
        const unsigned a = self.links[from], b = self.links[to];
        return (((a >> tokens & (b | b >> tokens)) | (b >> tokens & a)) & all) != 0;
      }
      case shape::pipeline: {
        const unsigned stage = from % self.stages, distance = to / self.stages - from / self.stages;
        const bool is_ordered = (self.ordered_stages >> stage & 1) != 0;
        return distance == 0 || self.max_items == 1 ||
               (is_ordered && (to % self.stages == stage || distance >= self.max_items));
      }
      default:
        return false;
    }
  }

  std::vector<const step*> accesses_;
  std::vector<ancestors> before_;
};

}  // namespace checked
