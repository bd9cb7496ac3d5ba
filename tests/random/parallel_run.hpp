// Runs a program on spdag. Results travel in plain variables, so ThreadSanitizer judges every join.
#pragma once

#include <gtest/gtest.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <numeric>
#include <spdag/spdag.hpp>
#include <thread>
#include <utility>
#include <vector>

#include "random/continuation_steps.hpp"
#include "random/errands.hpp"
#include "random/future_steps.hpp"
#include "random/isolation_check.hpp"
#include "random/program.hpp"
#include "random/serial_run.hpp"
#include "random/server_steps.hpp"
#include "random/sync_steps.hpp"
#include "random/value.hpp"
#include "support/counted.hpp"
#include "support/errors.hpp"

namespace random_programs {

class parallel_run {
 public:
  parallel_run(const program& subject, const serial_run& oracle, spdag::scheduler& scheduler)
      : program_(subject), oracle_(oracle), scheduler_(scheduler), starts_(subject.size()), scopes_(subject.size()) {}

  /// Throws support::failure if the program fails.
  value operator()() {
    const job_body whole = [this] { return parcel{evaluate_root()}; };
    return (program_.root().variant % 7 < 2 ? scheduler_.submit(whole).get() : scheduler_.run(whole)).content;
  }

  /// How often each step began.
  const std::vector<int>& starts() const { return starts_; }

 private:
  using vertex = spdag::dag::vertex;
  using values = std::vector<value>;

  /// What a step inherits from those around it.
  struct context {
    std::atomic<std::uint64_t>* finish_sum = nullptr;
    const step* isolate = nullptr;  ///< The outermost.
    bool confined = false;
    bool may_be_cancelled = false;
  };

  struct scope {
    spdag::cancellation source;
    std::atomic<bool> noticed{false};
  };

  static value product(const values& parts) {
    return std::accumulate(parts.begin(), parts.end(), value(), std::multiplies<>());
  }

  void note_start(const step& self) { ++starts_[self.index()]; }

  static bool is_dag(const step& self) {
    return self.what() == kind::spawn || self.what() == kind::chain || self.what() == kind::moved;
  }

  tasks tasks_of(const step& self, context around) {
    tasks made;
    for (const step& child : self.children) {
      made.emplace_back([this, &child, around, held = support::counted()] { return evaluate(child, around); });
    }
    return made;
  }

  /// One program in four is recorded.
  value evaluate_root() {
    value result;
    const auto whole = [&] { result = evaluate(program_.root(), {}); };
    if (program_.root().variant / 256 % 4 == 0) {
      const spdag::profile found = spdag::record(whole);
      EXPECT_LE(found.span().count(), found.work().count());
    } else {
      whole();
    }
    return result;
  }

  value evaluate(const step& self, context around) {
    note_start(self);
    const isolation_check check(around.isolate);
    const value own = value::of(static_cast<std::uint64_t>(self.id));
    switch (self.what()) {
      case kind::leaf:
        return own;
      case kind::delay:
        let_others_run(self.variant);
        return own;
      case kind::fail:
        throw support::failure{self.id};
      case kind::handler:
        return handler(self, around, own);
      case kind::sequence:
        return sequence(self, around);
      case kind::fork_join:
        return fork_join(self, around);
      case kind::finish:
        return finish(self, around);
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
      case kind::fold:
        return spdag::parallel_fold(
            0, self.children.size(), [] { return value(); },
            [&](value& total, std::size_t i) { total = total * evaluate(self.children[i], around); },
            [](value& total, value&& more) { total = total * more; });
      case kind::pool:
        return pool(self, around);
      case kind::graph:
        return graph(self, around);
      case kind::work_first:
        return through_work_first(tasks_of(self, around), self.variant);
      case kind::coro:
        return through_coro(tasks_of(self, around), self.variant);
      case kind::spawn:
      case kind::chain:
      case kind::moved: {
        value result;
        spdag::dag::run(root_of(self, around, result), policy_of(self));
        return result;
      }
      case kind::run:
        around.confined = true;
        return scheduler_.run([&] { return sequence(self, around); });
      case kind::isolate:
        return isolate(self, around);
      case kind::submit:
      case kind::then:
      case kind::when_all:
      case kind::submitted_dag:
        return submit(self, self.what(), around);
      case kind::event:
        return through_event(tasks_of(self, around), order_of(self, around));
      case kind::promise:
        return through_promise(tasks_of(self, around), order_of(self, around), self.variant / 2);
      case kind::permit:
        return through_permit(tasks_of(self, around), order_of(self, around));
      case kind::mutex:
        return product(under_mutex(tasks_of(self, around), self.variant));
      case kind::semaphore:
        return product(under_semaphore(tasks_of(self, around), self.variant));
      case kind::pipeline:
        return through_pipeline(tasks_of(self, around), self.variant);
      case kind::dataflow:
        return through_dataflow(tasks_of(self, around), self.variant);
      case kind::channel:
        return through_channel(tasks_of(self, around), self.variant);
      case kind::task_group:
        return product(through_task_group(tasks_of(self, around)));
      case kind::when_any:
        return through_when_any(tasks_of(self, around), self.variant);
      case kind::cancellable:
        return cancellable(self, around, own);
      case kind::request:
        request(self);
        return own;
      case kind::withdraw:
        withdraw(self, around);
        return own;
    }
    return own;
  }

  value sequence(const step& self, context around) {
    value result;
    for (const step& child : self.children) result = result * evaluate(child, around);
    return result;
  }

  void expect_allowed(const step& self, const support::failure& caught) const {
    EXPECT_TRUE(oracle_.inside(self).may_throw(caught.id)) << "step " << self.id << " caught that of " << caught.id;
  }

  /// What returns has done all its work, cancelled or not.
  void expect_complete(const step& self, value result) const {
    EXPECT_TRUE(oracle_.inside(self).failures.empty()) << "a failure was lost in step " << self.id;
    EXPECT_EQ(result.digest(), oracle_.inside(self).result.digest()) << "in step " << self.id;
  }

  value handler(const step& self, context around, value fallback) {
    try {
      return sequence(self, around);
    } catch (const support::failure& caught) {
      expect_allowed(self, caught);
      return fallback;
    }
  }

  value cancellable(const step& self, context around, value fallback) {
    const bool is_requested = oracle_.may_be_cancelled(self);
    around.may_be_cancelled = around.may_be_cancelled || is_requested;
    scope& own = scopes_[self.index()];
    value result;
    bool returned = false;
    try {
      const bool completed = spdag::cancellable(own.source, [&] {
        result = sequence(self, around);
        returned = true;
      });
      EXPECT_TRUE(completed ? returned && !own.noticed : is_requested) << "step " << self.id << " gave " << completed;
      if (returned) expect_complete(self, result);
    } catch (const support::failure& caught) {
      if (!is_requested) throw;
      expect_allowed(self, caught);
    }
    return is_requested ? fallback : result;
  }

  void request(const step& self) {
    scope& target = scopes_[static_cast<std::size_t>(self.target)];
    target.source.request();
    if (self.variant % 2 == 0) return;
    EXPECT_TRUE(spdag::cancellation_requested()) << "in step " << self.id;
    target.noticed = true;
  }

  /// Half of the outermost isolates hold one OS lock, and half of all run on the thread's stack.
  value isolate(const step& self, context around) {
    std::unique_lock guard(os_lock_, std::defer_lock);
    if (around.isolate == nullptr) {
      around.isolate = &self;
      if (self.variant % 2 == 0) guard.lock();
    }
    around.confined = true;
    const auto body = [&] { return sequence(self, around); };
    return self.variant / 2 % 2 == 0 ? spdag::isolate(body) : spdag::on_thread_stack(body);
  }

  value submit(const step& self, kind form, context around) {
    const bool cancel = self.what() == kind::withdraw;
    const unsigned variant = self.variant / 4;
    if (form == kind::submit) return collect(submit_together(tasks_of(self, around)), cancel, variant).content;
    if (form == kind::then) return collect(submit_in_turn(tasks_of(self, around), variant), cancel, variant).content;
    value result;
    if (form == kind::when_all) {
      for (const parcel& each : collect(submit_each(tasks_of(self, around)), cancel, variant)) {
        result = result * each.content;
      }
    } else {
      collect(spdag::dag::submit(root_of(self, around, result), policy_of(self)), cancel, variant);
    }
    return result;
  }

  void withdraw(const step& self, context around) {
    around.may_be_cancelled = true;
    const kind form = std::array{kind::submit, kind::then, kind::when_all, kind::submitted_dag}[self.variant % 4];
    try {
      expect_complete(self, submit(self, form, around));
    } catch (const support::failure& caught) {
      expect_allowed(self, caught);
    } catch (const spdag::cancelled&) {  // The cancel came in time.
    }
  }

  static first_task order_of(const step& self, context around) {
    return around.may_be_cancelled || self.variant % 2 == 0 ? first_task::sender : first_task::receiver;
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

  value finish(const step& self, context around) {
    std::atomic<std::uint64_t> sum{0};
    around.finish_sum = &sum;
    const value body = spdag::finish([&] { return sequence(self, around); });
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
      loop_of_blocks(self.variant % 8, parts.size(), visit);
    }
    return product(parts);
  }

  /// Visits each index through a loop of blocks, or through one of the algorithms that are built on the loops.
  static void loop_of_blocks(unsigned variant, std::size_t count, const std::function<void(std::size_t)>& visit) {
    const auto block = [&](std::size_t first, std::size_t last) {
      for (; first < last; ++first) visit(first);
    };
    const auto never = [&](std::size_t i) { return visit(i), false; };
    std::vector<std::size_t> indices(count), kept(count);
    std::iota(indices.begin(), indices.end(), 0);
    if (variant == 0) {
      spdag::parallel_for_blocks(0, count, 3, block);
    } else if (variant == 1) {
      spdag::parallel_for_tiles({count, 1}, {2, 1}, [&](auto lo, auto hi) { block(lo[0], hi[0]); });
    } else if (variant == 2) {
      EXPECT_EQ(spdag::parallel_find_if(indices.begin(), indices.end(), never), indices.end());
    } else if (variant == 3) {
      EXPECT_EQ(spdag::parallel_copy_if(indices.begin(), indices.end(), kept.begin(), never), kept.begin());
    } else {
      spdag::parallel_for_blocks(0, count, block);
    }
  }

  /// The children form a heap, in which each task enqueues its two successors.
  value pool(const step& self, context around) {
    const auto visit = [&, held = support::counted()](spdag::task_pool<std::size_t>& queue, std::size_t i) {
      if (2 * i + 1 < self.children.size()) queue.enq(2 * i + 1);
      const value result = evaluate(self.children[i], around);
      if (2 * i + 2 < self.children.size()) queue.enq(2 * i + 2);
      return result.digest();
    };
    const auto order = self.variant % 2 == 0 ? spdag::task_order::newest_first : spdag::task_order::oldest_first;
    return value::of(spdag::execute_tasks(self.variant / 2 % 4, visit, std::size_t{0}, order));
  }

  /// The bits of the variant choose which earlier nodes each node follows.
  value graph(const step& self, context around) {
    values parts(self.children.size());
    std::vector<int> ended(parts.size());
    const auto follows = [&](std::size_t later, std::size_t earlier) {
      return (self.variant >> (3 * later + earlier) % 15) % 4 == 0;
    };
    spdag::graph whole;
    std::vector<spdag::graph::node> nodes;
    for (std::size_t i = 0; i < parts.size(); ++i) {
      nodes.push_back(whole.add([&, i, held = support::counted()] {
        for (std::size_t j = 0; j < i; ++j) {
          EXPECT_TRUE(!follows(i, j) || ended[j] == 1) << "a node overtook another in step " << self.id;
        }
        parts[i] = evaluate(self.children[i], around);
        ended[i] = 1;
      }));
      for (std::size_t j = 0; j < i; ++j) {
        if (follows(i, j)) nodes[i].succeed(nodes[j]);
      }
    }
    if (self.variant % 3 == 0) {
      for (std::size_t i = 0; i < nodes.size(); ++i) nodes[i].set_cost(static_cast<double>(i % 3));
    }
    spdag::graph outer;
    switch (self.variant % 5) {
      case 0:
        whole.run_only(nodes);
        break;
      case 1:
        outer.add_condition("ask", [] { return true; }).precede(outer.add_graph("whole", whole));
        outer.run();
        break;
      case 2:
        outer.add_while("once", [rounds = 0]() mutable { return rounds++ == 0; }, whole);
        outer.run();
        break;
      default:
        whole.run();
    }
    return product(parts);
  }

  static spdag::dag::incounter_policy policy_of(const step& self) {
    using policy = spdag::dag::incounter_policy;
    const std::array policies{policy(),         policy::dynamic(1),  policy::dynamic(0.3),
                              policy::fixed(2), policy::fetch_add(), policy::coin_only(0.3)};
    return policies[self.variant % policies.size()];
  }

  std::function<void(vertex&)> root_of(const step& self, context around, value& out) {
    return [this, &self, around, &out, held = support::counted()](vertex& root) { extend(root, self, around, out); };
  }

  void extend(vertex& from, const step& self, context around, value& out) {
    if (self.what() != kind::moved) return compose(from, self, around, out);
    const auto away = std::make_shared<vertex>(std::move(from));
    const auto resume = [this, away, &self, around, &out] { compose(*away, self, around, out); };
    if (around.confined || self.variant % 3 == 0) {
      errands_.on_new_thread(resume);
    } else {
      errands_.as_new_job(resume);
    }
  }

  /// Makes vertices for the children of a step, and one more that writes their product to `out`.
  void compose(vertex& from, const step& self, context around, value& out) {
    auto parts = std::make_unique<values>(self.children.size());
    const auto first = [this, &self, around, &slots = *parts](vertex& v) {
      split(v, self, around, slots, 0, slots.size());
    };
    from.chain(first, [&out, parts = std::move(parts), held = support::counted()](vertex&) { out = product(*parts); });
  }

  void fill(vertex& from, const step& self, context around, value& out) {
    if (is_dag(self)) {
      note_start(self);
      extend(from, self, around, out);
    } else if (self.what() == kind::fail && self.variant % 2 == 0) {
      note_start(self);
      from.fail(std::make_exception_ptr(support::failure{self.id}));
    } else {
      out = evaluate(self, around);
    }
  }

  void split(vertex& from, const step& self, context around, values& slots, std::size_t first, std::size_t last) {
    if (last - first == 1) return fill(from, self.children[first], around, slots[first]);
    const auto part = [&](std::size_t low, std::size_t high) {
      return [this, &self, around, &slots, low, high, held = support::counted()](vertex& v) {
        split(v, self, around, slots, low, high);
      };
    };
    const std::size_t middle = first + 1 + self.variant % (last - first - 1);
    if (self.what() == kind::chain) {
      from.chain(part(first, middle), part(middle, last));
    } else {
      from.spawn(part(first, middle), part(middle, last));
    }
  }

  const program& program_;
  const serial_run& oracle_;
  spdag::scheduler& scheduler_;
  std::vector<int> starts_;
  std::vector<scope> scopes_;
  std::mutex os_lock_;
  errands errands_;
};

}  // namespace random_programs
