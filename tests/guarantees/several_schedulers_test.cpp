// Schedulers that call into each other, and schedulers that their own tasks destroy.
#include <atomic>
#include <memory>
#include <optional>
#include <stdexcept>
#include <thread>

#include "support/futures.hpp"
#include "support/nesting.hpp"
#include "support/workloads.hpp"

namespace {

using support::run_in;
using support::submit_to;

using scheduler_call = void (*)(spdag::scheduler&, const std::function<void()>&);

void submit_and_get(spdag::scheduler& target, const std::function<void()>& job) { submit_to(target, job).get(); }

/// From two callers, recurses round a ring of three schedulers. Each level goes on by both `left` and `right`.
void go_round_a_ring(spdag::scheduler& first, scheduler_call left, scheduler_call right) {
  spdag::scheduler second(1);
  spdag::scheduler third(2);
  const std::array<spdag::scheduler*, 3> ring{&first, &second, &third};
  support::for_each_construct([&](const support::task_runner& run_tasks) {
    std::atomic<int> leaves{0};
    const std::function<void(std::size_t, int)> visit = [&](std::size_t at, int levels) {
      EXPECT_EQ(spdag::worker_count(), ring[at]->workers());
      if (levels == 0) {
        ++leaves;
        return;
      }
      const std::size_t next = (at + 1) % ring.size();
      run_tasks(2, [&](int i) { (i == 0 ? left : right)(*ring[next], [&] { visit(next, levels - 1); }); });
    };
    std::thread other([&] { run_in(second, [&] { visit(1, 4); }); });
    run_in(first, [&] { visit(0, 4); });
    other.join();
    EXPECT_EQ(leaves, 32);
  });
}

SPDAG_SUITE_AT(several_schedulers, (std::array{1U, 3U}));

TEST_P(several_schedulers, call_each_other_by_run) { go_round_a_ring(scheduler(), run_in, run_in); }

TEST_P(several_schedulers, call_each_other_by_submit) { go_round_a_ring(scheduler(), submit_and_get, submit_and_get); }

TEST_P(several_schedulers, call_each_other_by_run_and_submit) { go_round_a_ring(scheduler(), run_in, submit_and_get); }

TEST_P(several_schedulers, a_job_may_submit_and_wait_inside_a_run_of_its_own_scheduler) {
  const auto nested = [&] { run_in(scheduler(), [] { EXPECT_EQ(support::submit_int([] { return 1; }).get(), 1); }); };
  submit_to(scheduler(), [&] { support::on_every_worker(nested); }).get();
}

TEST_P(several_schedulers, a_task_may_destroy_another_that_still_has_jobs) {
  std::atomic<int> ended{0};
  submit_to(scheduler(), [&] {
    spdag::scheduler inner(2);
    submit_to(inner, [&] { submit_to(scheduler(), [&] { ++ended; }).get(); });
  }).get();
  EXPECT_EQ(ended, 1);
}

/// Gives a test the only reference to a scheduler, and expects its threads and settings to go in the end.
class last_reference : public testing::TestWithParam<unsigned> {
 protected:
  void SetUp() override {
    const auto token = std::make_shared<int>();
    settings_ = token;
    spdag::options options;
    options.workers = GetParam();
    options.on_thread_start = [this, token](unsigned) { ++threads_; };
    options.on_thread_stop = [this](unsigned) { --threads_; };
    pool = std::make_shared<spdag::scheduler>(options);
  }

  void TearDown() override {
    EXPECT_TRUE(support::eventually([&] { return settings_.expired() && threads_ == 0; }));
  }

 public:
  std::shared_ptr<spdag::scheduler> pool;

 private:
  std::weak_ptr<int> settings_;
  std::atomic<int> threads_{0};
};
INSTANTIATE_TEST_SUITE_P(workers, last_reference, testing::Values(1U, 3U), testing::PrintToStringParamName());

TEST_P(last_reference, dropped_by_a_task_under_run_which_goes_on) {
  run_in(*pool, [&] {
    const auto caller = std::this_thread::get_id();
    std::atomic<bool> dropped{false};
    support::on_every_worker([&] {
      const bool may_drop = GetParam() == 1 || std::this_thread::get_id() != caller;
      if (may_drop && !dropped.exchange(true)) pool.reset();
    });
    EXPECT_EQ(support::fib(12), 144);
    EXPECT_EQ(support::submit_int([] { return 1; }).get(), 1);
  });
}

TEST_P(last_reference, dropped_inside_an_isolate_inside_another_scheduler) {
  spdag::scheduler other(2);
  run_in(*pool, [&] {
    run_in(other, [&] { support::run_isolated([&] { pool.reset(); }); });
    EXPECT_EQ(support::fib(12), 144);
  });
}

TEST_P(last_reference, dropped_by_a_submitted_job_while_another_still_waits) {
  spdag::event dropped;
  spdag::future<void> later = submit_to(*pool, [&] {
    dropped.wait();
    support::on_every_worker([] {});
  });
  submit_to(*pool, [&] { pool.reset(); }).get();
  dropped.set();
  later.get();
}

TEST_P(last_reference, held_by_a_submitted_jobs_capture) {
  spdag::event only_owner;
  spdag::future<void> job = submit_to(*pool, [&, held = pool] { only_owner.wait(); });
  pool.reset();
  only_owner.set();
  job.get();
}

TEST_P(last_reference, held_by_a_submitted_jobs_result_that_nobody_takes) {
  const auto future_dropped = std::make_shared<support::rendezvous>(2);
  const std::weak_ptr<spdag::scheduler> watch = pool;
  watch.lock()->submit([future_dropped, held = std::move(pool)]() mutable {
    EXPECT_TRUE(future_dropped->meet());
    return std::move(held);
  });
  EXPECT_TRUE(future_dropped->meet());
  EXPECT_TRUE(support::eventually([&] { return watch.expired(); }));
}

TEST_P(last_reference, held_by_a_continuation_of_a_dag_that_a_plain_thread_ends) {
  std::optional<spdag::dag::vertex> pending;
  spdag::event parked;
  spdag::future<void> dag;
  run_in(*pool, [&] {
    const auto park = [&](spdag::dag::vertex& first) {
      pending.emplace(std::move(first));
      parked.set();
    };
    dag = spdag::dag::submit(
        [park, held = pool](spdag::dag::vertex& root) { root.chain(park, [held](spdag::dag::vertex&) {}); });
  });
  parked.wait();
  pool.reset();
  pending->fail(std::make_exception_ptr(std::range_error("failed")));
  EXPECT_THROW(dag.get(), std::range_error);
}

}  // namespace
