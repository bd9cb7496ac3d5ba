#include <algorithm>
#include <array>
#include <memory>
#include <numeric>
#include <random>
#include <thread>
#include <vector>

#include "support/errors.hpp"
#include "support/fixture.hpp"
#include "support/scale.hpp"
#include "support/waiting.hpp"

namespace {

using spdag::reads;
using spdag::task_flow;
using spdag::writes;

SPDAG_SUITE(dataflow);
SPDAG_SUITE_AT(dataflow_in_parallel, support::plural_worker_counts);

/// Passes `emit` the arguments of `add` for each task of a random program. An object may be named twice in one task.
template <class Emit>
void random_flow(unsigned seed, std::vector<std::uint64_t>& cells, int tasks, Emit emit) {
  std::mt19937 random(seed);
  for (int i = 0; i < tasks; ++i) {
    std::uint64_t &a = cells[random() % cells.size()], &b = cells[random() % cells.size()];
    std::uint64_t &c = cells[random() % cells.size()], &d = cells[random() % cells.size()];
    const std::uint64_t salt = random();
    switch (random() % 5) {
      case 0:
        emit(writes(a), [&a, salt] { a = a * 31 + salt; });
        break;
      case 1:
        emit(reads(a, b, c), writes(d), [&] { d = d * 3 + a * 5 + b * 7 + c + 1; });
        break;
      case 2:
        emit(writes(a, b), reads(c), [&, salt] { std::swap(a, b), a += c + salt; });
        break;
      case 3:
        // One object that many read, and tasks that are large or that wait.
        emit(reads(cells[0]), writes(a), [&, ballast = std::array<std::uint64_t, 70>{salt}] {
          if (ballast[0] % 16 == 0) spdag::yield();
          a = a * 9 + cells[0] + ballast[0];
        });
        break;
      default:
        emit(reads(a), writes(b, c), [&] { spdag::fork_join([&] { b ^= a >> 3; }, [] {}), c = c * 11 + b; });
    }
  }
}

SPDAG_TEST(dataflow, gives_the_result_of_a_serial_run_on_random_programs) {
  for (unsigned seed = 0; seed < 12; ++seed) {
    std::vector<std::uint64_t> cells(std::size_t{1} << seed), expected = cells;
    const int tasks = seed % 4 == 3 ? 5000 : support::scaled(1000);
    random_flow(seed, expected, tasks, [](auto... args) { std::get<sizeof...(args) - 1>(std::tie(args...))(); });
    spdag::dataflow(
        [&](task_flow& flow) { random_flow(seed, cells, tasks, [&](auto... args) { flow.add(args...); }); });
    ASSERT_EQ(cells, expected) << "seed " << seed;
  }
}

SPDAG_TEST(dataflow, takes_every_form_of_add) {
  struct alignas(256) aligned {
    void operator()() const {
      EXPECT_EQ(reinterpret_cast<std::uintptr_t>(this) % 256, 0U);
      ++calls;
    }
    std::atomic<int>& calls;
  };
  std::atomic<int> calls{0};
  const int constant = 1;
  int value = 0;
  spdag::dataflow([](task_flow&) {});
  spdag::dataflow([&](task_flow& flow) {
    flow.add([&] { ++calls; });
    flow.add(std::string("name"), aligned{calls});
    flow.add("none", reads(), writes(), aligned{calls});
    flow.add(writes(value), [&, owned = std::make_unique<int>(2)]() mutable { value = ++*owned; });
    flow.add(reads(constant), writes(value), reads(value), [&] { value += constant; });
  });
  EXPECT_EQ(calls, 3);
  EXPECT_EQ(value, 4);
}

SPDAG_TEST(dataflow_in_parallel, runs_readers_side_by_side_while_the_body_blocks) {
  int value = 0;
  support::rendezvous both(2), has_begun(2);
  spdag::dataflow([&](task_flow& flow) {
    flow.add(writes(value), [&] { value = 1, has_begun.arrive(); });
    EXPECT_TRUE(has_begun.meet());
    for (int i = 0; i < 2; ++i) flow.add(reads(value), [&] { EXPECT_TRUE(both.meet() && value == 1); });
    flow.add(writes(value), [&] { value = 2; });
  });
  EXPECT_EQ(value, 2);
}

SPDAG_TEST(dataflow, keeps_few_tasks_pending_and_goes_on_past_a_slow_one) {
  spdag::event last_is_added;
  long total = 0, most_alive = 0;
  const long before = support::counted::live();
  spdag::dataflow([&](task_flow& flow) {
    flow.add([&] { last_is_added.wait(); });
    for (int i = 0; i < 10'000; ++i) {
      flow.add(writes(total), [&, held = support::counted()] { ++total; });
      most_alive = std::max(most_alive, support::counted::live() - before);
    }
    last_is_added.set();
  });
  EXPECT_EQ(total, 10'000);
  EXPECT_LE(most_alive, 2048);
}

SPDAG_TEST(dataflow, stops_an_endless_body_when_a_task_throws) {
  int value = 0;
  const auto body = [&](task_flow& flow) {
    flow.add(writes(value), [held = support::counted()] { throw support::failure{7}; });
    for (;;) flow.add(reads(value), [held = support::counted()] { ADD_FAILURE(); });
  };
  EXPECT_EQ(support::failure_of([&] { spdag::dataflow(body); }), 7);
}

SPDAG_TEST(dataflow, destroys_the_pending_tasks_when_the_body_throws) {
  int value = 0;
  const auto body = [&](task_flow& flow) {
    for (int i = 0; i < 3000; ++i) flow.add(writes(value), [&, held = support::counted()] { ++value; });
    throw support::failure{3};
  };
  EXPECT_EQ(support::failure_of([&] { spdag::dataflow(body); }), 3);
}

SPDAG_TEST(dataflow, goes_on_after_a_callable_could_not_be_copied) {
  struct fragile {
    fragile() = default;
    fragile(const fragile& /*other*/) { throw support::failure{5}; }
    void operator()() const { ADD_FAILURE(); }
  };
  int value = 0;
  spdag::dataflow([&](task_flow& flow) {
    flow.add(writes(value), [&] { value = 1; });
    const fragile original;
    EXPECT_EQ(support::failure_of([&] { flow.add(writes(value), original); }), 5);
    flow.add(writes(value), [&] { value *= 2; });
  });
  EXPECT_EQ(value, 2);
}

SPDAG_TEST(dataflow, starts_no_task_after_a_cancellation) {
  spdag::cancellation stop;
  int value = 0;
  const auto body = [&](task_flow& flow) {
    flow.add(writes(value), [&] { stop.request(); });
    for (int i = 0; i < 100; ++i) flow.add(writes(value), [held = support::counted()] { ADD_FAILURE(); });
  };
  EXPECT_FALSE(spdag::cancellable(stop, [&] { spdag::dataflow(body); }));
}

SPDAG_TEST(dataflow, lets_only_the_body_add) {
  const auto is_refused = [](task_flow& flow) {
    return support::throws_naming<spdag::usage_error>("only the body", [&] { flow.add([] { ADD_FAILURE(); }); });
  };
  task_flow* kept = nullptr;
  spdag::dataflow([&](task_flow& flow) {
    kept = &flow;
    // The first tasks run while the body waits for room, and the last on its fiber after it has returned.
    for (int i = 0; i < 2100; ++i) {
      flow.add([&, i] { EXPECT_TRUE(i % 100 != 99 || is_refused(flow)); });
    }
    std::thread([&] { EXPECT_TRUE(is_refused(flow)); }).join();
    spdag::submit([&] { EXPECT_TRUE(is_refused(flow)); }).get();
  });
  EXPECT_TRUE(is_refused(*kept));
}

SPDAG_TEST(dataflow, refuses_an_add_from_inside_another_construct) {
  int added = 0;
  spdag::dataflow([&](task_flow& flow) {
    const auto add = [&] { flow.add(writes(added), [&] { ++added; }); };
    spdag::cancellation unused;
    EXPECT_THROW(spdag::isolate(add), spdag::usage_error);
    EXPECT_THROW(spdag::finish([&] { spdag::async(add); }), spdag::usage_error);
    EXPECT_THROW(spdag::cancellable(unused, add), spdag::usage_error);
    EXPECT_THROW(spdag::dataflow([&](task_flow&) { add(); }), spdag::usage_error);
    add();
  });
  EXPECT_EQ(added, 1);
}

TEST(dataflow_outside, works_from_a_plain_thread_and_with_many_workers) {
  std::vector<int> cells(5000);
  const auto body = [&](task_flow& flow) {
    for (int& cell : cells) flow.add(reads(cells[0]), writes(cell), [&] { cell += 1 + (cells[0] > 100); });
  };
  spdag::dataflow(body);
  spdag::scheduler(64).run([&] { spdag::dataflow(body); });
  EXPECT_EQ(std::count(cells.begin(), cells.end(), 2), 5000);
}

}  // namespace
