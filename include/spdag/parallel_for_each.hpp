#pragma once

/// @addtogroup topic_loops

#include <spdag/detail/hide_macros.hpp>

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <spdag/detail/callable.hpp>
#include <spdag/detail/stretches.hpp>
#include <spdag/parallel_for.hpp>

namespace spdag {
inline namespace v1 {
namespace detail {

/// Calls `visit` on the positions below `count`, which are those of an Iterator's elements.
template <class Iterator, class Count, class Visit>
void visit_positions(Count count, const Visit& visit) {
  if constexpr (yields_bits_v<Iterator>) {
    // However the range is aligned, a word lies within two neighbouring blocks, and those never run at once.
    constexpr Count block = 64;
    for (const Count start : {Count{0}, block}) {
      parallel_for(start, count, 2 * block, [&](Count lo) {
        for (Count at = lo; at < std::min(lo + block, count); ++at) visit(at);
      });
    }
  } else {
    parallel_for(0, count, visit);
  }
}

}  // namespace detail

/// Calls `f` on each element of [first, last), which are forward iterators or better. `last` may be a sentinel. `f` may
/// be a pointer to a member, and otherwise it and exceptions are as for parallel_for.
///
/// A range without random access or a known size is walked by one worker, 65,536 elements at a time.
template <class Iterator, class End, class F>
SPDAG_PER_MODE void parallel_for_each(Iterator first, End last, F&& f) {
  static_assert(std::is_invocable_v<const std::decay_t<F>&, decltype(*first)>,
                "the callable of parallel_for_each must take an element and be callable as const");
  const detail::callable_t<F>& shared = f;
  if constexpr (detail::can_jump_v<Iterator, End>) {
    using difference = decltype(last - first);
    detail::visit_positions<Iterator>(detail::length_of(first, last), [first, &shared](std::ptrdiff_t i) {
      static_cast<void>(shared(*(first + static_cast<difference>(i))));
    });
  } else {
    static_assert(detail::can_reread_v<Iterator>,
                  "parallel_for_each cannot take a single-pass range: copy it to a container");
    for (detail::stretch<Iterator, End> part(first, last); part.advance(PTRDIFF_MAX);)
      detail::visit_positions<Iterator>(part.size(), [&](std::size_t i) { static_cast<void>(shared(*part[i])); });
  }
}

/// Calls `f` on each element of a container, array, view or other forward range, as the form with iterators does.
template <class Range, class F>
SPDAG_PER_MODE void parallel_for_each(Range&& range, F&& f) {
  using std::begin;
  using std::end;
  auto first = begin(range);
  spdag::parallel_for_each(std::move(first), end(range), f);
}

}  // namespace v1
}  // namespace spdag

#include <spdag/detail/restore_macros.hpp>
