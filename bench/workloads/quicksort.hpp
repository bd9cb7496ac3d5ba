#pragma once

#include "workload.hpp"

namespace bench {

/// Random keys that must end up in order.
struct keys_to_sort {
  explicit keys_to_sort(const settings& given) : keys(given.size) {
    generator random(given.seed);
    for (std::uint64_t& key : keys) key = random.bits();
    fingerprint_before = fingerprint();
  }

  std::uint64_t fingerprint() const {
    std::uint64_t total = 0;
    for (const std::uint64_t key : keys) total += key * (key >> 29);
    return total;
  }

  void check() const {
    expect_equal(std::is_sorted_until(keys.begin(), keys.end()) - keys.begin(), keys.end() - keys.begin());
    expect_equal(fingerprint(), fingerprint_before);
  }

  std::vector<std::uint64_t> keys;
  std::uint64_t fingerprint_before;
};

/// Quicksort with a serial partition, forking down to a few keys.
struct quicksort : keys_to_sort {
  static constexpr workload_info info{"quicksort", "keys", {50'000, 2'000'000, 20'000'000, 100'000'000}, 1UL << 32, 12};
  using keys_to_sort::keys_to_sort;

  /// Hoare's partition about the median of three. Both sides are non-empty.
  BENCH_KERNEL static std::uint64_t* partition(std::uint64_t* first, std::uint64_t* last) {
    const std::uint64_t a = first[0], b = first[(last - first) / 2], c = last[-1];
    const std::uint64_t pivot = std::max(std::min(a, b), std::min(std::max(a, b), c));
    for (;; std::iter_swap(first++, last)) {
      while (*first < pivot) ++first;
      while (pivot < *--last) {
      }
      if (first >= last) return first;
    }
  }

  BENCH_KERNEL static void sort_few(std::uint64_t* first, std::uint64_t* last) { std::sort(first, last); }

  template <class Runtime>
  static void sort(Runtime runtime, std::uint64_t* first, std::uint64_t* last) {
    if (last - first <= 16) return sort_few(first, last);
    std::uint64_t* middle = partition(first, last);
    runtime.invoke([=](auto r) { sort(r, first, middle); }, [=](auto r) { sort(r, middle, last); });
  }

  template <class Runtime>
  void run() {
    Runtime::enter([&](auto r) { sort(r, keys.data(), keys.data() + keys.size()); });
  }
};

}  // namespace bench
