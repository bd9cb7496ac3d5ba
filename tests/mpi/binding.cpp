// The warning about binding, on made-up machines: this file stands in for the kernel.
#include "mpi/binding.hpp"

#include <gtest/gtest.h>
#include <sched.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

namespace {

std::size_t machine_size = 0;
std::vector<std::size_t> bound;

/// `core` lists the hardware threads that share a core with the first of `cpus`, or is null if the kernel does not say.
bool warns(std::size_t size, const char* core, const std::vector<std::size_t>& cpus) {
  machine_size = size;
  bound = cpus;
  const std::filesystem::path machine = testing::TempDir() + "spdag_machine_" + std::to_string(getpid());
  const std::filesystem::path topology = machine / ("cpu" + std::to_string(cpus[0])) / "topology";
  create_directories(topology);
  std::ofstream(machine / "online") << (size > 1 ? "0-" : "") << size - 1 << '\n';
  if (core != nullptr) std::ofstream(topology / "thread_siblings_list") << core << '\n';
  const bool is_confined = spdag::detail::is_confined_to_one_core(machine);
  remove_all(machine);
  return is_confined;
}

TEST(binding, to_one_core_is_noticed_however_many_hardware_threads_it_has) {
  EXPECT_TRUE(warns(8, "3", {3}));
  EXPECT_TRUE(warns(8, nullptr, {3}));
  EXPECT_TRUE(warns(8, "2-3", {2, 3}));
  EXPECT_TRUE(warns(8, "1,5", {1, 5}));
  EXPECT_TRUE(warns(8, "4-7", {5, 6}));
}

TEST(binding, to_several_cores_or_the_whole_machine_is_left_alone) {
  EXPECT_FALSE(warns(8, "1,5", {1, 2}));
  EXPECT_FALSE(warns(8, nullptr, {2, 3}));
  EXPECT_FALSE(warns(2, "0-1", {0, 1}));
  EXPECT_FALSE(warns(1, "0", {0}));
}

TEST(binding, is_seen_beyond_1024_cpus) {
  EXPECT_TRUE(warns(4096, "0", {0}));
  EXPECT_TRUE(warns(4096, "1500,3548", {1500, 3548}));
  EXPECT_FALSE(warns(4096, "0,2048", {0, 3000}));
}

}  // namespace

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" int sched_getaffinity(pid_t /*process*/, std::size_t bytes, cpu_set_t* mask) noexcept {
  if (8 * bytes < machine_size) {
    errno = EINVAL;
    return -1;
  }
  CPU_ZERO_S(bytes, mask);
  for (const std::size_t cpu : bound) CPU_SET_S(cpu, bytes, mask);
  return 0;
}
