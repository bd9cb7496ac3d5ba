// A search for the first match, whose cost follows the position of that match.
//
// A loop gives its workers parts that lie far apart, and all but the first of those may turn out to be wasted. So here
// a block of the loop decides only how many elements to look at, and a shared counter says which: the next ones that
// nobody has claimed. A loop cannot end early, so each covers one stretch, and the stretches grow geometrically.
//
// Invariant: a claimed element goes unexamined only if a match is known before it.
#pragma once

/// @addtogroup topic_algorithms

#include <spdag/detail/hide_macros.hpp>

#include <atomic>
#include <spdag/detail/callable.hpp>
#include <spdag/detail/stretches.hpp>
#include <spdag/parallel_for.hpp>

namespace spdag {
inline namespace v1 {
namespace detail {

/// The position of the first match in [lo, hi), or `hi`.
template <class Stretch, class Predicate>
std::size_t find_serially(const Stretch& part, std::size_t lo, std::size_t hi, const Predicate& matches) {
  const auto element_matches = [&](std::size_t at) { return static_cast<bool>(matches(*part[at])); };
  // A compiler does not unroll a loop with two exits by itself.
  for (; hi - lo >= 4; lo += 4) {
    if (element_matches(lo)) return lo;
    if (element_matches(lo + 1)) return lo + 1;
    if (element_matches(lo + 2)) return lo + 2;
    if (element_matches(lo + 3)) return lo + 3;
  }
  while (lo < hi && !element_matches(lo)) ++lo;
  return lo;
}

/// The position of the first match in `part`, or its size. A worker asks whether another has found an earlier match
/// once in `stride` elements.
template <class Stretch, class Predicate>
SPDAG_PER_MODE std::size_t find_in_stretch(const Stretch& part, std::size_t stride, const Predicate& matches) {
  // Every claim writes one counter, so the one that is mostly read has a cache line of its own.
  alignas(64) std::atomic<std::size_t> claimed{0};
  alignas(64) std::atomic<std::size_t> best{part.size()};
  parallel_for_blocks(std::size_t{0}, part.size(), [&](std::size_t from, std::size_t to) {
    std::size_t lo = claimed.fetch_add(to - from);
    const std::size_t end = lo + (to - from);
    while (lo < end && lo < best) {
      const std::size_t hi = std::min(lo + stride, end);
      lo = detail::find_serially(part, lo, hi, matches);
      if (lo == hi) continue;
      for (std::size_t known = best; lo < known;) best.compare_exchange_weak(known, lo);
      return;
    }
  });
  return best;
}

}  // namespace detail

/// Returns the first element of [first, last) for which `predicate` is true, or else the end. `last` may be a sentinel.
///
/// The cost follows the position of the match, however long the range. The predicate is shared and called as const, at
/// most once for each element, and perhaps for some beyond the match. If a call throws, the search stops and rethrows.
template <class Iterator, class End, class Predicate>
[[nodiscard]] SPDAG_PER_MODE Iterator parallel_find_if(Iterator first, End last, Predicate&& predicate) {
  static_assert(detail::can_reread_v<Iterator>,
                "parallel_find_if cannot take a single-pass range: copy it to a container");
  static_assert(detail::decides_v<Predicate, detail::reference_t<Iterator>>,
                "the predicate of parallel_find_if must take an element, return a bool, and be callable as const");
  const detail::callable_t<Predicate>& shared = predicate;
  return detail::start_construct([&] {
    constexpr std::ptrdiff_t shortest = 1024, longest = std::ptrdiff_t{1} << 30;
    detail::stretch<Iterator, End> part(first, last);
    for (std::ptrdiff_t length = shortest; part.advance(length); length = std::min(4 * length, longest)) {
      // The further the search has come, the less it matters that a worker goes on for a while after the match.
      const auto stride = static_cast<std::size_t>(std::min<std::ptrdiff_t>(length / 256, 4096));
      const std::size_t found = detail::find_in_stretch(part, stride, shared);
      if (found != part.size()) return part[found];
    }
    return part.rest();
  });
}

}  // namespace v1
}  // namespace spdag

#include <spdag/detail/restore_macros.hpp>
