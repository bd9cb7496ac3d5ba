// Runs a program on spdag. Results travel in plain variables, so ThreadSanitizer judges every join.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <numeric>
#include <spdag/spdag.hpp>
#include <thread>
#include <vector>

#include "random/program.hpp"
#include "random/serial_run.hpp"
#include "random/value.hpp"
#include "support/counted.hpp"
#include "support/errors.hpp"

namespace random_programs {

class parallel_run {
 public:
  parallel_run(const program& subject, spdag::scheduler& scheduler)
      : program_(subject), scheduler_(scheduler), starts_(subject.size()) {}

  /// Throws support::failure if the program fails.
  value operator()() {
    return scheduler_.run([this] { return evaluate(program_.root(), {}); });
  }

  /// How often each step began.
  const std::vector<int>& starts() const { return starts_; }

 private:
  using vertex = spdag::dag::vertex;
  using values = std::vector<value>;

  /// What a step inherits from those around it.
  struct context {
    std::atomic<std::uint64_t>* finish_sum = nullptr;
  };

  static value product(const values& parts) {
    return std::accumulate(parts.begin(), parts.end(), value(), std::multiplies<>());
  }

  void note_start(const step& self) { ++starts_[static_cast<std::size_t>(self.id)]; }

  value evaluate(const step& self, context around) {
    note_start(self);
    const value own = value::of(static_cast<std::uint64_t>(self.id));
    switch (self.what()) {
      case kind::leaf:
        return own;
      case kind::delay:
        std::this_thread::yield();
        return own;
      case kind::fail:
        throw support::failure{self.id};
      case kind::handler:
        return handler(self, own);
      case kind::sequence:
        return sequence(self, around);
      case kind::fork_join:
        return fork_join(self, around);
      case kind::finish:
        return finish(self);
      case kind::async:
        spdag::async([this, &self, around, held = support::counted()] {
          // Needs no pair: the finish orders this before the load.
          around.finish_sum->fetch_add(sequence(self, around).digest(), std::memory_order_relaxed);
        });
        return own;
      case kind::loop:
      case kind::stepped_loop:
      case kind::blocks:
        return loop(self, around);
      case kind::reduce:
        return spdag::parallel_reduce(
            0, self.children.size(), value(), [&](std::size_t i) { return evaluate(self.children[i], around); },
            std::multiplies<>());
      case kind::pool:
        return pool(self, around);
      case kind::spawn:
      case kind::chain:
        return dag(self);
      case kind::run:
        return scheduler_.run([&] { return sequence(self, {}); });
    }
    return own;
  }

  value sequence(const step& self, context around) {
    value result;
    for (const step& child : self.children) result = result * evaluate(child, around);
    return result;
  }

  value handler(const step& self, value fallback) {
    try {
      return sequence(self, {});
    } catch (const support::failure& caught) {
      const auto lets_out = [&](const step& child) { return run_serially(child).may_throw(caught.id); };
      EXPECT_TRUE(std::any_of(self.children.begin(), self.children.end(), lets_out))
          << "handler " << self.id << " caught the failure of step " << caught.id;
      return fallback;
    }
  }

  value fork_join(const step& self, context around) {
    const auto branch = [&](std::size_t i) {
      return [&, i] { return i < self.children.size() ? evaluate(self.children[i], around) : value(); };
    };
    if (self.children.size() <= 2) {
      const auto [a, b] = spdag::fork_join(branch(0), branch(1));
      return a * b;
    }
    const auto [a, b, c, d] = spdag::fork_join(branch(0), branch(1), branch(2), branch(3));
    return a * b * c * d;
  }

  value finish(const step& self) {
    std::atomic<std::uint64_t> sum{0};
    const value body = spdag::finish([&] { return sequence(self, {&sum}); });
    return body * value::of(sum.load(std::memory_order_relaxed));  // Needs no pair: every async has ended.
  }

  value loop(const step& self, context around) {
    values parts(self.children.size());
    const auto visit = [&](std::size_t i) { parts[i] = evaluate(self.children[i], around); };
    if (self.what() == kind::loop) {
      spdag::parallel_for(0, parts.size(), visit);
    } else if (self.what() == kind::stepped_loop) {
      const long stride = std::array{-5L, -1L, 2L, 7L}[self.variant % 4];
      spdag::parallel_for(3L, 3 + stride * static_cast<long>(parts.size()), stride,
                          [&](long i) { visit(static_cast<std::size_t>((i - 3) / stride)); });
    } else {
      spdag::parallel_for_blocks(0, parts.size(), [&](std::size_t first, std::size_t last) {
        for (; first < last; ++first) visit(first);
      });
    }
    return product(parts);
  }

  /// The children form a heap, in which each task enqueues its two successors.
  value pool(const step& self, context around) {
    const auto visit = [&, held = support::counted()](spdag::task_pool<std::size_t>& tasks, std::size_t i) {
      if (2 * i + 1 < self.children.size()) tasks.enq(2 * i + 1);
      const value result = evaluate(self.children[i], around);
      if (2 * i + 2 < self.children.size()) tasks.enq(2 * i + 2);
      return result.digest();
    };
    const auto order = self.variant % 2 == 0 ? spdag::task_order::newest_first : spdag::task_order::oldest_first;
    return value::of(spdag::execute_tasks(self.variant / 2 % 4, visit, std::size_t{0}, order));
  }

  value dag(const step& self) {
    using policy = spdag::dag::incounter_policy;
    const std::array policies{policy(), policy::dynamic(1), policy::dynamic(0.3), policy::fixed(2),
                              policy::fetch_add()};
    value result;
    spdag::dag::run([&](vertex& root) { compose(root, self, result); }, policies[self.variant % policies.size()]);
    return result;
  }

  /// Makes vertices for the children of a spawn or a chain, and one more that writes their product to `out`.
  void compose(vertex& from, const step& self, value& out) {
    auto parts = std::make_unique<values>(self.children.size());
    const auto first = [this, &self, &slots = *parts](vertex& v) { split(v, self, slots, 0, slots.size()); };
    from.chain(first, [&out, parts = std::move(parts), held = support::counted()](vertex&) { out = product(*parts); });
  }

  void split(vertex& from, const step& self, values& slots, std::size_t first, std::size_t last) {
    if (last - first == 1) {
      const step& child = self.children[first];
      if (child.what() == kind::spawn || child.what() == kind::chain) {
        note_start(child);
        compose(from, child, slots[first]);
      } else {
        slots[first] = evaluate(child, {});
      }
      return;
    }
    const auto part = [&](std::size_t low, std::size_t high) {
      return
          [this, &self, &slots, low, high, held = support::counted()](vertex& v) { split(v, self, slots, low, high); };
    };
    const std::size_t middle = first + 1 + self.variant % (last - first - 1);
    if (self.what() == kind::spawn) {
      from.spawn(part(first, middle), part(middle, last));
    } else {
      from.chain(part(first, middle), part(middle, last));
    }
  }

  const program& program_;
  spdag::scheduler& scheduler_;
  std::vector<int> starts_;
};

}  // namespace random_programs
