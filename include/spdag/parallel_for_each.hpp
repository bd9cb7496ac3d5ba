#pragma once

#include <iterator>
#include <spdag/detail/iterators.hpp>
#include <spdag/parallel_for.hpp>
#include <vector>

namespace spdag {
inline namespace v1 {

/// Calls `f` on each element of a container, array or other forward range. `f` and exceptions are as for parallel_for.
///
/// A range without random access is walked by one worker, 65,536 elements at a time.
template <class Range, class F>
void parallel_for_each(Range&& range, F&& f) {
  using std::begin;
  using std::end;
  auto first = begin(range);
  const auto last = end(range);
  static_assert(std::is_invocable_v<const std::decay_t<F>&, decltype(*first)>,
                "the callable of parallel_for_each must take an element and be callable as const");
  const std::decay_t<F>& shared = f;
  if constexpr (detail::can_jump_v<decltype(first), decltype(last)>) {
    parallel_for(0, last - first, [first, &shared](auto i) { shared(*(first + i)); });
  } else {
    static_assert(detail::can_reread_v<decltype(first)>,
                  "parallel_for_each cannot take a single-pass range: copy it to a container");
    for (std::vector<decltype(first)> stretch; first != last; stretch.clear()) {
      for (; first != last && stretch.size() < 65'536; ++first) stretch.push_back(first);
      parallel_for(0, stretch.size(), [&](std::size_t i) { shared(*stretch[i]); });
    }
  }
}

}  // namespace v1
}  // namespace spdag
