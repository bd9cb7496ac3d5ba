#include "platform/cgroup.hpp"

#include <gtest/gtest.h>

#include <climits>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

#include "support/platform.hpp"

namespace {

class Cgroup : public testing::Test {
 protected:
  void SetUp() override {
    SPDAG_NEEDS(support::has_linux_back_end());
    ASSERT_NE(mkdtemp(root_.data()), nullptr);
  }
  void TearDown() override { std::filesystem::remove_all(root_); }

  void write(const std::string& path, const std::string& text) const {
    std::filesystem::create_directories(std::filesystem::path(root_ + path).parent_path());
    std::ofstream(root_ + path) << text;
  }

  void join_v2(const std::string& group) const {
    write("/proc/self/cgroup", "0::" + group + "\n");
    write("/proc/self/mountinfo",
          "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
          "30 22 0:26 / /cg rw,nosuid shared:4 master:1 - cgroup2 cgroup2 rw,nsdelegate\n");
  }

  void limit_v1(const std::string& directory, const std::string& time) const {
    write(directory + "/cpu.cfs_quota_us", time + "\n");
    write(directory + "/cpu.cfs_period_us", "100000\n");
  }

  std::optional<unsigned> quota() const { return spdag::detail::cgroup_cpu_quota(root_); }

 private:
  std::string root_ = testing::TempDir() + "spdag-cgroup-XXXXXX";
};

TEST_F(Cgroup, MissingFilesSetNoQuota) {
  EXPECT_EQ(quota(), std::nullopt);
  join_v2("/app");
  EXPECT_EQ(quota(), std::nullopt);
}

TEST_F(Cgroup, Version2RoundsUp) {
  join_v2("/");
  for (const auto& [text, cpus] : {std::pair{"200000 100000\n", 2U},
                                   {"200001 100000\n", 3U},
                                   {"1000 100000", 1U},
                                   {"18446744073709551615 1\n", UINT_MAX}}) {
    write("/cg/cpu.max", text);
    EXPECT_EQ(quota(), cpus) << text;
  }
}

TEST_F(Cgroup, UnlimitedOrMalformedValuesSetNoQuota) {
  join_v2("/");
  for (const char* text : {"max 100000\n", "", "100000\n", "100000 0\n", "0 100000\n", "-5 100000\n", "2x 1\n",
                           "1 2 3\n", "99999999999999999999 1\n"}) {
    write("/cg/cpu.max", text);
    EXPECT_EQ(quota(), std::nullopt) << text;
  }
}

TEST_F(Cgroup, TheTightestAncestorWins) {
  join_v2("/a/b:c/d");
  write("/cg/a/cpu.max", "800000 100000\n");
  write("/cg/a/b:c/cpu.max", "300000 100000\n");
  write("/cg/a/b:c/d/cpu.max", "max 100000\n");
  write("/cg/a/sibling/cpu.max", "100000 100000\n");
  EXPECT_EQ(quota(), 3U);
  write("/cg/a/b:c/d/cpu.max", "200000 100000\n");
  EXPECT_EQ(quota(), 2U);
}

TEST_F(Cgroup, Version1ReadsOnlyTheCpuController) {
  write("/proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/app\n0::/other\n");
  write("/proc/self/mountinfo",
        "31 22 0:27 / /cg/cpuset rw - cgroup cgroup rw,cpuset\n"
        "32 22 0:28 / /cg/cpu rw - cgroup cgroup rw,cpu,cpuacct\n"
        "33 22 0:29 / /cg/unified rw - cgroup2 cgroup2 rw\n");
  limit_v1("/cg/cpuset/app", "100000");
  limit_v1("/cg/cpu/other", "100000");
  limit_v1("/cg/cpu", "-1");
  limit_v1("/cg/cpu/app", "-1");
  EXPECT_EQ(quota(), std::nullopt);
  limit_v1("/cg/cpu/app", "350000");
  EXPECT_EQ(quota(), 4U);
}

TEST_F(Cgroup, AContainerMountsOnlyItsOwnGroup) {
  write("/proc/self/mountinfo", "32 22 0:28 /docker/abc /cg rw - cgroup cgroup rw,cpu\n");
  limit_v1("/cg", "500000");
  limit_v1("/cg/inner", "200000");
  write("/proc/self/cgroup", "4:cpu:/docker/abc\n");
  EXPECT_EQ(quota(), 5U);
  write("/proc/self/cgroup", "4:cpu:/docker/abc/inner\n");
  EXPECT_EQ(quota(), 2U);
  write("/proc/self/cgroup", "4:cpu:/docker/abcdef\n");
  EXPECT_EQ(quota(), std::nullopt);
}

TEST_F(Cgroup, AGroupOutsideTheNamespaceHasNoVisibleQuota) {
  join_v2("/../elsewhere");
  write("/cg/cpu.max", "100000 100000\n");
  write("/elsewhere/cpu.max", "100000 100000\n");
  EXPECT_EQ(quota(), std::nullopt);
}

TEST_F(Cgroup, DecodesEscapedPathsAndSkipsMalformedLines) {
  write("/proc/self/cgroup", "nonsense\n1:cpu\n0::/my app\n");
  write("/proc/self/mountinfo", "- cgroup2 x y\n1 2 3 4 5 6 -\n" + std::string(5000, 'x') +
                                    "\n30 22 0:26 /my\\040app /c\\134g\\040 rw - cgroup2 none rw");
  write("/c\\g /cpu.max", "600000 100000\n");
  EXPECT_EQ(quota(), 6U);
}

}  // namespace
