// The indices of a loop, worked out in exact arithmetic whatever the types of its bounds.
#pragma once

#include <limits>
#include <spdag/detail/loop.hpp>
#include <stdexcept>
#include <type_traits>

namespace spdag {
inline namespace v1 {
namespace detail {

__extension__ using wide_int = __int128;

template <class T>
inline constexpr bool is_index_v = std::is_integral_v<T> && !std::is_same_v<T, bool> && sizeof(T) <= sizeof(extent);

template <class Index>
constexpr Index advance(Index from, extent distance) noexcept {
  const extent sum = static_cast<extent>(from) + distance;
  return static_cast<Index>(sum);
}

template <class First, class Last>
class index_range {
  static_assert(is_index_v<First> && is_index_v<Last>, "the bounds of a parallel loop must be integers");

 public:
  using index = std::common_type_t<First, Last>;

  /// Throws std::invalid_argument for a step of zero, or if a visited index does not fit `index`.
  SPDAG_INLINE index_range(First first, Last last, wide_int step = 1)
      : first_(static_cast<extent>(first)), step_(static_cast<extent>(step)) {
    if (step == 0) SPDAG_THROW(std::invalid_argument("spdag: the step of a parallel loop must not be 0"));
    const wide_int distance = step > 0 ? wide_int{last} - first : wide_int{first} - last;
    if (distance <= 0) return;
    const wide_int stride = step > 0 ? step : -step;
    const wide_int steps = stride == 1 ? distance - 1 : (distance - 1) / stride;
    if (!fits(first) || !fits(first + steps * step)) {
      SPDAG_THROW(std::invalid_argument(
          "spdag: a parallel loop has a negative index, but its bounds' common type is unsigned"));
    }
    if (steps == UINT64_MAX) SPDAG_THROW(std::invalid_argument("spdag: a parallel loop cannot have 2^64 iterations"));
    length_ = static_cast<extent>(steps) + 1;
  }

  extent length() const noexcept { return length_; }
  index operator[](extent position) const noexcept { return advance(static_cast<index>(first_), position * step_); }

  /// A plain loop over positions [lo, hi) of a range with step one.
  template <class Body>
  SPDAG_INLINE void for_each(extent lo, extent hi, Body&& body) const {
    for (index i = advance((*this)[0], lo), end = advance((*this)[0], hi); i != end; ++i) body(index{i});
  }

  /// The same for what is left of a chunk from `lo` on, and for the chunks that follow until the cursor stops.
  template <class Body>
  SPDAG_INLINE void for_chunks(chunk_cursor& chunk, extent lo, Body&& body) const {
    for (;; lo = chunk.lo()) {
      if (chunk.hi() - lo == largest_chunk) {
        // Most chunks have this length, and a compiler does much better when it knows the count.
        index base = advance((*this)[0], lo);
        do {
          for (int offset = 0; offset < int{largest_chunk}; ++offset)
            body(static_cast<index>(base + static_cast<index>(offset)));
          base = static_cast<index>(base + index{largest_chunk});
        } while (chunk.advance_fully());
      } else {
        for_each(lo, chunk.hi(), body);
      }
      if (!chunk.advance()) return;
    }
  }

 private:
  static bool fits(wide_int value) noexcept { return value >= wide_int{std::numeric_limits<index>::min()}; }

  extent first_;
  extent step_;
  extent length_ = 0;
};

/// How a batch holds a body. The optimiser knows that no store in the loop changes a local copy's captures.
template <class F>
using local_t = std::conditional_t<std::is_trivially_copy_constructible_v<F> && std::is_trivially_destructible_v<F> &&
                                       sizeof(F) <= 16 * sizeof(void*),
                                   const F, const F&>;

}  // namespace detail
}  // namespace v1
}  // namespace spdag
