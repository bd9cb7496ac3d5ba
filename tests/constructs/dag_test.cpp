#include <array>
#include <atomic>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <thread>
#include <type_traits>
#include <utility>
#include <vector>

#include "support/errors.hpp"
#include "support/fixture.hpp"
#include "support/workloads.hpp"

namespace {

using spdag::dag::incounter_policy;
using spdag::dag::vertex;
using support::counted;
using support::failure;
using support::failure_of;
using support::rendezvous;
using body = std::function<void(vertex&)>;

static_assert(!std::is_copy_constructible_v<vertex> && !std::is_copy_assignable_v<vertex>);
static_assert(std::is_nothrow_move_constructible_v<vertex> && std::is_move_assignable_v<vertex>);

void nothing(vertex& /*self*/) {}

body must_not_run() {
  return [held = counted()](vertex&) { ADD_FAILURE() << "a body ran that should have been destroyed unrun"; };
}

/// Counts the leaves of a ternary tree. Each `then` owns the slots that its first vertex's dag writes.
void count_leaves(vertex& self, int depth, int& out) {
  if (depth == 0) {
    out = 1;
    return;
  }
  auto slots = std::make_unique<std::array<int, 3>>();
  const auto part = [depth, &slots = *slots](std::size_t i) {
    return [depth, &slot = slots[i]](vertex& v) { count_leaves(v, depth - 1, slot); };
  };
  self.chain([a = part(0), b = part(1), c = part(2)](vertex& v) { v.spawn(a, [b, c](vertex& w) { w.spawn(b, c); }); },
             [&out, slots = std::move(slots)](vertex&) { out = (*slots)[0] + (*slots)[1] + (*slots)[2]; });
}

/// A plain thread that takes a vertex from a body, and uses it later.
class completer {
 public:
  explicit completer(body use)
      : thread_([this, use = std::move(use)] {
          ASSERT_TRUE(given_.wait());
          use(*held_);
          held_.reset();
        }) {}
  ~completer() { thread_.join(); }

  body taker() {
    return [this](vertex& self) {
      held_.emplace(std::move(self));
      given_.arrive();
    };
  }

 private:
  rendezvous given_{1};
  std::optional<vertex> held_;
  std::thread thread_;
};

SPDAG_SUITE(dag);

SPDAG_TEST(dag, nested_chains_and_spawns_work_under_every_policy) {
  for (const incounter_policy policy :
       {incounter_policy(), incounter_policy::dynamic(0), incounter_policy::dynamic(0.5), incounter_policy::dynamic(1),
        incounter_policy::coin_only(0), incounter_policy::coin_only(0.5), incounter_policy::coin_only(1),
        incounter_policy::fixed(0), incounter_policy::fixed(2), incounter_policy::fetch_add()}) {
    int leaves = 0;
    spdag::dag::run([&](vertex& root) { count_leaves(root, 7, leaves); }, policy);
    EXPECT_EQ(leaves, 2187);
  }
}

SPDAG_TEST(dag, chains_run_in_order_however_they_nest) {
  std::vector<int> order;
  const auto note = [&](int step) -> body { return [&order, step](vertex&) { order.push_back(step); }; };
  const auto chain = [](body first, body then) -> body { return [=](vertex& v) { v.chain(first, then); }; };
  spdag::dag::run(chain(chain(note(1), chain(note(2), note(3))), chain(chain(note(4), note(5)), note(6))));
  EXPECT_EQ(order, (std::vector{1, 2, 3, 4, 5, 6}));
}

SPDAG_TEST(dag, bodies_may_be_move_only_mutable_or_plain_functions) {
  std::atomic<int> total{0};
  const auto add = [&](int value) {
    return [&total, owned = std::make_unique<int>(value)](vertex&) mutable { total += *std::exchange(owned, nullptr); };
  };
  spdag::dag::run(add(1));
  spdag::dag::run([&](vertex& root) { root.spawn(add(2), add(4)); });
  spdag::dag::run([&](vertex& root) { root.chain(add(8), add(16)); });
  spdag::dag::run([&](vertex& root) { root.spawn(nothing, add(32)); });
  spdag::dag::run([&](vertex& root) { root.chain(&nothing, add(64)); });
  spdag::dag::run(nothing);
  EXPECT_EQ(total, 127);
}

SPDAG_TEST(dag, bodies_may_be_large_and_over_aligned) {
  struct alignas(256) wide {
    void operator()(vertex& /*self*/) const {
      const volatile auto address = reinterpret_cast<std::uintptr_t>(this);
      if (address % 256 == 0) *total += words.back();
    }
    std::atomic<int>* total;
    std::array<int, 1000> words;
  };
  std::atomic<int> total{0};
  wide task{&total, {}};
  task.words.back() = 1;
  spdag::dag::run([&](vertex& root) { root.chain([&](vertex& v) { v.spawn(task, task); }, task); });
  EXPECT_EQ(total, 3);
}

SPDAG_TEST(dag, a_body_may_use_other_constructs_before_and_after_its_operation) {
  std::atomic<long> total{0};
  const auto inner = [&](vertex&) {
    int leaves = 0;
    spdag::dag::run([&](vertex& root) { count_leaves(root, 4, leaves); });
    total += leaves;
  };
  spdag::dag::run([&](vertex& root) {
    total += support::fib(15);
    root.spawn(inner, inner);
    total += support::fib(15);
  });
  EXPECT_EQ(total, 2 * 610 + 2 * 81);
}

SPDAG_TEST(dag, the_captures_of_a_body_die_when_it_returns) {
  completer io([](vertex& v) {
    EXPECT_TRUE(support::eventually([] { return counted::live() == 0; }));
    v.signal();
  });
  spdag::dag::run([&](vertex& root) {
    root.chain([&, held = counted()](vertex& v) { v.spawn([held = counted()](vertex&) {}, io.taker()); }, nothing);
  });
}

const std::array<std::pair<const char*, body>, 4> operations{{
    {"spawn", [](vertex& v) { v.spawn([held = counted()](vertex&) {}, nothing); }},
    {"chain", [](vertex& v) { v.chain(nothing, [held = counted()](vertex&) {}); }},
    {"signal", [](vertex& v) { v.signal(); }},
    {"fail", [](vertex& v) { v.fail(std::make_exception_ptr(failure{1})); }},
}};

SPDAG_TEST(dag, a_second_operation_is_a_usage_error_and_has_no_effect) {
  for (const auto& first : operations) {
    for (const auto& second : operations) {
      SCOPED_TRACE(testing::Message() << first.first << " then " << second.first);
      const auto twice = [&](vertex& v) {
        first.second(v);
        EXPECT_THROW(second.second(v), spdag::usage_error);
      };
      EXPECT_EQ(failure_of([&] { spdag::dag::run(twice); }), &first == &operations.back() ? 1 : -1);
    }
  }
}

SPDAG_TEST(dag, an_operation_on_a_moved_from_vertex_is_a_usage_error) {
  for (const auto& operation : operations) {
    spdag::dag::run([&](vertex& v) {
      vertex taken = std::move(v);
      EXPECT_THROW(operation.second(v), spdag::usage_error) << operation.first;
      taken.signal();
    });
  }
}

SPDAG_TEST(dag, dropping_an_unused_vertex_fails_the_dag) {
  const auto drop = [](vertex& v) { const vertex dropped = std::move(v); };
  EXPECT_THROW(spdag::dag::run([&](vertex& root) { root.chain(drop, must_not_run()); }), spdag::usage_error);
  completer forgetful(nothing);
  EXPECT_THROW(spdag::dag::run(forgetful.taker()), spdag::usage_error);
}

SPDAG_TEST(dag, assigning_over_an_unused_vertex_fails_the_dag) {
  const auto overwrite = [](vertex& v) {
    vertex taken = std::move(v);
    vertex used = std::move(taken);
    taken = std::move(used);
    taken = vertex();
  };
  EXPECT_THROW(spdag::dag::run(overwrite), spdag::usage_error);
}

SPDAG_TEST(dag, a_vertex_that_is_moved_back_is_signalled_on_return) {
  bool ended = false;
  const auto there_and_back = [](vertex& v) {
    vertex taken = std::move(v);
    v = std::move(taken);
  };
  spdag::dag::run([&](vertex& root) { root.chain(there_and_back, [&](vertex&) { ended = true; }); });
  EXPECT_TRUE(ended);
}

SPDAG_TEST(dag, a_throw_after_the_operation_still_fails_the_dag) {
  for (std::size_t i = 0; i < 3; ++i) {
    const auto late = [&](vertex& v) {
      operations[i].second(v);
      throw failure{2};
    };
    EXPECT_EQ(failure_of([&] { spdag::dag::run(late); }), 2) << operations[i].first;
  }
}

SPDAG_TEST(dag, a_failure_destroys_every_waiting_then_unrun) {
  const body fail = operations.back().second;
  const auto inner = [&](vertex& v) { v.chain(fail, must_not_run()); };
  EXPECT_EQ(failure_of([&] { spdag::dag::run([&](vertex& root) { root.chain(inner, must_not_run()); }); }), 1);
}

SPDAG_TEST(dag, failing_with_no_exception_does_not_pass_for_success) {
  const auto fail = [](vertex& v) { v.fail(nullptr); };
  EXPECT_THROW(spdag::dag::run([&](vertex& root) { root.chain(fail, must_not_run()); }), std::logic_error);
}

SPDAG_TEST(dag, a_body_that_throws_when_copied_fails_the_dag_and_leaks_nothing) {
  struct brittle {
    brittle() = default;
    brittle(const brittle& /*other*/) { throw failure{5}; }
    void operator()(vertex& /*self*/) const { ADD_FAILURE() << "a body that was never built ran"; }
  };
  const brittle bad;
  const auto good = [held = counted()](vertex&) {};
  EXPECT_EQ(failure_of([&] { spdag::dag::run([&](vertex& v) { v.spawn(good, bad); }); }), 5);
  EXPECT_EQ(failure_of([&] { spdag::dag::run([&](vertex& v) { v.spawn(bad, good); }); }), 5);
  EXPECT_EQ(failure_of([&] { spdag::dag::run([&](vertex& v) { v.chain(good, bad); }); }), 5);
  EXPECT_EQ(failure_of([&] { spdag::dag::run([&](vertex& v) { v.chain(bad, good); }); }), 5);
}

SPDAG_SUITE(moved_vertex);

SPDAG_TEST(moved_vertex, a_plain_thread_can_go_on_with_the_dag) {
  int leaves = 0;
  int seen = 0;
  completer chains([&](vertex& v) { count_leaves(v, 5, leaves); });
  completer spawns([&](vertex& v) { v.spawn(chains.taker(), nothing); });
  spdag::dag::run([&](vertex& root) { root.chain(spawns.taker(), [&](vertex&) { seen = leaves; }); });
  EXPECT_EQ(seen, 243);
}

SPDAG_TEST(moved_vertex, a_plain_thread_can_fail_the_dag) {
  completer io(operations.back().second);
  EXPECT_EQ(failure_of([&] { spdag::dag::run([&](vertex& root) { root.chain(io.taker(), must_not_run()); }); }), 1);
}

SPDAG_TEST(moved_vertex, its_bodies_run_on_the_dags_scheduler_whoever_uses_it) {
  std::atomic<unsigned> total{0};
  const auto note = [&](vertex&) { total += spdag::worker_count(); };
  spdag::scheduler other(5);
  completer io([&](vertex& v) { other.run([&] { v.spawn(note, note); }); });
  spdag::dag::run([&](vertex& root) { root.chain(io.taker(), note); });
  EXPECT_EQ(total, 3 * test.workers());
}

SPDAG_TEST(moved_vertex, a_body_of_another_dag_can_use_it) {
  std::atomic<int> ran{0};
  const auto note = [&](vertex&) { ++ran; };
  spdag::dag::run([&](vertex& outer) {
    vertex taken = std::move(outer);
    const auto inner = [&](vertex&) {
      taken.spawn(note, note);
      throw failure{1};
    };
    EXPECT_EQ(failure_of([&] { spdag::dag::run(inner); }), 1);
  });
  EXPECT_EQ(ran, 2);
}

SPDAG_TEST(moved_vertex, holds_no_worker) {
  constexpr std::size_t count = 2000;
  std::vector<std::optional<vertex>> parked(count);
  std::atomic<std::size_t> missing{count};
  const std::function<void(vertex&, std::size_t)> park = [&](vertex& self, std::size_t index) {
    const auto own = [&, index](vertex& v) {
      parked[index].emplace(std::move(v));
      if (--missing > 0) return;
      for (std::optional<vertex>& each : parked) each->signal();
    };
    if (index + 1 == count) return own(self);
    self.spawn(own, [&, index](vertex& v) { park(v, index + 1); });
  };
  spdag::dag::run(
      [&](vertex& root) { root.chain([&](vertex& v) { park(v, 0); }, [&](vertex&) { EXPECT_EQ(missing, 0U); }); });
}

SPDAG_TEST(moved_vertex, keeps_a_failed_dag_and_its_then_alive) {
  std::atomic<bool> ended{false};
  rendezvous thrown(1);
  completer io([&](vertex& v) {
    EXPECT_TRUE(thrown.wait());
    EXPECT_TRUE(support::stays_false([&] { return ended || counted::live() == 0; }));
    v.signal();
  });
  // A body's captures die once the dag has seen its exception, however long the unwinding takes.
  auto first = [&, seen = std::shared_ptr<void>(nullptr, [&](void*) { thrown.arrive(); })](vertex& v) {
    io.taker()(v);
    throw std::range_error("first");
  };
  EXPECT_THROW(spdag::dag::run([&](vertex& root) { root.chain(std::move(first), must_not_run()); }), std::range_error);
  ended = true;
}

SPDAG_TEST(moved_vertex, bodies_given_to_a_failed_dag_are_destroyed_unrun) {
  const auto root = [](vertex& self) {
    auto parked = std::make_shared<std::optional<vertex>>();
    const auto either = [parked, mutex = std::make_shared<std::mutex>()](vertex& v) {
      const std::lock_guard lock(*mutex);
      if (!parked->has_value()) {
        parked->emplace(std::move(v));
        return;
      }
      v.fail(std::make_exception_ptr(failure{1}));
      (*parked)->spawn(must_not_run(), must_not_run());
    };
    self.spawn(either, either);
  };
  EXPECT_EQ(failure_of([&] { spdag::dag::run(root); }), 1);
}

SPDAG_SUITE_AT(running_body, support::plural_worker_counts);

SPDAG_TEST(running_body, keeps_the_dag_from_ending_after_it_has_signalled) {
  std::atomic<bool> ended{false};
  std::atomic<int> returned{0};
  rendezvous both(2);
  const auto linger = [&, caller = std::this_thread::get_id()](vertex& v) {
    EXPECT_TRUE(both.meet());
    v.signal();
    if (std::this_thread::get_id() != caller && support::stays_false([&] { return ended.load(); })) ++returned;
  };
  spdag::dag::run([&](vertex& root) { root.spawn(linger, linger); });
  EXPECT_GE(returned, 1);
  ended = true;
}

SPDAG_TEST(running_body, keeps_then_alive_after_its_sibling_has_failed) {
  rendezvous both(2);
  const auto fail = [&](vertex&) {
    EXPECT_TRUE(both.meet());
    throw std::range_error("sibling");
  };
  const auto linger = [&](vertex&) {
    EXPECT_TRUE(both.meet());
    EXPECT_TRUE(support::stays_false([] { return counted::live() == 0; }));
  };
  const auto first = [&](vertex& v) { v.spawn(fail, linger); };
  EXPECT_THROW(spdag::dag::run([&](vertex& root) { root.chain(first, must_not_run()); }), std::range_error);
}

}  // namespace
