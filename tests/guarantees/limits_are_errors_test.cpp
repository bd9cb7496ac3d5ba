// Guarantee 12: running out of stacks throws from the call that needed one, and nothing aborts.
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <new>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "platform/memory.hpp"
#include "support/futures.hpp"
#include "support/nesting.hpp"
#include "support/own_process.hpp"
#include "support/workloads.hpp"

namespace {

using spdag::dag::vertex;

/// Uses up all but a few of the stacks that the process may have, with small ones that are never touched.
class limits_are_errors_with_no_stack_left : public testing::Test {
 protected:
  static constexpr int limit = 500;

  /// Has more tasks wait than there are stacks. The first to be refused calls `body`, and then lets the others go.
  static void exhaust(unsigned workers, const std::function<void()>& body) {
    spdag::scheduler pool(workers);
    spdag::event gate;
    std::atomic<int> served{0};
    std::atomic<int> refused{0};
    const auto wait = [&](int) {
      try {
        gate.wait();
        ++served;
      } catch (const std::bad_alloc& error) {
        EXPECT_NE(std::string(error.what()).find("stack"), std::string::npos) << error.what();
        if (++refused > 1) return;
        body();
        gate.set();
      }
    };
    support::run_in(pool, [&] { support::through::finish(limit + 100, wait); });
    EXPECT_GT(refused, 0);
    EXPECT_GT(served, limit / 2);
    EXPECT_EQ(served + refused, limit + 100);
    support::submit_to(pool, [] { support::on_every_worker([] { EXPECT_EQ(support::fib(12), 144); }); }).get();
  }

 private:
  void SetUp() override {
    ballast_.resize(spdag::detail::max_stacks() - limit);
    for (void*& each : ballast_) each = spdag::detail::map_stack(spdag::detail::guard_size);
  }

  void TearDown() override {
    for (void* each : ballast_) {
      if (each != nullptr) spdag::detail::unmap_stack(each, spdag::detail::guard_size);
    }
  }

  std::vector<void*> ballast_;
};

void expect_every_wait_to_throw() {
  const spdag::event never;
  support::for_each_construct([&](const support::task_runner& run_tasks) {
    EXPECT_THROW(run_tasks(4, [&](int) { never.wait(); }), std::bad_alloc);
  });

  spdag::semaphore permits(0);
  EXPECT_THROW(permits.acquire(), std::bad_alloc);
  permits.release();
  permits.acquire();

  spdag::mutex lock;
  lock.lock();
  support::both([&] { EXPECT_THROW(lock.lock(), std::bad_alloc); }, [] {});
  lock.unlock();
  ASSERT_TRUE(lock.try_lock());
  lock.unlock();

  spdag::promise<int> source;
  spdag::future<int> result = source.get_future();
  EXPECT_THROW(result.wait_for(std::chrono::hours(1)), std::bad_alloc);
  EXPECT_THROW(result.get(), std::bad_alloc);
  source.set_value(1);
  EXPECT_EQ(result.get(), 1);
}

void fork_down(int levels) {
  if (levels > 0) spdag::fork_join([levels] { fork_down(levels - 1); }, [] {});
}

TEST_F(limits_are_errors_with_no_stack_left, waits_dags_and_deep_recursion_throw) {
  exhaust(1, [] {
    expect_every_wait_to_throw();
    EXPECT_THROW(fork_down(1'000'000), std::bad_alloc);
    EXPECT_THROW(spdag::dag::run([](vertex&) { ADD_FAILURE() << "the dag began"; }), std::bad_alloc);
    EXPECT_THROW(spdag::work_first::run([](spdag::work_first::strand&) {}), std::bad_alloc);
    EXPECT_EQ(std::uncaught_exceptions(), 0);
  });
}

TEST_F(limits_are_errors_with_no_stack_left, a_join_just_waits_for_its_thief) {
  spdag::scheduler pair(2);
  support::run_in(pair, [] {
    support::rendezvous both(2);
    std::vector<void*> rest;
    std::atomic<bool> joined{false};
    const auto take_all_stacks = [&] {
      EXPECT_TRUE(both.meet());
      EXPECT_THROW(for (;;) rest.push_back(spdag::detail::map_stack(spdag::detail::guard_size)), std::bad_alloc);
    };
    support::both(take_all_stacks, [&] {
      EXPECT_TRUE(both.meet());
      EXPECT_FALSE(support::eventually([&] { return joined.load(); }, std::chrono::milliseconds(50)));
    });
    joined = true;
    for (void* each : rest) spdag::detail::unmap_stack(each, spdag::detail::guard_size);
  });
}

TEST_F(limits_are_errors_with_no_stack_left, more_dags_wait_than_there_are_stacks_and_each_ends_or_throws) {
  std::vector<spdag::promise<void>> inputs(std::size_t{2} * limit);
  std::vector<spdag::future<void>> jobs = support::futures_of(inputs);
  spdag::scheduler pool(2);
  for (spdag::future<void>& job : jobs) {
    job = pool.submit([input = std::move(job)]() mutable {
      spdag::dag::run(
          [&](vertex& root) { std::move(input).then([moved = std::move(root)]() mutable { moved.signal(); }); });
    });
  }
  support::submit_to(pool, [&] {
    for (spdag::promise<void>& input : inputs) input.set_value();
  });
  int refused = 0;
  for (spdag::future<void>& job : jobs) {
    try {
      job.get();
    } catch (const std::bad_alloc&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 0);
  EXPECT_LT(refused, 3 * limit / 2);
}

void spawn_chain(spdag::work_first::strand& own, int depth) {
  spdag::work_first::frame frame(own);
  if (depth > 0) frame.spawn([depth, held = support::counted()](auto& child) { spawn_chain(child, depth - 1); });
  frame.sync();
}

TEST_F(limits_are_errors_with_no_stack_left, a_chain_of_spawns_throws_and_leaves_the_scheduler_usable) {
  spdag::scheduler(2).run([] {
    EXPECT_THROW(spdag::work_first::run([](auto& own) { spawn_chain(own, limit); }), std::bad_alloc);
    spdag::work_first::run([](auto& own) { spawn_chain(own, 200); });
  });
  EXPECT_EQ(support::counted::live(), 0);
}

TEST_F(limits_are_errors_with_no_stack_left, several_workers_finish_what_needs_no_stack_and_recover) {
  exhaust(3, [] { EXPECT_EQ(support::fib(15), 610); });
}

TEST(limits_are_errors, a_bad_environment_value_is_named_by_every_call_until_it_is_mended) {
  const auto refused = [](const std::function<void()>& call) {
    return support::throws_naming<std::invalid_argument>("SPDAG_WORKERS", call);
  };
  const auto body = [&] {
    support::for_each_construct(
        [&](const support::task_runner& run_tasks) { EXPECT_TRUE(refused([&] { run_tasks(100, [](int) {}); })); });
    EXPECT_TRUE(refused([] { support::submit_void([] {}); }));
    EXPECT_TRUE(refused([] { spdag::dag::submit([](vertex&) {}); }));
    EXPECT_TRUE(refused([] { support::then_int(support::ready_future(0), [](int n) { return n; }); }));
    EXPECT_TRUE(refused([] { support::run_isolated([] {}); }));
    EXPECT_TRUE(refused([] { support::run_cancellable(spdag::cancellation(), [] {}); }));
    EXPECT_EQ(support::counted::live(), 0);
    ASSERT_EQ(setenv("SPDAG_WORKERS", "3", 1), 0);
    EXPECT_EQ(support::submit_int([] { return static_cast<int>(spdag::worker_count()); }).get(), 3);
  };
  support::in_own_process(body, {"SPDAG_WORKERS=several"});
}

}  // namespace
