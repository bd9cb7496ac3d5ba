// A search, a filter and a tiled transpose, beside serial code and each way in which oneTBB can do them.
#include <tbb/blocked_range.h>
#include <tbb/blocked_range2d.h>
#include <tbb/parallel_for.h>
#include <tbb/parallel_scan.h>

#include <cstdio>
#include <cstdlib>
#include <execution>
#include <numeric>
#include <random>
#include <spdag/parallel_copy_if.hpp>
#include <spdag/parallel_find_if.hpp>
#include <spdag/parallel_for_tiles.hpp>
#include <string>

#include "race.hpp"

namespace {

using runner = std::function<void()>;
using numbers = std::vector<unsigned>;

constexpr std::size_t length = 20'000'000;

void check(bool holds) {
  if (holds) return;
  static_cast<void>(std::fputs("algorithms: a result is wrong\n", stderr));
  std::abort();
}

struct rival {
  std::string name;
  runner run;
};

/// Prints one row, with the fastest of the rivals. `verify` checks a runner's output and then wipes it, untimed.
void compare(const std::string& name, const runner& ours, const runner& serial, const std::vector<rival>& rivals,
             const runner& verify, int repeats = 1) {
  std::vector<runner> runners{ours, serial};
  for (const rival& each : rivals) runners.push_back(each.run);
  for (runner& each : runners) {
    each();
    verify();
    each = [once = each, repeats] {
      for (int i = 0; i < repeats; ++i) once();
    };
  }
  const std::vector<double> seconds = bench::race(runners);
  const auto best = std::min_element(seconds.begin() + 2, seconds.end());
  const double scale = 1e6 / repeats;
  std::printf("| %s | %.1f | %.1f | %.1f | %s | %.2f |\n", name.c_str(), seconds[0] * scale, seconds[1] * scale,
              *best * scale, rivals[static_cast<std::size_t>(best - seconds.begin() - 2)].name.c_str(),
              *best / seconds[0]);
}

void find(const std::string& name, std::size_t position, int repeats) {
  numbers values(length);
  if (position < length) values[position] = 1;
  const auto is_set = [](unsigned n) { return n == 1; };
  const auto first = values.begin(), last = values.end();
  auto found = first;
  compare(
      name, [&] { found = spdag::parallel_find_if(first, last, is_set); },
      [&] { found = std::find_if(first, last, is_set); },
      {{"`par`", [&] { found = std::find_if(std::execution::par, first, last, is_set); }},
       {"`par_unseq`", [&] { found = std::find_if(std::execution::par_unseq, first, last, is_set); }}},
      [&] { check(static_cast<std::size_t>(std::exchange(found, first) - first) == position); }, repeats);
}

/// The first pass only counts. The second stores every element and moves on past those that it keeps, which spares it
/// a branch; it stops at the block's last kept element, so that it never writes into the next block's output.
template <class Predicate>
std::size_t filter_by_scan(const numbers& in, numbers& out, Predicate keeps) {
  const auto scan = [&](const tbb::blocked_range<std::size_t>& block, std::size_t kept, bool is_final) {
    const unsigned *first = in.data() + block.begin(), *last = in.data() + block.end();
    if (!is_final) return kept + static_cast<std::size_t>(std::count_if(first, last, keeps));
    while (last != first && !keeps(last[-1])) --last;
    for (; first != last; ++first) {
      const unsigned value = *first;
      out[kept] = value;
      kept += static_cast<std::size_t>(keeps(value));
    }
    return kept;
  };
  return tbb::parallel_scan(tbb::blocked_range<std::size_t>(0, in.size(), 16'384), std::size_t{0}, scan, std::plus<>());
}

void filter(unsigned percent) {
  numbers in(length), out(length), expected;
  std::generate(in.begin(), in.end(), [random = std::minstd_rand(percent)]() mutable { return random() % 100; });
  const auto keeps = [percent](unsigned n) { return n < percent; };
  std::copy_if(in.begin(), in.end(), std::back_inserter(expected), keeps);
  auto end = out.begin();
  compare(
      "Filter, keeping " + std::to_string(percent) + "%",
      [&] { end = spdag::parallel_copy_if(in.begin(), in.end(), out.begin(), keeps); },
      [&] { end = std::copy_if(in.begin(), in.end(), out.begin(), keeps); },
      {{"`par`", [&] { end = std::copy_if(std::execution::par, in.begin(), in.end(), out.begin(), keeps); }},
       {"`parallel_scan`", [&] { end = out.begin() + static_cast<std::ptrdiff_t>(filter_by_scan(in, out, keeps)); }}},
      [&] {
        check(std::equal(out.begin(), end, expected.begin(), expected.end()));
        std::fill(out.begin(), out.end(), 100U);
      });
}

/// Every runner calls this one copy, so that only the order and the sharing of the tiles differ.
[[gnu::noinline]] void transpose_tile(const double* from, double* to, std::size_t side, std::array<std::size_t, 2> lo,
                                      std::array<std::size_t, 2> hi) {
  for (std::size_t row = lo[0]; row < hi[0]; ++row) {
    for (std::size_t column = lo[1]; column < hi[1]; ++column) to[row * side + column] = from[column * side + row];
  }
}

void transpose(std::size_t side, std::size_t tile) {
  std::vector<double> from(side * side), to(side * side);
  std::iota(from.begin(), from.end(), 1.0);
  const auto body = [&](std::array<std::size_t, 2> lo, std::array<std::size_t, 2> hi) {
    transpose_tile(from.data(), to.data(), side, lo, hi);
  };
  const auto serial = [&] {
    for (std::size_t row = 0; row < side; row += tile) {
      for (std::size_t column = 0; column < side; column += tile)
        body({row, column}, {std::min(row + tile, side), std::min(column + tile, side)});
    }
  };
  const tbb::blocked_range2d<std::size_t> all(0, side, tile, 0, side, tile);
  const auto on_range = [&](const tbb::blocked_range2d<std::size_t>& part) {
    body({part.rows().begin(), part.cols().begin()}, {part.rows().end(), part.cols().end()});
  };
  compare(
      "Transpose " + std::to_string(side) + "², tiles of " + std::to_string(tile) + "²",
      [&] { spdag::parallel_for_tiles({side, side}, {tile, tile}, body); }, serial,
      {{"`simple_partitioner`", [&] { tbb::parallel_for(all, on_range, tbb::simple_partitioner()); }},
       {"`auto_partitioner`", [&] { tbb::parallel_for(all, on_range); }}},
      [&] {
        for (std::size_t i = 0; i < to.size(); ++i) check(std::exchange(to[i], 0) == from[i % side * side + i / side]);
      });
}

}  // namespace

int main() {
  std::puts("| Microseconds | spdag | Serial | oneTBB | Its fastest form | Times as fast as oneTBB |");
  std::puts("|---|---|---|---|---|---|");
  find("Find, match at 1,000", 1000, 100);
  find("Find, match at 100,000", 100'000, 20);
  find("Find, match at 40%", length / 5 * 2, 1);
  find("Find, match in the middle", length / 2, 1);
  find("Find, no match", length, 1);
  for (const unsigned percent : {1U, 50U, 99U}) filter(percent);
  for (const std::size_t side : {4000U, 4096U}) {
    for (const std::size_t tile : {16U, 64U}) transpose(side, tile);
  }
}
