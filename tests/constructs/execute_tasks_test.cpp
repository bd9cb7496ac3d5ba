#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <numeric>
#include <string>
#include <thread>
#include <type_traits>
#include <vector>

#include "support/errors.hpp"
#include "support/fixture.hpp"
#include "support/scale.hpp"
#include "support/workloads.hpp"

namespace {

using spdag::task_order;
using spdag::task_pool;
using support::counted;
using support::failure;

constexpr std::array both_orders{task_order::newest_first, task_order::oldest_first};

static_assert(std::is_same_v<task_pool<std::string>::value_type, std::string>);

/// Counts the nodes of a full binary tree of the given height.
long count_nodes(task_pool<int>& pool, int height) {
  for (int child = 0; height > 0 && child < 2; ++child) pool.enq(height - 1);
  return 1;
}

SPDAG_SUITE(execute_tasks);

SPDAG_TEST(execute_tasks, sums_the_partial_results_for_any_bound_on_threads) {
  for (const task_order order : both_orders) {
    EXPECT_EQ(spdag::execute_tasks(count_nodes, 0, order), 1);
    for (const std::size_t threads : {std::size_t{0}, std::size_t{1}, std::size_t{2}, SIZE_MAX}) {
      EXPECT_EQ(spdag::execute_tasks(threads, count_nodes, 13, order), (1 << 14) - 1) << threads << " threads";
    }
  }
}

SPDAG_TEST(execute_tasks, runs_each_task_of_a_wide_or_a_long_search_once) {
  const auto count = static_cast<std::size_t>(support::scaled(50'000));
  for (const task_order order : both_orders) {
    for (const std::size_t width : {std::size_t{1}, std::size_t{3}, count}) {
      std::vector<int> runs(count);
      const auto visit = [&](task_pool<std::size_t>& pool, std::size_t i) {
        ++runs[i];
        for (std::size_t child = i * width + 1; child <= i * width + width && child < count; ++child) pool.enq(child);
      };
      static_assert(std::is_void_v<decltype(spdag::execute_tasks(visit, count))>);
      spdag::execute_tasks(visit, std::size_t{0}, order);
      EXPECT_EQ(std::count(runs.begin(), runs.end(), 1), static_cast<long>(count)) << "width " << width;
    }
  }
}

SPDAG_TEST(execute_tasks, one_participant_follows_the_order_asked_for) {
  constexpr int count = 20'000;  // Several blocks of either order's queue.
  const auto order_of_runs = [](auto... order) {
    std::vector<int> runs;
    const auto visit = [&](task_pool<int>& pool, int task) {
      if (task != 0) return runs.push_back(task);
      for (int i = 1; i <= count; ++i) pool.enq(i);
    };
    spdag::execute_tasks(1, visit, 0, order...);
    return runs;
  };
  std::vector<int> expected(count);
  std::iota(expected.begin(), expected.end(), 1);
  EXPECT_EQ(order_of_runs(task_order::oldest_first), expected);
  std::reverse(expected.begin(), expected.end());
  EXPECT_EQ(order_of_runs(task_order::newest_first), expected);
  EXPECT_EQ(order_of_runs(), expected);
}

SPDAG_TEST(execute_tasks, threads_is_an_upper_bound) {
  for (const int bound : {1, 2}) {
    std::atomic<int> running{0};
    const auto crowd = [&](task_pool<int>& pool, int task) {
      for (int i = 0; task == 0 && i < 3; ++i) pool.enq(1);
      ++running;
      EXPECT_TRUE(support::stays_false([&] { return running > bound; }));
      --running;
    };
    spdag::execute_tasks(static_cast<std::size_t>(bound), crowd, 0);
  }
}

SPDAG_TEST(execute_tasks, each_participant_calls_its_own_copy_as_non_const) {
  struct with_scratch {
    int operator()(task_pool<int>& pool, int task) {
      EXPECT_FALSE(busy) << "two participants share a copy";
      busy = true;
      for (int i = 1; task == 0 && i < participants; ++i) pool.enq(i);
      EXPECT_TRUE(everyone->meet());
      busy = false;
      ++calls;
      return 1;
    }
    support::rendezvous* everyone;
    int participants;
    bool busy = false;
    int calls = 0;
    counted held{};
  };
  support::rendezvous everyone(test.workers());
  with_scratch original{&everyone, static_cast<int>(test.workers())};
  EXPECT_EQ(spdag::execute_tasks(0, original, 0), original.participants);
  EXPECT_EQ(original.calls, 0);
}

SPDAG_TEST(execute_tasks, enq_copies_a_named_task_and_moves_a_temporary) {
  struct task {
    std::string path;
    counted held{};
  };
  const auto visit = [](task_pool<task>& pool, task&& own) {
    if (own.path.size() == 10) return std::size_t{1};
    own.path += 'x';
    pool.enq(own);
    pool.enq(std::move(own));
    return std::size_t{0};
  };
  for (const task_order order : both_orders) {
    const long before = counted::copies();
    EXPECT_EQ(spdag::execute_tasks(visit, task{}, order), 1024U);
    EXPECT_EQ(counted::copies() - before, 1023);
  }
}

SPDAG_TEST(execute_tasks, a_task_stays_valid_while_its_invocation_enqueues) {
  const auto visit = [](task_pool<std::string>& pool, const std::string& own) {
    if (own.size() < 50) return 1;
    for (int i = 0; i < 3000; ++i) pool.enq("leaf");
    return own == std::string(50, 'r') ? 1 : 0;
  };
  for (const task_order order : both_orders) EXPECT_EQ(spdag::execute_tasks(visit, std::string(50, 'r'), order), 3001);
}

SPDAG_TEST(execute_tasks, tasks_may_be_move_only_large_and_over_aligned) {
  struct alignas(128) task {
    explicit task(int from) : height(std::make_unique<int>(from)) {}
    task(task&& other) noexcept : height(std::move(other.height)) {
      const volatile auto address = reinterpret_cast<std::uintptr_t>(this);
      EXPECT_EQ(address % 128, 0U);
    }
    std::unique_ptr<int> height;
    std::array<char, 20'000> ballast{};
  };
  const auto visit = [](task_pool<task>& pool, task&& own) {
    for (int child = 0; *own.height > 0 && child < 2; ++child) pool.enq(task(*own.height - 1));
    return 1;
  };
  for (const task_order order : both_orders) EXPECT_EQ(spdag::execute_tasks(visit, task(7), order), 255);
}

SPDAG_TEST(execute_tasks, a_result_needs_only_a_default_value_a_move_and_plus_equals) {
  struct tally {
    void operator+=(const tally& other) { *nodes += *other.nodes; }
    std::unique_ptr<long> nodes = std::make_unique<long>(0);
  };
  const auto visit = [](task_pool<int>& pool, int height) {
    return tally{std::make_unique<long>(count_nodes(pool, height))};
  };
  EXPECT_EQ(*spdag::execute_tasks(visit, 11).nodes, 4095);
}

SPDAG_TEST(execute_tasks, a_task_may_enqueue_around_other_constructs) {
  const auto visit = [](task_pool<int>& pool, int height) {
    if (height > 0) pool.enq(height - 1);
    const long inner = support::fib(8) + spdag::execute_tasks(count_nodes, 3);
    if (height > 0) pool.enq(height - 1);
    return inner;
  };
  for (const task_order order : both_orders) EXPECT_EQ(spdag::execute_tasks(visit, 8, order), 511 * (21 + 15));
}

SPDAG_TEST(execute_tasks, a_task_that_throws_when_copied_leaves_the_pool_sound) {
  struct brittle {
    explicit brittle(int from) : height(from) {}
    brittle(const brittle& /*other*/) { throw failure{1}; }
    brittle(brittle&&) = default;
    int height = 0;
    counted held;
  };
  const auto visit = [](task_pool<brittle>& pool, const brittle& own) {
    if (own.height == 0) return 1;
    pool.enq(brittle(own.height - 1));
    EXPECT_EQ(support::failure_of([&] { pool.enq(own); }), 1);
    pool.enq(brittle(own.height - 1));
    return 0;
  };
  for (const task_order order : both_orders) EXPECT_EQ(spdag::execute_tasks(visit, brittle(8), order), 256);
}

SPDAG_TEST(execute_tasks, a_task_that_throws_when_moved_fails_the_call) {
  struct brittle {
    brittle(int from, std::atomic<int>& moves) : height(from), moves_left(&moves) {}
    brittle(brittle&& other) noexcept(false) : height(other.height), moves_left(other.moves_left) {
      if (--*moves_left == 0) throw failure{1};
    }
    int height;
    std::atomic<int>* moves_left;
    counted held;
  };
  const auto visit = [](task_pool<brittle>& pool, brittle&& own) {
    for (int child = 0; own.height > 0 && child < 2; ++child) pool.enq(brittle(own.height - 1, *own.moves_left));
  };
  for (const task_order order : both_orders) {
    for (int failing = 1; failing < 40; ++failing) {
      std::atomic<int> moves_left{failing};
      ASSERT_EQ(support::failure_of([&] { spdag::execute_tasks(visit, brittle(6, moves_left), order); }), 1);
      ASSERT_EQ(counted::live(), 0) << "at move " << failing;
    }
  }
}

SPDAG_TEST(execute_tasks, a_failing_plus_equals_fails_the_call) {
  struct capped {
    void operator+=(const capped& other) {
      nodes += other.nodes;
      if (nodes > 4000) throw failure{1};
    }
    long nodes = 0;
    counted held{};
  };
  const auto visit = [](task_pool<int>& pool, int height) { return capped{count_nodes(pool, height)}; };
  EXPECT_EQ(support::failure_of([&] { spdag::execute_tasks(visit, 11); }), 1);
}

}  // namespace
