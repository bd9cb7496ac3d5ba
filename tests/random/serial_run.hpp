// What a program means, worked out with no call of spdag.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "random/program.hpp"
#include "random/value.hpp"

namespace random_programs {

struct outcome {
  value result;               ///< Has a meaning only if there are no failures.
  std::uint64_t escaped = 0;  ///< The sum of the digests of the asyncs that an outer finish waits for.
  std::vector<int> failures;  ///< The steps whose exceptions may come out. If there are any, one must.

  bool may_throw(int id) const { return std::find(failures.begin(), failures.end(), id) != failures.end(); }
};

class serial_run {
 public:
  explicit serial_run(const program& subject) : notes_(subject.size()), whole_(evaluate(subject.root())) {
    mark_certain(subject.root());
  }

  const outcome& whole() const { return whole_; }

  /// The outcome of a step's children, if nothing cancels them.
  const outcome& inside(const step& self) const { return notes_[self.index()].inside; }

  /// Whether the step is a withdraw, or a cancellable that some request names.
  bool may_be_cancelled(const step& self) const { return notes_[self.index()].may_be_cancelled; }

  /// Whether no failure or cancellation can keep a step from starting.
  bool must_start(std::size_t index) const { return notes_[index].must_start; }

 private:
  struct note {
    outcome inside;
    bool may_be_cancelled = false;
    bool must_start = false;
  };

  outcome evaluate(const step& self) {
    outcome& all = notes_[self.index()].inside;
    const bool first_failure_wins = self.what() == kind::then || self.what() == kind::when_all;
    std::uint64_t digests = 0;
    for (const step& child : self.children) {
      const outcome part = evaluate(child);
      all.result = all.result * part.result;
      all.escaped += part.escaped;
      if (!first_failure_wins || all.failures.empty()) {
        all.failures.insert(all.failures.end(), part.failures.begin(), part.failures.end());
      }
      digests += part.result.digest();
    }
    const value own = value::of(static_cast<std::uint64_t>(self.id));
    switch (self.what()) {
      case kind::leaf:
      case kind::delay:
        return {own, 0, {}};
      case kind::fail:
        return {own, 0, {self.id}};
      case kind::handler:
        return all.failures.empty() ? all : outcome{own, 0, {}};
      case kind::request:
        notes_[static_cast<std::size_t>(self.target)].may_be_cancelled = true;
        return {own, 0, {}};
      case kind::withdraw:
        notes_[self.index()].may_be_cancelled = true;
        return {own, 0, {}};
      case kind::cancellable:
        return may_be_cancelled(self) ? outcome{own, 0, {}} : all;
      case kind::async:
        return {own, all.escaped + all.result.digest(), all.failures};
      case kind::finish:
        return {all.result * value::of(all.escaped), 0, all.failures};
      case kind::pool:
        return {value::of(digests), all.escaped, all.failures};
      default:
        return all;
    }
  }

  void mark_certain(const step& self) {
    notes_[self.index()].must_start = true;
    if (may_be_cancelled(self) || !inside(self).failures.empty()) return;
    for (const step& child : self.children) mark_certain(child);
  }

  std::vector<note> notes_;
  outcome whole_;
};

}  // namespace random_programs
