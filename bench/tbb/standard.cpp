// The standard parallel algorithms, and a fine-grained recursion of task groups. With an argument, the serial code.
#include <tbb/task_group.h>

#include <execution>
#include <numeric>
#include <random>
#include <string>

#include "report.hpp"

namespace {

[[gnu::noinline]] long serial_fib(int n) { return n < 2 ? n : serial_fib(n - 1) + serial_fib(n - 2); }

long group_fib(int n) {
  if (n < 2) return n;
  long first = 0;
  tbb::task_group group;
  group.run([&first, n] { first = group_fib(n - 1); });
  const long second = group_fib(n - 2);
  group.wait();
  return first + second;
}

template <class Policy>
void time_algorithms(const Policy& policy, std::size_t size) {
  std::vector<int> in(size), out(size);
  std::generate(in.begin(), in.end(), [random = std::minstd_rand(1)]() mutable { return random() % 100; });
  const auto time = [size](const std::string& name, int cost, const auto& work) {
    report((name + " of " + std::to_string(size)).c_str(), 9, std::max(3'000'000 / cost / static_cast<int>(size), 1),
           work);
  };
  const auto a = in.begin(), b = in.end(), to = out.begin();
  time("transform", 1, [&] { return std::transform(policy, a, b, to, [](int n) { return 3 * n + 1; })[-1]; });
  time("reduce", 1, [&] { return std::reduce(policy, a, b, 0L); });
  time("find", 1, [&] { return std::find(policy, a, b, -1) - a; });
  time("copy_if", 3, [&] { return std::copy_if(policy, a, b, to, [](int n) { return n < 50; }) - to; });
  time("inclusive_scan", 1, [&] { return std::inclusive_scan(policy, a, b, to)[-1]; });
  time("sort", 20, [&] { return out = in, std::sort(policy, to, out.end()), out[size / 2]; });
}

}  // namespace

int main(int argc, char** /*argv*/) {
  const bool is_serial = argc > 1;
  for (const std::size_t size : {1000U, 2'000'000U})
    is_serial ? time_algorithms(std::execution::seq, size) : time_algorithms(std::execution::par, size);
  report("task_group fib(27)", 9, 1,
         [is_serial, n = 27 + argc / 9] { return is_serial ? serial_fib(n) : group_fib(n); });
}
