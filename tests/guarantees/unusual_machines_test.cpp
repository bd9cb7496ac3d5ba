// The guarantees where the kernel refuses membarrier, and on machines with several NUMA nodes.
#include <linux/filter.h>
#include <linux/membarrier.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <cstddef>
#include <string>

#include "support/futures.hpp"
#include "support/nesting.hpp"
#include "support/own_process.hpp"
#include "support/workloads.hpp"

namespace {

spdag::options quick_to_sleep(unsigned workers) {
  spdag::options options;
  options.workers = workers;
  options.spin = std::chrono::microseconds(0);
  return options;
}

/// Each construct must take work from blocked owners, wake sleepers, run each task once and stop when cancelled.
void expect_a_working_scheduler(spdag::scheduler& pool) {
  support::for_each_construct([&](const support::task_runner& run_tasks) {
    const auto job = [&] {
      support::rendezvous everyone(pool.workers());
      run_tasks(static_cast<int>(pool.workers()), [&](int) { EXPECT_TRUE(everyone.meet()); });
      std::atomic<long> total{0};
      run_tasks(200, [&](int i) { total += i + support::fib(5); });
      EXPECT_EQ(total, 199 * 100 + 1000);
      spdag::cancellation source;
      EXPECT_FALSE(support::run_cancellable(source, [&] { run_tasks(2000, [&](int) { source.request(); }); }));
    };
    support::run_in(pool, job);
    support::submit_to(pool, job).get();
  });
}

/// Makes membarrier fail on every thread of this process, as a sandbox does. False if there is no seccomp.
bool refuse_membarrier() {
  std::array<sock_filter, 4> rules{{
      {BPF_LD | BPF_W | BPF_ABS, 0, 0, offsetof(seccomp_data, nr)},
      {BPF_JMP | BPF_JEQ | BPF_K, 0, 1, SYS_membarrier},
      {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ERRNO | EPERM},
      {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ALLOW},
  }};
  const sock_fprog program{static_cast<unsigned short>(rules.size()), rules.data()};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) != 0) return false;
  if (syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &program) != 0) return false;
  EXPECT_EQ(syscall(SYS_membarrier, MEMBARRIER_CMD_QUERY, 0, 0), -1);
  return true;
}

TEST(membarrier_refused, before_the_scheduler_starts) {
  support::in_own_process([] {
    if (!refuse_membarrier()) GTEST_SKIP() << "no seccomp";
    for (const unsigned workers : {2U, 5U}) {
      spdag::scheduler pool(quick_to_sleep(workers));
      expect_a_working_scheduler(pool);
    }
  });
}

TEST(membarrier_refused, once_the_scheduler_is_running) {
  support::in_own_process([] {
    spdag::scheduler pool(quick_to_sleep(3));
    support::run_in(pool, [] { support::on_every_worker([] {}); });
    if (!refuse_membarrier()) GTEST_SKIP() << "no seccomp";
    expect_a_working_scheduler(pool);
  });
}

void expect_schedulers_to_work_on(const std::string& machine) {
  const auto body = [] {
    for (const bool pin : {false, true}) {
      spdag::options options = quick_to_sleep(6);
      options.pin = pin;
      spdag::scheduler pool(options);
      expect_a_working_scheduler(pool);
    }
  };
  support::in_own_process(body, {"HWLOC_SYNTHETIC=" + machine});
}

TEST(synthetic_numa, with_a_node_for_each_cpu) { expect_schedulers_to_work_on("pack:8 numa:1 core:1 pu:1"); }

TEST(synthetic_numa, with_far_more_cpus_than_workers) {
  expect_schedulers_to_work_on("pack:4 numa:2 l3:2 core:8 pu:2");
}

TEST(synthetic_numa, that_lacks_the_cpus_on_which_the_workers_run) {
  expect_schedulers_to_work_on("pack:2 numa:1 pu:1(indexes=1000,1001)");
}

}  // namespace
