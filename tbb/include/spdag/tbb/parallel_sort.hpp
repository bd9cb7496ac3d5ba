// parallel_sort, which is spdag's.
#pragma once

#include <functional>
#include <iterator>
#include <spdag/parallel_sort.hpp>
#include <spdag/tbb/arena.hpp>

namespace tbb {
inline namespace spdag_v1 {

template <class Iterator, class Compare = std::less<>,
          class = typename std::iterator_traits<Iterator>::iterator_category>
void parallel_sort(Iterator first, Iterator last, const Compare& less = {}) {
  impl::run_algorithm(nullptr, [&](task_group_context& context) {
    impl::run_task(context, [&] { spdag::parallel_sort(first, last, less); });
  });
}

template <class Container, class Compare = std::less<>, class = decltype(std::begin(std::declval<Container&>()))>
void parallel_sort(Container&& all, const Compare& less = {}) {
  tbb::parallel_sort(std::begin(all), std::end(all), less);
}

}  // namespace spdag_v1
}  // namespace tbb
