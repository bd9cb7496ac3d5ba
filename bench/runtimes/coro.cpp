// A coroutine cannot go through the adapter, so these restate their recursions, on the workloads' own inputs and
// kernels.
#include <numeric>
#include <spdag/coro.hpp>

#include "runtimes/default_scheduler.hpp"
#include "workloads/all.hpp"

namespace bench {
namespace {

namespace coro = spdag::coro;

coro::task<long> fibonacci(int n) {
  if (n < 2) co_return n;
  long a = 0, b = 0;
  co_await coro::fork(a, fibonacci, n - 1);
  co_await coro::call(b, fibonacci, n - 2);
  co_await coro::join();
  co_return a + b;
}

coro::task<double> refine(integrate::trapezium whole, double estimate) {
  const double x = (whole.x1 + whole.x2) / 2, y = integrate::height(x);
  const integrate::trapezium left{whole.x1, whole.y1, x, y}, right{x, y, whole.x2, whole.y2};
  double a = left.area(), b = right.area();
  if (std::abs(a + b - estimate) < integrate::tolerance) co_return a + b;
  co_await coro::fork(a, refine, left, left.area());
  co_await coro::call(b, refine, right, right.area());
  co_await coro::join();
  co_return a + b;
}

/// Column -1 is the root's, which places nothing.
coro::task<long> extend(int n, const nqueens::board& above, int own_column) {
  if (own_column >= 0 && !above.admits(own_column)) co_return 0;
  const nqueens::board placed = own_column < 0 ? above : above.with(own_column);
  if (placed.rows == n) co_return 1;
  std::array<long, nqueens::info.largest> ways{};
  for (int column = 0; column < n; ++column) {
    co_await coro::fork(ways[static_cast<std::size_t>(column)], extend, n, placed, column);
  }
  co_await coro::join();
  co_return std::accumulate(ways.begin(), ways.end(), 0L);
}

coro::task<> search(knapsack& problem, const knapsack::item* next, long room, long value) {
  if (!problem.is_promising(next, room, value)) co_return;
  co_await coro::fork(search, problem, next + 1, room - next->weight, value + next->value);
  co_await coro::call(search, problem, next + 1, room, value);
  co_await coro::join();
}

coro::task<long> count(const uts_tree& tree, const uts_tree::node& above, int index) {
  const uts_tree::node own = index < 0 ? above : uts_tree::child(above, index);
  const int children = tree.children(own);
  if (children == 0) co_return 1;
  const std::span<long> parts = co_await coro::scratch<long>(static_cast<std::size_t>(children));
  for (int i = 0; i < children; ++i) co_await coro::fork(parts[static_cast<std::size_t>(i)], count, tree, own, i);
  co_await coro::join();
  co_return std::accumulate(parts.begin(), parts.end(), 1L);
}

coro::task<long> subtree(long first, long length) {
  if (length == 1) co_return opaque(first);
  std::array<long, 10> parts{};
  for (long i = 0; i < 10; ++i)
    co_await coro::fork(parts[static_cast<std::size_t>(i)], subtree, first + i * (length / 10), length / 10);
  co_await coro::join();
  co_return std::accumulate(parts.begin(), parts.end(), 0L);
}

std::vector<entry> all_entries() {
  const runtime_info info = on_default_scheduler("coro", role::style);
  const auto walk = [](tree_search& work, const settings&) {
    work.result = coro::run(count, work.tree, work.tree.root(), -1);
  };
  return {
      make_entry<fib>(info, [](fib& work, const settings&) { work.result = coro::run(fibonacci, work.n); }),
      make_entry<integrate>(
          info,
          [](integrate& work, const settings&) { work.result = coro::run(refine, work.whole(), work.whole().area()); }),
      make_entry<nqueens>(
          info, [](nqueens& work, const settings&) { work.result = coro::run(extend, work.n, nqueens::board{}, -1); }),
      make_entry<knapsack>(
          info, [](knapsack& work, const settings&) { coro::run(search, work, work.items.data(), work.capacity, 0); }),
      make_entry<skynet>(info, [](skynet& work, const settings&) { work.result = coro::run(subtree, 0, work.count); }),
      make_entry<uts>(info, walk),
      make_entry<uts_binomial>(info, walk),
  };
}

const registration entries(all_entries());

}  // namespace
}  // namespace bench
