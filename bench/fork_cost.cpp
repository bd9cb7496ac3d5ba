// Computes a Fibonacci number on one worker, with one construct for each inner call. Prints the number of constructs
// and the nanoseconds for each in the best of the rounds. scripts/fork_cost.sh links it in each way that a user can.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <spdag/fork_join.hpp>
#include <spdag/scheduler.hpp>
#include <spdag/work_first.hpp>
#include <string>

namespace {

long by_fork(int n) {
  if (n < 2) return 1;
  const auto [a, b] = spdag::fork_join([n] { return by_fork(n - 1); }, [n] { return by_fork(n - 2); });
  return a + b;
}

// A fork_join is inlined whole, whereas a spawn calls into the library.
long by_spawn_from(spdag::work_first::strand& own, int n) {
  if (n < 2) return 1;
  long a = 0;
  spdag::work_first::frame frame(own);
  frame.spawn([&a, n](spdag::work_first::strand& child) { a = by_spawn_from(child, n - 1); });
  const long b = by_spawn_from(own, n - 2);
  frame.sync();
  return a + b;
}

long by_spawn(int n) {
  return spdag::work_first::run([n](spdag::work_first::strand& root) { return by_spawn_from(root, n); });
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::fputs("usage: fork_cost fork_join|spawn ROUNDS\n", stderr);
    return 2;
  }
  const auto count_leaves = std::string(argv[1]) == "spawn" ? by_spawn : by_fork;
  spdag::scheduler alone(1);
  long constructs = 0;
  auto best = std::chrono::duration<double, std::nano>::max();
  for (int rounds = std::stoi(argv[2]); rounds > 0; --rounds) {
    const auto began = std::chrono::steady_clock::now();
    constructs = alone.run([&] { return count_leaves(27); }) - 1;
    best = std::min<decltype(best)>(best, std::chrono::steady_clock::now() - began);
  }
  std::printf("%ld %.2f\n", constructs, best.count() / static_cast<double>(constructs));
}
