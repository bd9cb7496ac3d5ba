// task_group beside oneTBB's: many runs and one wait, and a recursion with a group for each call.
#include <tbb/global_control.h>
#include <tbb/task_arena.h>
#include <tbb/task_group.h>

#include <cstdio>
#include <cstdlib>
#include <spdag/future.hpp>
#include <spdag/scheduler.hpp>
#include <spdag/task_group.hpp>

#include "race.hpp"

namespace {

constexpr std::size_t flat_tasks = 500'000;
constexpr int fib_argument = 28;
constexpr long fib_result = 317'811, fib_tasks = 514'228;

void check(bool holds) {
  if (holds) return;
  static_cast<void>(std::fputs("task_group: a result is wrong\n", stderr));
  std::abort();
}

struct serial_group {
  template <class F>
  void run(F f) {
    f();
  }
  void wait() {}
};

template <class Group>
void flat() {
  std::vector<unsigned char> calls(flat_tasks);
  Group group;
  for (unsigned char& each : calls) group.run([&each] { ++each; });
  group.wait();
  check(std::count(calls.begin(), calls.end(), 1) == flat_tasks);
}

template <class Group>
[[gnu::noinline]] long fib(int n) {
  if (n < 2) return n;
  long left = 0;
  Group group;
  group.run([&left, n] { left = fib<Group>(n - 1); });
  const long right = fib<Group>(n - 2);
  group.wait();
  return left + right;
}

template <class Group>
void recursive() {
  const volatile int argument = fib_argument;
  check(fib<Group>(argument) == fib_result);
}

// A submitted job has exactly `workers` threads. Inside `run` the scheduler may add one, for tasks that are not waited
// for, so that column is not like for like.
void compare(const char* name, double tasks, void (*ours)(), void (*theirs)(), void (*serial)()) {
  for (const unsigned workers : {1U, 2U}) {
    spdag::scheduler scheduler(workers);
    const tbb::global_control threads(tbb::global_control::max_allowed_parallelism, workers);
    tbb::task_arena arena(static_cast<int>(workers));
    const std::vector<double> seconds = bench::race(
        {[&] { scheduler.submit(ours).get(); }, [&] { scheduler.run(ours); }, [&] { arena.execute(theirs); }, serial});
    const double scale = 1e9 / tasks;
    std::printf("| %s | %u | %.1f | %.1f | %.1f | %.1f | %.1f, %.1f |\n", name, workers, seconds[0] * scale,
                seconds[1] * scale, seconds[2] * scale, seconds[3] * scale, seconds[2] / seconds[0],
                seconds[2] / seconds[1]);
  }
}

}  // namespace

int main() {
  std::puts("| Nanoseconds for each task | Workers | In `submit` | In `run` | oneTBB | Serial | Times as fast |");
  std::puts("|---|---|---|---|---|---|---|");
  compare("Flat", flat_tasks, flat<spdag::task_group>, flat<tbb::task_group>, flat<serial_group>);
  compare("Recursive", fib_tasks, recursive<spdag::task_group>, recursive<tbb::task_group>, recursive<serial_group>);
  const std::vector<double> seconds = bench::race({flat<spdag::task_group>, flat<tbb::task_group>});
  std::printf("\nFlat from a plain thread, on all cores: %.1f ns, and oneTBB %.1f ns.\n", seconds[0] * 1e9 / flat_tasks,
              seconds[1] * 1e9 / flat_tasks);
}
