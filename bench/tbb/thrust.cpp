// Thrust, with its TBB back end.
#define THRUST_DEVICE_SYSTEM THRUST_DEVICE_SYSTEM_TBB
#include <thrust/copy.h>
#include <thrust/device_vector.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/sort.h>

#include <random>

#include "report.hpp"

int main() {
  std::vector<int> keys(2'000'000);
  std::generate(keys.begin(), keys.end(), [random = std::minstd_rand(1)]() mutable { return random() % 1000; });
  const thrust::device_vector<int> in(keys);
  thrust::device_vector<int> out(in.size());
  const auto middle = [&] { return static_cast<int>(out[out.size() / 2]); };
  report("Thrust: reduce", 9, 4, [&] { return thrust::reduce(in.begin(), in.end(), 0L); });
  report("Thrust: inclusive_scan", 9, 4,
         [&] { return thrust::inclusive_scan(in.begin(), in.end(), out.begin()), middle(); });
  report("Thrust: copy_if", 9, 1, [&] {
    return thrust::copy_if(in.begin(), in.end(), out.begin(), [](int n) { return n < 500; }) - out.begin();
  });
  report("Thrust: sort", 9, 1, [&] { return out = in, thrust::sort(out.begin(), out.end()), middle(); });
}
