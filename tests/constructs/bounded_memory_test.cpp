// Guarantee 6: memory follows depth times workers, not the number of tasks.
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <mutex>
#include <stdexcept>

#include "support/constructs.hpp"
#include "support/scale.hpp"

namespace {

using spdag::dag::vertex;
using support::counted;

/// Samples how far the resident memory and the number of `counted` objects rise. A sanitizer holds freed memory back,
/// so under one only the objects are judged.
class high_water {
 public:
  void sample() {
    const std::lock_guard lock(mutex_);
    bytes_ = std::max(bytes_, resident_bytes() - start_);
    objects_ = std::max(objects_, counted::live());
  }

  void expect_below(long objects) const {
    EXPECT_GT(objects_, 0) << "no sample was taken";
    EXPECT_LT(objects_, objects);
    EXPECT_TRUE(support::sanitized || bytes_ < 32L << 20) << "memory grew by " << (bytes_ >> 20) << " MiB";
  }

 private:
  static long resident_bytes() {
    long mapped = 0;
    long resident = 0;
    EXPECT_TRUE(std::ifstream("/proc/self/statm") >> mapped >> resident);
    return resident * sysconf(_SC_PAGESIZE);
  }

  std::mutex mutex_;
  long start_ = resident_bytes();
  long bytes_ = 0;
  long objects_ = 0;
};

constexpr int tasks = support::scaled(1'000'000);
constexpr int sample_period = 10'007;

/// So large that `tasks` of them at once would break the bound on memory.
struct bulky_task {
  void operator()() const {}

  counted held;
  std::array<char, 100> ballast{};
};

void flat_loop(high_water& mark) {
  for (int i = 0; i < tasks; ++i) {
    spdag::async(bulky_task());
    if (i % sample_period == 0) mark.sample();
  }
}

SPDAG_SUITE(bounded_memory);

SPDAG_TEST(bounded_memory, in_a_flat_loop_of_asyncs) {
  high_water mark;
  spdag::finish([&] { flat_loop(mark); });
  mark.expect_below(50'000);
}

SPDAG_TEST(bounded_memory, in_a_flat_loop_inside_an_async_and_a_branch) {
  high_water mark;
  spdag::finish([&] { spdag::async([&] { spdag::fork_join([&] { flat_loop(mark); }, [] {}); }); });
  mark.expect_below(50'000);
}

SPDAG_TEST(bounded_memory, when_each_turn_of_a_loop_forks_and_leaves_an_async_behind) {
  high_water mark;
  const auto leave = [] { spdag::async(bulky_task()); };
  spdag::finish([&] {
    spdag::parallel_for(0, tasks, [&](int i) {
      spdag::fork_join(leave, [] {});
      if (i % sample_period == 0) mark.sample();
    });
  });
  mark.expect_below(50'000);
}

SPDAG_TEST(bounded_memory, in_a_flat_loop_of_asyncs_after_one_has_failed) {
  high_water mark;
  const auto body = [&, held = counted()] {
    spdag::async([] { throw std::range_error("first"); });
    flat_loop(mark);
  };
  EXPECT_THROW(spdag::finish(body), std::range_error);
  mark.expect_below(50'000);
}

SPDAG_TEST(bounded_memory, in_a_wide_dag_and_a_newest_first_search) {
  for (const auto run_tasks :
       {support::through::dag, support::through::execute_tasks<spdag::task_order::newest_first>}) {
    high_water mark;
    run_tasks(tasks / 2, [&](int i) {
      if (i % sample_period == 0) mark.sample();
    });
    mark.expect_below(2000);
  }
}

void iterate(vertex& self, int left, high_water& mark) {
  if (left % sample_period == 0) mark.sample();
  if (left == 0) return;
  self.chain([](vertex& v) { v.spawn([](vertex&) {}, [](vertex&) {}); },
             [left, &mark, held = counted()](vertex& v) { iterate(v, left - 1, mark); });
}

SPDAG_TEST(bounded_memory, in_a_dag_that_is_one_long_sequence) {
  high_water mark;
  spdag::dag::run([&](vertex& root) { iterate(root, tasks / 4, mark); }, spdag::dag::incounter_policy::dynamic(1));
  mark.expect_below(100);
}

}  // namespace
