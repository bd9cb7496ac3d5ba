// Groups, contexts, arenas and global limits.
#include <future>
#include <memory>

#include "tbb/support.hpp"

namespace tbb_test {
namespace {

long group_fib(int n) {
  if (n < 2) return n;
  long first = 0, second = 0;
  tbb::task_group group;
  group.run([&] { first = group_fib(n - 1); });
  group.run_and_wait([&] { second = group_fib(n - 2); });
  return first + second;
}

TEST(task_group, nests) { EXPECT_EQ(group_fib(18), 2584); }

TEST(task_group, reports_a_cancellation_or_a_failure_and_is_then_as_new) {
  tbb::task_group group;
  group.cancel();
  group.run([] { ADD_FAILURE(); });
  EXPECT_EQ(group.wait(), tbb::canceled);
  group.run([] { throw std::range_error("failed"); });
  EXPECT_THROW(group.wait(), std::range_error);
  bool has_run = false;
  EXPECT_EQ(group.run_and_wait([&] { has_run = !tbb::is_current_task_group_canceling(); }), tbb::complete);
  EXPECT_TRUE(has_run);
}

TEST(task_group, runs_no_task_on_a_thread_that_is_adding_one) {
  static thread_local bool is_adding = false;
  std::atomic<int> intruders{0};
  tbb::task_group group;
  tbb::task_arena(1).execute([&] {
    is_adding = true;
    for (int i = 0; i < 20'000; ++i) group.run([&] { intruders += is_adding ? 1 : 0; });
    is_adding = false;
    group.wait();
  });
  EXPECT_EQ(intruders, 0);
}

TEST(task_group, waits_for_a_deferred_task) {
  tbb::task_group group;
  std::atomic<int> calls{0};
  tbb::task_handle kept = group.defer([&] { ++calls; }), dropped = group.defer([] { ADD_FAILURE(); });
  EXPECT_TRUE(kept != nullptr);
  std::thread late([&] {
    linger();
    group.run(std::move(kept));
    dropped = tbb::task_handle();
  });
  group.wait();
  EXPECT_EQ(calls, 1);
  late.join();
}

TEST(task_group, throws_if_it_is_destroyed_with_tasks_to_run) {
  const auto forget_to_wait = [] {
    tbb::task_group group;
    group.run([] { ADD_FAILURE(); });
  };
  tbb::task_arena(1).execute([&] { EXPECT_THROW(forget_to_wait(), tbb::missing_wait); });
}

TEST(context, a_cancelled_algorithm_returns_normally) {
  tbb::task_group_context context;
  const auto cancel = [&](auto&&...) { context.cancel_group_execution(); };
  with_each_partitioner([&](auto&& partitioner) {
    context.reset();
    tbb::parallel_for(tbb::blocked_range<long>(0, 1L << 40), cancel, partitioner, context);
    EXPECT_TRUE(context.is_group_execution_cancelled());
  });
  EXPECT_FALSE(context.cancel_group_execution());
  tbb::parallel_invoke([] { ADD_FAILURE(); }, [] { ADD_FAILURE(); }, context);

  context.reset();
  tbb::parallel_for_each(
      std::vector<int>{1}, [&](int n, tbb::feeder<int>& more) { n == 100 ? cancel() : void(), more.add(n + 1); },
      context);
  context.reset();
  tbb::parallel_pipeline(
      4,
      tbb::make_filter<void, int>(tbb::filter_mode::serial_in_order, [](tbb::flow_control&) { return 1; }) &
          tbb::make_filter<int, void>(tbb::filter_mode::parallel, [&](int) { cancel(); }),
      context);
  EXPECT_TRUE(context.is_group_execution_cancelled());
}

TEST(context, a_cancellation_reaches_bound_descendants_alone) {
  int isolated_calls = 0;
  tbb::task_group outer;
  outer.run([&] {
    const auto on_heap = std::make_unique<tbb::task_group>();
    on_heap->run([&] {
      tbb::this_task_arena::isolate([&] {
        tbb::parallel_for(0, 1, [&](int) {
          outer.cancel();
          EXPECT_TRUE(tbb::is_current_task_group_canceling());
          tbb::parallel_for(0, 100, [](int) { ADD_FAILURE(); });
          tbb::task_group_context apart(tbb::task_group_context::isolated);
          tbb::parallel_for(0, 1, [&](int) { ++isolated_calls; }, apart);
        });
      });
    });
    EXPECT_EQ(on_heap->wait(), tbb::canceled);
  });
  EXPECT_EQ(outer.wait(), tbb::canceled);
  EXPECT_EQ(isolated_calls, 1);
}

TEST(context, a_cancellation_spares_the_parent_and_the_siblings) {
  std::atomic<int> calls{0};
  tbb::parallel_for(0, 50, [&](int i) {
    tbb::parallel_for(
        0, 20, [&](int) { i % 2 == 0 ? void(tbb::task::current_context()->cancel_group_execution()) : void(++calls); });
  });
  EXPECT_EQ(calls, 25 * 20);
  EXPECT_EQ(tbb::task::current_context(), nullptr);
}

TEST(context, an_exception_cancels_and_comes_out) {
  tbb::task_group_context context;
  EXPECT_THROW(tbb::parallel_for(
                   0, 1000, [](int i) { i == 500 ? throw std::range_error("failed") : void(); }, context),
               std::range_error);
  EXPECT_TRUE(context.is_group_execution_cancelled());
}

/// Runs loops and groups, each within the other.
template <class Enter>
void expect_bound(int limit, const Enter& enter) {
  crowd inside;
  std::vector<std::atomic<bool>> is_taken(static_cast<unsigned>(limit));
  const auto visit = [&](auto...) {
    std::atomic<bool>& own = is_taken.at(static_cast<unsigned>(tbb::this_task_arena::current_thread_index()));
    EXPECT_FALSE(own.exchange(true));
    inside.visit();
    own = false;
  };
  enter([&] {
    tbb::task_group group;
    for (int i = 0; i < 20; ++i) group.run([&] { tbb::parallel_for(0, 4, visit); });
    tbb::parallel_for(0, 20, [&](int) { group.run(visit), visit(); });
    group.wait();
  });
  EXPECT_LE(inside.most(), limit);
}

TEST(task_arena, bounds_its_threads_and_gives_each_its_own_index) {
  for (const int size : {1, 2, 3}) {
    tbb::task_arena arena(size);
    expect_bound(size, [&](const auto& work) {
      // oneTBB lets a second caller into an arena of one.
      std::thread other([&] { size > 1 ? arena.execute(work) : void(); });
      arena.execute(work);
      other.join();
    });
  }
  expect_bound(tbb::this_task_arena::max_concurrency(), [](const auto& work) { work(); });
}

TEST(task_arena, is_made_on_first_use_and_can_be_attached_to) {
  tbb::task_arena arena(3);
  EXPECT_FALSE(arena.is_active());
  EXPECT_EQ(arena.execute([] { return tbb::this_task_arena::max_concurrency(); }), 3);
  EXPECT_TRUE(arena.is_active());
  EXPECT_EQ(arena.execute([] { return tbb::task_arena(tbb::attach()).max_concurrency(); }), 3);
  EXPECT_EQ(tbb::task_arena(arena).max_concurrency(), 3);
  arena.terminate();
  EXPECT_FALSE(arena.is_active());
  arena.initialize(2);
  EXPECT_EQ(arena.max_concurrency(), 2);
  EXPECT_EQ(tbb::task_arena().max_concurrency(), tbb::info::default_concurrency());
}

TEST(task_arena, passes_results_and_exceptions_through_nested_arenas) {
  tbb::task_arena a(1), b(1);
  EXPECT_EQ(*a.execute([&] { return b.execute([&] { return a.execute([] { return std::make_unique<int>(7); }); }); }),
            7);
  EXPECT_THROW(a.execute([] { throw std::range_error("failed"); }), std::range_error);
  EXPECT_EQ(tbb::this_task_arena::isolate([] { return 3; }), 3);
}

TEST(task_arena, runs_an_enqueued_task_with_nobody_waiting_even_once_it_is_gone) {
  const auto go = std::make_shared<std::promise<void>>(), done = std::make_shared<std::promise<void>>();
  tbb::task_arena(2).enqueue([go, done] { go->get_future().wait(), done->set_value(); });
  go->set_value();
  EXPECT_EQ(done->get_future().wait_for(std::chrono::minutes(1)), std::future_status::ready);
}

TEST(task_arena, may_go_before_the_tasks_of_a_group) {
  tbb::task_group group;
  std::promise<void> go;
  tbb::task_arena(2).execute([&] {
    group.run([&] {
      go.get_future().wait();
      EXPECT_EQ(tbb::this_task_arena::max_concurrency(), 2);
    });
  });
  go.set_value();
  group.wait();
}

TEST(this_task_arena, isolate_and_execute_keep_outer_tasks_off_the_thread) {
  tbb::enumerable_thread_specific<int> own;
  tbb::task_arena apart;
  tbb::parallel_for(0, 100, [&](int i) {
    own.local() = i;
    tbb::this_task_arena::isolate([] { tbb::parallel_for(0, 4, [](int) { linger(); }); });
    apart.execute([] { tbb::parallel_for(0, 4, [](int) { linger(); }); });
    EXPECT_EQ(own.local(), i);
  });
  tbb::this_task_arena::isolate([] { tbb::parallel_for(0, 4, [](int) { linger(); }); });
}

TEST(global_control, the_strictest_limit_holds_while_it_exists) {
  constexpr auto parallelism = tbb::global_control::max_allowed_parallelism;
  const tbb::global_control loose(parallelism, 4);
  {
    const tbb::global_control strict(parallelism, 1);
    EXPECT_EQ(tbb::global_control::active_value(parallelism), 1U);
    crowd inside;
    tbb::task_group group;
    for (int i = 0; i < 20; ++i) group.run([&] { inside.visit(); });
    tbb::parallel_for(0, 20, [&](int) { inside.visit(); });
    group.wait();
    tbb::task_arena(3).execute([&] { tbb::parallel_for(0, 20, [&](int) { inside.visit(); }); });
    EXPECT_EQ(inside.most(), 1);
  }
  EXPECT_EQ(tbb::global_control::active_value(parallelism), 4U);
  const tbb::global_control deep(tbb::global_control::thread_stack_size, 16 << 20);
  EXPECT_EQ(tbb::global_control::active_value(tbb::global_control::thread_stack_size), 16U << 20);
}

}  // namespace
}  // namespace tbb_test
