// Fibonacci numbers on bare vertices, as in Acar, Ben-David and Rainey, "Contention in Structured Concurrency".
#include <array>
#include <cstdio>
#include <memory>
#include <spdag/spdag.hpp>
#include <utility>

#include "command_line.hpp"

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

int program(const example::arguments& given) {
  const int n = example::sole_number(given, "N", 30, 0, 50);
  long result = 0;
  spdag::dag::run([&](vertex& root) { fib(root, n, &result); });
  std::printf("fib(%d) = %ld\n", n, result);
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  return example::run(argc, argv, "fib_dag", "[N]\nComputes the Nth Fibonacci number (default 30).", program);
}
