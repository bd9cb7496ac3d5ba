// Each construct on a small problem, timed beside serial code that does the same work and must get the same answer.
#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <spdag/spdag.hpp>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "support/command_line.hpp"

namespace {

template <class Function>
auto timed(Function function) {
  const auto start = std::chrono::steady_clock::now();
  auto result = function();
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  return std::pair(std::move(result), time.count());
}

// Prints a row of the table, in which `describe` words the result.
template <class Serial, class Parallel, class Describe>
void compare(const char* construct, Serial serial, Parallel parallel, Describe describe) {
  const auto [expected, serial_time] = timed(serial);
  const auto [result, parallel_time] = timed(parallel);
  if (result != expected) throw std::runtime_error(std::string(construct) + " disagrees with the serial code");
  std::printf("%-20s %7.3f s %7.3f s %8.2fx   %s\n", construct, serial_time, parallel_time, serial_time / parallel_time,
              describe(result).c_str());
  std::fflush(stdout);
}

std::string text(long number) { return std::to_string(number); }

// fork_join: the length of a curve, halving each piece until it is nearly straight.

double curve(double x) { return std::sin(x * x); }

template <bool Parallel>
double arc_length(double a, double b) {
  const double middle = (a + b) / 2;
  const double chord = std::hypot(b - a, curve(b) - curve(a));
  if (b - a < 1e-3 && std::abs(curve(middle) - (curve(a) + curve(b)) / 2) < 1e-7) return chord;
  const auto left = [&] { return arc_length<Parallel>(a, middle); };
  const auto right = [&] { return arc_length<Parallel>(middle, b); };
  if constexpr (Parallel) {
    const auto [first, second] = spdag::fork_join(left, right);
    return first + second;
  } else {
    return left() + right();
  }
}

void show_fork_join(long end) {
  const auto b = static_cast<double>(end);
  compare(
      "fork_join", [&] { return arc_length<false>(0, b); }, [&] { return arc_length<true>(0, b); },
      [&](double length) { return "sin(x^2) from 0 to " + text(end) + " has length " + std::to_string(length); });
}

// dag::run and finish/async: two ways to sort.

using numbers = std::vector<std::uint32_t>;
using position = numbers::iterator;
constexpr long short_run = 1000;

void merge_sort(spdag::dag::vertex& u, position first, position last) {
  if (last - first <= short_run) return std::stable_sort(first, last);
  const auto middle = first + (last - first) / 2;
  u.chain(
      [=](spdag::dag::vertex& v) {
        v.spawn([=](spdag::dag::vertex& left) { merge_sort(left, first, middle); },
                [=](spdag::dag::vertex& right) { merge_sort(right, middle, last); });
      },
      [=](spdag::dag::vertex&) { std::inplace_merge(first, middle, last); });
}

// Joins nothing: the enclosing finish waits for every part.
void quicksort(position first, position last) {
  while (last - first > short_run) {
    const std::uint32_t pivot = first[(last - first) / 2];
    const auto equal = std::partition(first, last, [pivot](std::uint32_t x) { return x < pivot; });
    spdag::async([first, equal] { quicksort(first, equal); });
    first = std::partition(equal, last, [pivot](std::uint32_t x) { return x == pivot; });
  }
  std::sort(first, last);
}

void show_sorts(long size) {
  numbers input(static_cast<std::size_t>(size));
  std::generate(input.begin(), input.end(), std::mt19937());
  const auto on_a_copy = [&](auto sort) {
    return [&input, sort] {
      numbers copy = input;
      sort(copy.begin(), copy.end());
      return copy;
    };
  };
  compare("dag::run", on_a_copy([](position first, position last) { std::stable_sort(first, last); }),
          on_a_copy([](position first, position last) {
            spdag::dag::run([=](spdag::dag::vertex& root) { merge_sort(root, first, last); });
          }),
          [&](const numbers&) { return text(size) + " numbers in order, by merge sort"; });
  compare("finish, async", on_a_copy([](position first, position last) { std::sort(first, last); }),
          on_a_copy([](position first, position last) { spdag::finish([=] { quicksort(first, last); }); }),
          [&](const numbers&) { return text(size) + " numbers in order, by quicksort"; });
}

// parallel_for: the Mandelbrot set, whose pixels differ in cost a hundredfold.

bool in_mandelbrot_set(long pixel, long side) {
  const auto [row, column] = std::ldiv(pixel, side);
  const double cx = 3 * static_cast<double>(column) / static_cast<double>(side) - 2;
  const double cy = 3 * static_cast<double>(row) / static_cast<double>(side) - 1.5;
  double x = 0;
  double y = 0;
  for (int step = 0; step < 400; ++step) {
    y = 2 * std::exchange(x, x * x - y * y + cx) * y + cy;
    if (x * x + y * y > 4) return false;
  }
  return true;
}

void show_parallel_for(long side) {
  using image = std::vector<char>;
  const auto draw = [side](auto loop) {
    image pixels(static_cast<std::size_t>(side * side));
    loop([side, out = pixels.data()](long i) { out[i] = in_mandelbrot_set(i, side) ? '#' : ' '; });
    return pixels;
  };
  compare(
      "parallel_for",
      [&] {
        return draw([&](auto body) {
          for (long i = 0; i < side * side; ++i) body(i);
        });
      },
      [&] { return draw([&](auto body) { spdag::parallel_for(0, side * side, body); }); },
      [&](const image& pixels) {
        return text(std::count(pixels.begin(), pixels.end(), '#')) + " of " + text(side * side) +
               " pixels are in the Mandelbrot set";
      });
}

// parallel_for_blocks: counting primes, with one update of the shared total for each block.

long count_primes(long first, long last) {
  long count = 0;
  for (auto n = static_cast<std::uint32_t>(first); n < last; ++n) {
    bool prime = n == 2 || (n > 2 && n % 2 != 0);
    for (std::uint32_t divisor = 3; prime && divisor * divisor <= n; divisor += 2) prime = n % divisor != 0;
    if (prime) ++count;
  }
  return count;
}

void show_parallel_for_blocks(long limit) {
  compare(
      "parallel_for_blocks", [&] { return count_primes(0, limit); },
      [&] {
        std::atomic<long> total{0};
        spdag::parallel_for_blocks(0, limit, [&](long first, long last) { total += count_primes(first, last); });
        return total.load();
      },
      [&](long count) { return text(count) + " primes below " + text(limit); });
}

// parallel_reduce: the longest Collatz sequence.

using sequence = std::pair<long, long>;  // Its steps, and where it starts.

sequence collatz(long start) {
  long steps = 0;
  for (long n = start; n != 1; ++steps) n = n % 2 == 0 ? n / 2 : 3 * n + 1;
  return {steps, start};
}

void show_parallel_reduce(long limit) {
  const auto longer = [](sequence a, sequence b) { return std::max(a, b); };
  compare(
      "parallel_reduce",
      [&] {
        sequence best;
        for (long start = 1; start < limit; ++start) best = longer(best, collatz(start));
        return best;
      },
      [&] { return spdag::parallel_reduce(1, limit, sequence(), [](long start) { return collatz(start); }, longer); },
      [&](sequence best) {
        return text(best.second) + " takes the most Collatz steps below " + text(limit) + ": " + text(best.first);
      });
}

// execute_tasks: placing queens, one row to a task.

// The squares of the next row that earlier queens attack, by direction.
struct board {
  unsigned down = 0;
  unsigned left = 0;
  unsigned right = 0;
};

// Offers each board with one more queen, and returns 1 if this one is full.
template <class Offer>
long extend(const board& placed, unsigned row, Offer offer) {
  for (unsigned safe = row & ~(placed.down | placed.left | placed.right); safe != 0; safe &= safe - 1) {
    const unsigned queen = safe & -safe;
    offer(board{placed.down | queen, (placed.left | queen) << 1, (placed.right | queen) >> 1});
  }
  return placed.down == row ? 1 : 0;
}

long count_solutions(const board& placed, unsigned row) {
  long below = 0;
  const long here = extend(placed, row, [&](const board& next) { below += count_solutions(next, row); });
  return here + below;
}

void show_execute_tasks(long queens) {
  const unsigned row = (1U << queens) - 1;
  const auto search = [row](spdag::task_pool<board>& pool, board placed) {
    return extend(placed, row, [&](const board& next) { pool.enq(next); });
  };
  compare(
      "execute_tasks", [&] { return count_solutions({}, row); }, [&] { return spdag::execute_tasks(search, board{}); },
      [&](long count) { return text(count) + " ways to place " + text(queens) + " queens"; });
}

// The worst case: forks with no work between them.

long parallel_fib(long n) {
  if (n < 2) return n;
  const auto [a, b] = spdag::fork_join([n] { return parallel_fib(n - 1); }, [n] { return parallel_fib(n - 2); });
  return a + b;
}

void show_fork_cost(long n) {
  const auto [result, time] = timed([n] { return parallel_fib(n); });
  long fib = 0;
  long next = 1;
  for (long i = 0; i < n; ++i) next += std::exchange(fib, next);
  if (result != fib) throw std::runtime_error("fork_join disagrees with the serial code");
  const long forks = next - 1;
  std::printf("\nWith a fork at every call, fib(%ld) = %ld takes %.3f s: %ld forks, %.0f million a second.\n", n,
              result, time, forks, static_cast<double>(forks) / time / 1e6);
}

int show_all(bool quick) {
  std::printf("Workers: %u (set SPDAG_WORKERS to change that)\n\n", spdag::worker_count());
  std::printf("%-20s %9s %9s %9s   %s\n", "construct", "serial", "spdag", "speed-up", "result");
  parallel_fib(20);  // Starts the workers, so that the first row does not pay for it.
  show_fork_join(quick ? 5 : 40);
  show_sorts(quick ? 50'000 : 3'000'000);
  show_parallel_for(quick ? 100 : 1000);
  show_parallel_for_blocks(quick ? 10'000 : 3'000'000);
  show_parallel_reduce(quick ? 10'000 : 1'000'000);
  show_execute_tasks(quick ? 8 : 14);
  show_fork_cost(quick ? 20 : 38);
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  bool quick = false;
  example::command_line line("tour", "[--quick]\nTimes each construct beside serial code; --quick uses tiny inputs.");
  line.flag("quick", quick);
  return line.run(argc, argv, [&] { return show_all(quick); });
}
