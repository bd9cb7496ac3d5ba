// The scheduler as users see it: run, options, statistics and the default scheduler.
#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <climits>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <stdexcept>
#include <string>
#include <thread>
#include <type_traits>
#include <vector>

#include "support/constructs.hpp"
#include "support/errors.hpp"
#include "support/own_process.hpp"
#include "support/platform.hpp"
#include "support/scale.hpp"
#include "support/workloads.hpp"

namespace {

using namespace std::chrono_literals;
using support::failure;
using support::fib;
using support::on_every_worker;

spdag::options with_workers(unsigned workers) {
  spdag::options options;
  options.workers = workers;
  return options;
}

SPDAG_SUITE(scheduler_run);

TEST_P(scheduler_run, returns_the_result_as_a_value) {
  EXPECT_EQ(*scheduler().run([owned = std::make_unique<int>(4)]() mutable { return std::move(owned); }), 4);
  std::string text = "kept";
  const auto reference = [&]() -> std::string& { return text; };
  static_assert(std::is_same_v<decltype(scheduler().run(reference)), std::string>);
  EXPECT_EQ(scheduler().run(reference), "kept");
  EXPECT_EQ(text, "kept");
}

TEST_P(scheduler_run, rethrows_and_stays_usable) {
  EXPECT_EQ(support::failure_of([&] { scheduler().run([] { throw failure{1}; }); }), 1);
  EXPECT_EQ(spdag::worker_count(), spdag::default_scheduler().workers());
  EXPECT_EQ(scheduler().run([] { return fib(18); }), 2584);
}

TEST_P(scheduler_run, starts_on_the_calling_thread_which_is_one_of_the_workers) {
  const auto caller = std::this_thread::get_id();
  std::mutex mutex;
  std::set<std::thread::id> threads;
  const auto note_thread = [&] {
    const std::lock_guard lock(mutex);
    threads.insert(std::this_thread::get_id());
  };
  scheduler().run([&] {
    EXPECT_EQ(std::this_thread::get_id(), caller);
    on_every_worker(note_thread);
    support::through::finish(20'000, [&](int) { note_thread(); });
  });
  EXPECT_EQ(threads.size(), workers());
  EXPECT_EQ(threads.count(caller), 1U);
}

TEST_P(scheduler_run, makes_the_scheduler_current_on_every_worker) {
  EXPECT_EQ(scheduler().workers(), workers());
  scheduler().run([&] { on_every_worker([&] { EXPECT_EQ(spdag::worker_count(), workers()); }); });
}

TEST_P(scheduler_run, nests_in_its_own_tasks) {
  std::atomic<long> total{0};
  scheduler().run([&] { spdag::parallel_for(0, 200, [&](int) { total += scheduler().run([] { return fib(10); }); }); });
  EXPECT_EQ(total, 200 * 55);
}

TEST_P(scheduler_run, nests_in_another_scheduler_and_back) {
  spdag::scheduler other(5);
  std::atomic<long> total{0};
  const auto back_home = [&](int) {
    EXPECT_EQ(spdag::worker_count(), 5U);
    total += scheduler().run([&] { return spdag::worker_count() == workers() ? fib(10) : 0; });
  };
  scheduler().run([&] {
    spdag::parallel_for(0, 20, [&](int) {
      other.run([&] { spdag::parallel_for(0, 10, back_home); });
      EXPECT_EQ(spdag::worker_count(), workers());
    });
  });
  EXPECT_EQ(total, 200 * 55);
}

TEST_P(scheduler_run, serves_more_callers_than_workers_and_each_helps_only_its_own_job) {
  static thread_local int own_job = -1;
  constexpr int callers = 10;
  support::rendezvous all_inside(callers);
  std::vector<std::thread> threads;
  for (int job = 0; job < callers; ++job) {
    threads.emplace_back([&, job] {
      own_job = job;
      EXPECT_TRUE(scheduler().run([&] { return all_inside.meet(); }));
      for (const support::construct& subject : support::constructs) {
        std::atomic<long> total{0};
        const auto task = [&](int) { total += own_job == job || own_job == -1 ? fib(8) : 0; };
        scheduler().run([&] { subject.run_tasks(300, task); });
        EXPECT_EQ(total, 300 * 21) << subject.name;
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
}

TEST_P(scheduler_run, serves_one_short_lived_thread_after_another) {
  for (int i = 0; i < 100; ++i) {
    std::thread([&] { EXPECT_EQ(scheduler().run([] { return fib(12); }), 144); }).join();
  }
}

TEST_P(scheduler_run, a_task_can_own_a_scheduler) {
  scheduler().run([] { on_every_worker([] { EXPECT_EQ(spdag::scheduler(2).run([] { return fib(15); }), 610); }); });
}

TEST(scheduler_lifetime, can_end_at_any_point_of_its_start_up) {
  for (int round = 0; round < support::scaled(200); ++round) {
    std::atomic<int> running{0};
    spdag::options options = with_workers(4);
    options.on_thread_start = [&](unsigned) { ++running; };
    options.on_thread_stop = [&](unsigned) { --running; };
    {
      spdag::scheduler scheduler(options);
      if (round % 2 == 1) scheduler.run([round] { fib(round % 15); });
    }
    ASSERT_EQ(running, 0);
  }
}

TEST(default_scheduler, is_one_object_that_plain_threads_share) {
  const spdag::scheduler* own = &spdag::default_scheduler();
  std::thread([own] { EXPECT_EQ(&spdag::default_scheduler(), own); }).join();
  spdag::scheduler(3).run([own] { EXPECT_EQ(&spdag::default_scheduler(), own); });
  EXPECT_EQ(spdag::worker_count(), own->workers());
  EXPECT_EQ(spdag::scheduler().workers(), own->workers());
  EXPECT_EQ(spdag::scheduler(0).workers(), own->workers());
}

TEST(default_scheduler, runs_every_construct_with_no_set_up) {
  for (const support::construct& subject : support::constructs) {
    std::thread([&] {
      const unsigned workers = spdag::default_scheduler().workers();
      support::rendezvous everyone(workers);
      subject.run_tasks(static_cast<int>(workers), [&](int) { EXPECT_TRUE(everyone.meet()) << subject.name; });
      EXPECT_EQ(support::failure_of([&] { subject.run_tasks(9, [](int) { throw failure{1}; }); }), 1) << subject.name;
      EXPECT_THROW(spdag::async([] {}), spdag::usage_error) << subject.name;
    }).join();
  }
}

TEST(thread_hooks, bracket_the_tasks_of_each_of_the_schedulers_own_threads) {
  std::mutex mutex;
  std::map<std::thread::id, unsigned> running;
  std::set<unsigned> indices;
  spdag::options options = with_workers(4);
  options.on_thread_start = [&](unsigned index) {
    const std::lock_guard lock(mutex);
    EXPECT_LT(index, 4U);
    EXPECT_TRUE(indices.insert(index).second);
    EXPECT_TRUE(running.emplace(std::this_thread::get_id(), index).second);
  };
  options.on_thread_stop = [&](unsigned index) {
    const std::lock_guard lock(mutex);
    const auto own = running.extract(std::this_thread::get_id());
    EXPECT_TRUE(own && own.mapped() == index);
  };
  const auto caller = std::this_thread::get_id();
  spdag::scheduler(options).run([&] {
    on_every_worker([&] {
      const std::lock_guard lock(mutex);
      EXPECT_EQ(running.count(std::this_thread::get_id()), std::this_thread::get_id() == caller ? 0U : 1U);
    });
  });
  EXPECT_GE(indices.size(), 3U);
  EXPECT_TRUE(running.empty());
}

cpu_set_t own_affinity() {
  cpu_set_t mask;
  EXPECT_EQ(sched_getaffinity(0, sizeof mask, &mask), 0);
  return mask;
}

/// Expects the scheduler's threads to be allowed `cpus` of the caller's processors each, and the caller to keep its
/// own.
void expect_threads_bound_to(int cpus, bool pin) {
  const cpu_set_t inherited = own_affinity();
  const auto caller = std::this_thread::get_id();
  spdag::options options = with_workers(5);
  options.pin = pin;
  spdag::scheduler(options).run([&] {
    on_every_worker([&] {
      const cpu_set_t own = own_affinity();
      cpu_set_t shared;
      CPU_AND(&shared, &own, &inherited);
      EXPECT_TRUE(CPU_EQUAL(&shared, &own));
      EXPECT_EQ(CPU_COUNT(&own), std::this_thread::get_id() == caller ? CPU_COUNT(&inherited) : cpus);
    });
  });
}

TEST(pinning, is_off_unless_asked_for) {
  const cpu_set_t inherited = own_affinity();
  expect_threads_bound_to(CPU_COUNT(&inherited), spdag::options().pin);
}

TEST(pinning, binds_the_schedulers_threads_and_not_the_caller) {
  SPDAG_NEEDS(support::has_linux_back_end());
  expect_threads_bound_to(1, true);
}

TEST(pinning, stays_within_a_mask_that_was_narrowed_after_an_earlier_scheduler) {
  SPDAG_NEEDS(support::has_linux_back_end());
  support::in_own_process([] {
    expect_threads_bound_to(1, true);
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(static_cast<std::size_t>(sched_getcpu()), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
    expect_threads_bound_to(1, true);
  });
}

/// Writes to `bytes` of stack below the caller, a little at a time so that no guard page is skipped.
[[gnu::noinline]] std::size_t use_stack(std::size_t bytes, const char* top = nullptr) {
  std::array<char, 2048> block;
  volatile char* volatile escaped = block.data();  // Keeps the compiler from shrinking the block.
  *escaped = 0;
  const auto* here = static_cast<const char*>(__builtin_frame_address(0));
  if (top == nullptr) top = here;
  const std::size_t used = reinterpret_cast<std::uintptr_t>(top) - reinterpret_cast<std::uintptr_t>(here);
  return (used >= bytes ? used : use_stack(bytes, top)) + static_cast<std::size_t>(*escaped);
}

/// Expects nearly all of `stack_size` to be there on every worker, and at every depth of a recursion that eats stack.
void expect_stack(const spdag::options& options) {
  const std::size_t wanted = options.stack_size - 8192;
  const std::function<void(int)> descend = [&](int left) {
    std::array<volatile char, 40'000> ballast;
    const auto task = [&] {
      EXPECT_GE(use_stack(wanted), wanted);
      if (left > 0) descend(left - 1);
    };
    spdag::fork_join(task, [&] { ballast[0] = 1; });
  };
  spdag::scheduler(options).run([&] {
    EXPECT_GE(use_stack(wanted), wanted);
    on_every_worker([&] { descend(40); });
  });
}

TEST(stack_size, is_at_least_a_mebibyte_by_default) {
  EXPECT_GE(spdag::options().stack_size, std::size_t{1} << 20);
  expect_stack(with_workers(2));
}

TEST(stack_size, can_be_small_uneven_or_more_than_a_threads_own) {
  for (const std::size_t size : {std::size_t{100'001}, std::size_t{12} << 20}) {
    spdag::options options = with_workers(2);
    options.stack_size = size;
    expect_stack(options);
  }
}

TEST(stack_size, holds_for_a_caller_with_a_small_stack) {
  pthread_attr_t attributes;
  ASSERT_EQ(pthread_attr_init(&attributes), 0);
  ASSERT_EQ(pthread_attr_setstacksize(&attributes, std::size_t{256} << 10), 0);
  const auto start = [](void*) -> void* {
    expect_stack(with_workers(2));
    return nullptr;
  };
  pthread_t thread{};
  ASSERT_EQ(pthread_create(&thread, &attributes, start, nullptr), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

TEST(bad_options, reach_the_caller_of_the_constructor) {
  using support::throws_naming;
  EXPECT_TRUE(throws_naming<std::invalid_argument>("workers", [] { const spdag::scheduler too_many(UINT_MAX); }));
  spdag::options options = with_workers(2);
  options.stack_size = 0;
  EXPECT_TRUE(throws_naming<std::invalid_argument>("stack_size", [&] { const spdag::scheduler no_stack(options); }));
}

TEST(spin, the_longest_never_sleeps) {
  for (const auto spin : {std::chrono::microseconds::max(), std::chrono::microseconds::max() - 1us}) {
    spdag::options options = with_workers(2);
    options.spin = spin;
    spdag::scheduler scheduler(options);
    scheduler.run([] { on_every_worker([] {}); });
    EXPECT_TRUE(support::stays_false([&] { return scheduler.stats().sleeps > 0; }));
  }
}

TEST(statistics, count_sleeps) {
  spdag::scheduler scheduler(2);
  std::atomic<std::uint64_t> while_awake{0};
  support::rendezvous both_have_read(2);
  scheduler.run([&] {
    on_every_worker([&] {
      while_awake = scheduler.stats().sleeps;
      EXPECT_TRUE(both_have_read.meet());
    });
  });
  EXPECT_TRUE(support::eventually([&] { return scheduler.stats().sleeps > while_awake; }));
}

TEST(statistics, show_no_theft_on_one_worker) {
  spdag::scheduler scheduler(1);
  for (const support::construct& subject : support::constructs) {
    scheduler.run([&] { subject.run_tasks(100, [](int) { fib(5); }); });
  }
  EXPECT_EQ(scheduler.stats().steals, 0U);
  EXPECT_EQ(scheduler.stats().seizures, 0U);
}

TEST(statistics, count_steals_in_every_construct_and_only_in_their_own_scheduler) {
  const spdag::scheduler bystander(2);
  spdag::scheduler scheduler(2);
  for (const support::construct& subject : support::constructs) {
    const std::uint64_t before = scheduler.stats().steals;
    support::rendezvous both(2);
    scheduler.run([&] { subject.run_tasks(2, [&](int) { EXPECT_TRUE(both.meet()); }); });
    EXPECT_GT(scheduler.stats().steals, before) << subject.name;
  }
  EXPECT_EQ(bystander.stats().steals, 0U);
}

TEST(statistics, count_fibers_which_are_reused) {
  spdag::scheduler scheduler(1);
  const std::function<void(int)> descend = [&](int left) {
    // The caller's own stack is used first, and may be large.
    if (left > 0 || scheduler.stats().fibers_created == 0) spdag::fork_join([&] { descend(left - 1); }, [] {});
  };
  scheduler.run([&] { descend(support::scaled(200'000)); });
  const std::uint64_t after_recursion = scheduler.stats().fibers_created;
  EXPECT_GT(after_recursion, 0U);
  for (int job = 0; job < 1000; ++job) scheduler.run([] { fib(5); });
  EXPECT_EQ(scheduler.stats().fibers_created, after_recursion);
}

TEST(statistics, count_in_counter_nodes_and_none_for_a_finish_that_was_not_shared) {
  spdag::scheduler scheduler(1);
  scheduler.run([] { support::through::finish(10, [](int) {}); });
  EXPECT_EQ(scheduler.stats().incounter_nodes, 0U);
  scheduler.run([] { spdag::dag::run([](spdag::dag::vertex&) {}, spdag::dag::incounter_policy::fixed(4)); });
  EXPECT_GE(scheduler.stats().incounter_nodes, 31U);
}

}  // namespace
