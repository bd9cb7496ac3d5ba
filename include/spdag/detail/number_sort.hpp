// Sorts numbers by their keys: distributes them into buckets, in place, until a bucket is short enough for radix_sort.
// A range or a bucket that is presorted, or has few distinct values, takes a short cut instead.
#pragma once

#include <spdag/detail/bucket_map.hpp>
#include <spdag/detail/counting_sort.hpp>
#include <spdag/detail/distribution.hpp>
#include <spdag/detail/presorted.hpp>
#include <spdag/detail/radix_sort.hpp>
#include <spdag/detail/sampler.hpp>
#include <spdag/scheduler.hpp>

namespace spdag {
inline namespace v1 {
namespace detail {

template <class Iterator, bool Descending>
class SPDAG_PER_MODE number_sort {
 public:
  /// An input made to mislead the samples could need any number of distributions. After `levels` of them std::sort
  /// takes over, which keeps the whole within n log n.
  static void run(Iterator first, Iterator last, int levels = 6) {
    const offset size = last - first;
    if (size <= shortest_share) return number_sort(size, 1).sort(first, last, levels);
    start_construct([&] {
      // Spare shares cover for a worker that comes late. A profile has to show what a larger machine could do.
      const unsigned shares = std::max(worker_count(), is_recorded() ? 128U : 8U);
      number_sort(size, static_cast<offset>(shares)).sort(first, last, levels);
    });
  }

 private:
  using value = typename std::iterator_traits<Iterator>::value_type;
  using offset = std::ptrdiff_t;
  using key_of = number_key<value, Descending>;
  using leaf_sort = radix_sort<value, key_of>;
  using map = bucket_map<value, key_of>;

  /// A leaf and its buffer should fit in a core's own cache.
  static constexpr offset longest_leaf = 65'536, usual_leaf = 8192;
  static constexpr offset shortest_share = 16'384;

  number_sort(offset size, offset shares)
      : share_(std::max((size - 1) / shares + 1, shortest_share)),
        leaf_(std::clamp(size / 2, shortest_share, longest_leaf)) {}

  static std::vector<value> sorted_sample(Iterator first, offset size) {
    const std::size_t wanted = std::size_t{1} << width_of(static_cast<std::uint64_t>(size / usual_leaf));
    std::vector<value> sample(std::min(wanted, map::most_buckets) * map::samples_per_bucket);
    sampler next(size);
    for (value& each : sample) each = first[next()];
    leaf_sort::run(sample.data(), sample.data() + sample.size());
    return sample;
  }

  /// Out of line, to keep the map out of the recursion's frames.
  __attribute__((noinline)) static std::vector<offset> distribute(Iterator first, offset size, offset tasks) {
    return distribution<Iterator, map>::run(first, size, map(sorted_sample(first, size)), tasks);
  }

  void sort(Iterator first, Iterator last, int levels) const {
    const offset size = last - first, tasks = (size - 1) / share_ + 1;
    if (detail::sort_if_presorted(first, last, leaf_sort::by_key(), leaf_sort::template run<Iterator>)) return;
    if (size <= leaf_) return leaf_sort::run(first, last);
    if (counting_sort<Iterator, key_of>::try_run(first, size, tasks)) return;
    if (levels == 0 || size > distribution<Iterator, map>::longest) return std::sort(first, last, leaf_sort::by_key());
    const std::vector<offset> starts = distribute(first, size, tasks);
    parallel_for(0, starts.size() - 1,
                 [&](std::size_t b) { sort(first + starts[b], first + starts[b + 1], levels - 1); });
  }

  /// A distribution has a task, with its buffers, for each share of the whole range that it covers. So those in
  /// progress at once have buffers in proportion to the workers, however long the range is.
  offset share_;
  offset leaf_;  // The longest bucket that goes to radix_sort.
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
