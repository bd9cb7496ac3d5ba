#pragma once

#include "workload.hpp"

namespace bench {

/// Sums the numbers of the leaves of a ten-way tree.
struct skynet {
  /// A recorded task costs hundreds of times what one of these does, and each level has ten times the tasks.
  static constexpr workload_info info{
      .name = "skynet", .size_is = "levels", .size = {5, 7, 8, 8}, .largest = 9, .cutoff = 3, .largest_recorded = 6};

  explicit skynet(const settings& given) {
    for (std::uint64_t level = 0; level < given.size; ++level) count *= 10;
  }

  static long subtree(serial runtime, long first, long length) {
    if (length == 1) return opaque(first);
    long total = 0;
    for (long i = 0, part = length / 10; i < 10; ++i) total += subtree(runtime, first + i * part, part);
    return total;
  }

  template <class Runtime>
  static long subtree(Runtime runtime, long first, long length) {
    if (length == 1) return opaque(first);
    return runtime.sum(10, [first, part = length / 10](auto r, int i) { return subtree(r, first + i * part, part); });
  }

  template <class Runtime>
  void run() {
    Runtime::enter([&](auto r) { result = subtree(r, 0, opaque(count)); });
  }

  void check() const { expect_equal(result, count * (count - 1) / 2); }

  long count = 1;
  long result = -1;
};

}  // namespace bench
