// Fibonacci numbers on bare vertices, as in Acar, Ben-David and Rainey, "Contention in Structured Concurrency".
// It shows the three operations under every other construct: chain, spawn and signal.
#include <array>
#include <cstdio>
#include <memory>
#include <spdag/spdag.hpp>
#include <utility>

#include "support/command_line.hpp"

namespace {

using spdag::dag::vertex;

// Returns at once, having replaced `u` with a dag that stores fib(n) in `result`.
void fib(vertex& u, int n, long* result) {
  if (n < 2) {
    *result = n;
    u.signal();
    return;
  }
  // The second half of a chain outlives the whole of the first, so it can own the slots that the first fills.
  auto slots = std::make_unique<std::array<long, 2>>();
  long* parts = slots->data();
  u.chain(
      [n, parts](vertex& v) {
        v.spawn([n, parts](vertex& left) { fib(left, n - 1, &parts[0]); },
                [n, parts](vertex& right) { fib(right, n - 2, &parts[1]); });
      },
      [result, filled = std::move(slots)](vertex&) { *result = filled->front() + filled->back(); });
}

int print_fib(int n) {
  long result = 0;
  spdag::dag::run([&](vertex& root) { fib(root, n, &result); });
  std::printf("fib(%d) = %ld\n", n, result);
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  int n = 30;
  example::command_line line("fib_dag", "[N]\nComputes the Nth Fibonacci number (default 30).");
  line.operand(example::number("N", n, 0, 50));
  return line.run(argc, argv, [&] { return print_fib(n); });
}
