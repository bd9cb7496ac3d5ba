// The programs on which the race checker's cost is measured. This is built three times: plain, with spdag::check, and
// with ThreadSanitizer. Each run prints its seconds and the process's peak memory in KiB.
#include <sys/resource.h>

#include <chrono>
#include <cstdio>
#include <map>
#include <random>
#include <spdag/spdag.hpp>
#include <string>
#include <vector>

namespace {

[[gnu::noinline]] long serial_fib(int n) { return n < 2 ? n : serial_fib(n - 1) + serial_fib(n - 2); }

long fib(int n, int cut_off) {
  if (n < cut_off) return serial_fib(n);
  const auto [a, b] = spdag::fork_join([=] { return fib(n - 1, cut_off); }, [=] { return fib(n - 2, cut_off); });
  return a + b;
}

/// With `by_dot_products` the inner loop runs down a column. Otherwise it runs along a row, and is vectorised.
bool multiply(std::size_t n, bool by_dot_products) {
  const std::vector<double> a(n * n, 2), b(n * n, 3);
  std::vector<double> c(n * n);
  spdag::parallel_for(0U, n, [n, by_dot_products, a = a.data(), b = b.data(), c = c.data()](std::size_t i) {
    for (std::size_t j = 0; by_dot_products && j < n; ++j) {
      double sum = 0;
      for (std::size_t k = 0; k < n; ++k) sum += a[i * n + k] * b[k * n + j];
      c[i * n + j] = sum;
    }
    for (std::size_t k = 0; !by_dot_products && k < n; ++k) {
      const double factor = a[i * n + k];
      for (std::size_t j = 0; j < n; ++j) c[i * n + j] += factor * b[k * n + j];
    }
  });
  return c.back() == 6.0 * static_cast<double>(n);
}

void merge_sort(int* keys, int* spare, std::size_t size) {
  if (size <= 1024) return std::sort(keys, keys + size);
  const std::size_t half = size / 2;
  spdag::fork_join([=] { merge_sort(keys, spare, half); }, [=] { merge_sort(keys + half, spare + half, size - half); });
  std::merge(keys, keys + half, keys + half, keys + size, spare);
  std::copy_n(spare, size, keys);
}

bool sort(std::size_t size, bool by_library) {
  std::vector<int> keys(size), spare(by_library ? 0 : size);
  std::generate(keys.begin(), keys.end(), std::minstd_rand(1));
  by_library ? spdag::parallel_sort(keys.begin(), keys.end()) : merge_sort(keys.data(), spare.data(), size);
  return std::is_sorted(keys.begin(), keys.end());
}

bool fill(std::size_t size) {
  std::vector<double> values(size);
  spdag::parallel_for(0U, size, [&](std::size_t i) { values[i] = static_cast<double>(i); });
  return values[1] == 1;
}

const std::map<std::string, bool (*)(std::size_t)> workloads{
    {"matmul_dots", [](std::size_t n) { return multiply(n, true); }},
    {"matmul_rows", [](std::size_t n) { return multiply(n, false); }},
    {"merge_sort", [](std::size_t n) { return sort(n, false); }},
    {"parallel_sort", [](std::size_t n) { return sort(n, true); }},
    {"fib_cut_off_20", [](std::size_t n) { return fib(static_cast<int>(n), 20) > 0; }},
    {"fib", [](std::size_t n) { return fib(static_cast<int>(n), 2) > 0; }},
    {"fill", fill},
};

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3 || workloads.count(argv[1]) == 0) {
    static_cast<void>(std::fputs("usage: workloads NAME SIZE; scripts/bench_check.sh runs them all\n", stderr));
    return 2;
  }
  spdag::default_scheduler();
  const auto began = std::chrono::steady_clock::now();
  const bool is_right = workloads.at(argv[1])(std::stoul(argv[2]));
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - began;
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  std::printf("%g %ld\n", elapsed.count(), usage.ru_maxrss);
  return is_right ? 0 : 1;
}
