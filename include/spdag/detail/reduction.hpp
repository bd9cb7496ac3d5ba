// The grouping of a reduction, which depends on its length and its type of value alone.
//
// The range is halved down to *leaves*, whose results are merged up that tree. If values are cheap to merge, a fork for
// every few items would cost more than they do. So then a leaf is long, and is a sequence of *units* that are folded
// from left to right by the thread that began it. Other workers can help with it by working out the later units.
#pragma once

#include <array>
#include <memory>
#include <spdag/detail/index_range.hpp>

namespace spdag {
inline namespace v1 {
namespace detail {

/// The fixed tree: `fold(lo, hi, pace)` on each leaf, `merge` at each inner node.
template <class Fold, class Merge>
class reduction_tree {
 public:
  using value = std::invoke_result_t<const Fold&, extent, extent, pace&>;
  using pace_type = pace;

  reduction_tree(extent grain, Fold fold, Merge merge) : grain_(grain), fold_(fold), merge_(merge) {}

  SPDAG_INLINE value run(extent length, extent unit = 1) const {
    return loop<reduction_tree>::run(*this, reinterpret_cast<std::uintptr_t>(&fold_subtree), length, unit);
  }

  extent grain() const noexcept { return grain_; }
  extent largest_leaf(const pace& speed, extent /*lo*/) const noexcept {
    return !is_checked && SPDAG_UNLIKELY(speed.is_recorded()) ? std::max(grain_, speed.batch()) : grain_;
  }
  static extent divide(extent lo, extent hi, unsigned /*ways*/, lean /*learnt*/) noexcept { return middle_of(lo, hi); }
  SPDAG_ONE_COPY value join(value&& left, value&& right) const { return merge_(std::move(left), std::move(right)); }
  value leaf(extent lo, extent hi, pace& speed) const { return fold_subtree(*this, lo, hi, speed); }

 private:
  // There is one copy of this, so that a compiler cannot round a leaf in two ways, and its address names the loop.
  SPDAG_ONE_COPY static value fold_subtree(const reduction_tree& self, extent lo, extent hi, pace& speed) {
    if (SPDAG_LIKELY(hi - lo <= self.grain_)) return self.fold_(lo, hi, speed);
    const extent middle = middle_of(lo, hi);
    value left = self.leaf(lo, middle, speed);
    return self.join(std::move(left), self.leaf(middle, hi, speed));
  }

  extent grain_;
  Fold fold_;
  Merge merge_;
};

/// The longest run of items that is never shared. It is a power of two, and there are at least 128 in a long range.
constexpr extent reduction_unit(extent length) noexcept {
  extent unit = largest_chunk;
  while (unit > 1 && unit > length / 128) unit /= 2;
  return unit;
}

/// Folds the items of a range with `combine(T&&, T&&)`, where `map(index)` gives a T.
template <class T, class Range, class Map, class Combine>
class SPDAG_PER_MODE reduction {
 public:
  reduction(const Range& range, const Map& map, const Combine& combine) noexcept
      : range_(range), map_(map), combine_(combine), unit_(is_exact ? 1 : reduction_unit(range.length())) {}

  T run() const {
    const auto merge = [this](T&& left, T&& right) { return combine(std::move(left), std::move(right)); };
    if constexpr (is_cheap) {
      const auto leaf = [this](extent lo, extent hi, pace& speed) { return fold_units(lo, hi, speed); };
      return reduction_tree(std::min(longest_leaf, range_.length() - 1), leaf, merge).run(range_.length(), unit_);
    } else {
      const auto leaf = [this](extent lo, extent hi, pace& /*speed*/) { return fold_items(lo, hi, map_); };
      return reduction_tree(unit_, leaf, merge).run(range_.length());
    }
  }

 private:
  static constexpr bool is_cheap = std::is_trivially_copy_constructible_v<T> && std::is_copy_assignable_v<T> &&
                                   std::is_trivially_destructible_v<T> && sizeof(T) <= 4 * sizeof(void*);
  /// Nothing is rounded, so a compiler may vectorise a fold as it likes, and each item can be a unit.
  static constexpr bool is_exact = std::is_integral_v<T>;
  static constexpr extent longest_leaf = 4096;

  T combine(T&& left, T&& right) const { return static_cast<T>(combine_(std::move(left), std::move(right))); }

  SPDAG_INLINE T fold_items(extent lo, extent hi, const Map& map) const {
    auto total = static_cast<T>(map(range_[lo]));
    range_.for_each(lo + 1, hi, [&](auto i) { total = combine(std::move(total), static_cast<T>(map(i))); });
    return total;
  }

  /// Stores the value of each unit of [lo, hi), and returns the end of those. There is one copy of this, whichever
  /// thread has the units, so that a compiler cannot round them in two ways.
  SPDAG_ONE_COPY uninitialized<T>* store_units(extent lo, extent hi, uninitialized<T>* values) const {
    local_t<Map> map = map_;
    for (const extent unit = is_exact ? 1 : unit_; lo < hi; ++values) {
      const extent end = lo + std::min(unit, hi - lo);
      values->construct_from([&] { return fold_items(lo, end, map); });
      lo = end;
    }
    return values;
  }

  SPDAG_INLINE void append(T& total, T next) const {
    total =
        call_repeatably<T>([this](T left, T right) { return combine(std::move(left), std::move(right)); }, total, next);
  }

  /// Appends some values, of which there is at least one if there is no total yet.
  SPDAG_INLINE void append_all(std::optional<T>& so_far, uninitialized<T>* next, const uninitialized<T>* end) const {
    T total = so_far ? *so_far : next++->get();
    for (; next != end; ++next) append(total, next->get());
    so_far = total;
  }

  void walk(range_rest& rest, std::optional<T>& so_far) const {
    chunk_cursor chunk(rest);
    if constexpr (is_exact) {
      local_t<Map> map = map_;
      const Range range = range_;
      const extent lo = so_far ? chunk.lo() : chunk.lo() + 1;
      T total = so_far ? *so_far : static_cast<T>(map(range[chunk.lo()]));
      range.for_chunks(chunk, lo, [&](auto i) { append(total, static_cast<T>(map(i))); });
      so_far = total;
    } else {
      std::array<uninitialized<T>, 16> values;
      do {
        for (extent lo = chunk.lo(), hi = 0; lo < chunk.hi(); lo = hi) {
          hi = lo + std::min(values.size() * unit_, chunk.hi() - lo);
          append_all(so_far, values.data(), store_units(lo, hi, values.data()));
        }
      } while (chunk.advance());
    }
  }

  T fold_units(extent lo, extent hi, pace& speed) const {
    std::optional<T> total;
    std::unique_ptr<uninitialized<T>[]> shared;
    extent shared_count = 0;
    const auto walk_prefix = [&](range_rest& rest) { walk(rest, total); };
    const auto share_rest = [&, &whole = speed.loop](extent first, forecast plan) {
      shared_count = (hi - first - 1) / unit_ + 1;
      shared.reset(new uninitialized<T>[shared_count]);  // NOLINT(modernize-make-unique): that would clear it.
      share_chunks(whole, first, hi, plan,
                   [&](extent from, extent to) { store_units(from, to, &shared[(from - first) / unit_]); });
    };
    SPDAG_CONTAINED(range_rest::run(speed, lo, hi, walk_prefix, share_rest));
    append_all(total, shared.get(), shared.get() + shared_count);
    return *total;
  }

  const Range range_;
  const Map& map_;
  const Combine& combine_;
  const extent unit_;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
