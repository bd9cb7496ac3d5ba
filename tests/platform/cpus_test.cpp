#include "platform/cpus.hpp"

#include <gtest/gtest.h>
#include <sched.h>

#include <climits>
#include <thread>
#include <vector>

#include "platform/affinity.hpp"
#include "support/platform.hpp"

namespace {

using spdag::detail::allowed_cpus;
using spdag::detail::available_cpus;
using spdag::detail::bind_thread;
using spdag::detail::current_cpu;

TEST(Cpus, AllowedAreThoseOfTheAffinityMask) {
  SPDAG_NEEDS(support::has_linux_back_end());
  std::vector<cpu_set_t> mask(64);
  const std::size_t bytes = mask.size() * sizeof(cpu_set_t);
  ASSERT_EQ(sched_getaffinity(0, bytes, mask.data()), 0);
  const std::vector<int> allowed = allowed_cpus();
  EXPECT_EQ(static_cast<int>(allowed.size()), CPU_COUNT_S(bytes, mask.data()));
  for (const int cpu : allowed) EXPECT_TRUE(CPU_ISSET_S(static_cast<std::size_t>(cpu), bytes, mask.data())) << cpu;
  EXPECT_GE(available_cpus(), 1U);
  EXPECT_LE(available_cpus(), allowed.size());
}

TEST(Cpus, PinningBindsOnlyTheCallingThread) {
  SPDAG_NEEDS(support::has_linux_back_end());
  const std::vector<int> allowed = allowed_cpus();
  for (const int cpu : {allowed.front(), allowed.back()}) {
    std::thread([&] {
      bind_thread(pthread_self(), &cpu, 1);
      EXPECT_EQ(current_cpu(), cpu);
      EXPECT_EQ(allowed_cpus(), allowed);
    }).join();
  }
  EXPECT_EQ(allowed_cpus(), allowed);
}

TEST(Cpus, PinningToNoSuchCpuChangesNothing) {
  const std::vector<int> allowed = allowed_cpus();
  for (const int cpu : {-1, 100'000, INT_MAX, INT_MIN}) {
    bind_thread(pthread_self(), &cpu, 1);
    EXPECT_EQ(allowed_cpus(), allowed) << cpu;
  }
}

}  // namespace
