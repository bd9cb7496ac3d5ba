// How a box of any rank is cut into tiles, and in what order a loop visits them.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <spdag/detail/index_range.hpp>
#include <stdexcept>

namespace spdag {
inline namespace v1 {
namespace detail {

/// One number in braces. It takes an integer of any type, where std::size_t would refuse an `int` as a narrowing.
struct side_length {
  side_length() = default;

  template <class Integer>
  side_length(Integer length) noexcept : value(static_cast<wide_int>(length)) {
    static_assert(is_index_v<Integer>, "the extents and the tile of parallel_for_tiles must be integers");
  }

  wide_int value = 0;
};

/// The lengths of a box's sides, from braces or from an array.
template <std::size_t Rank>
struct box_shape {
  static_assert(Rank > 0, "parallel_for_tiles needs at least one dimension");

  /// Naming the type by this keeps a parameter from taking part in the deduction of the rank.
  using given = box_shape;

  template <class... Integers>
  box_shape(Integers... lengths) noexcept {
    static_assert(sizeof...(Integers) == Rank, "the tile of parallel_for_tiles must have one length for each extent");
    sides = {side_length(lengths)...};
  }

  template <class Integer, std::size_t Count>
  box_shape(const std::array<Integer, Count>& lengths) noexcept {
    static_assert(Count == Rank, "the tile of parallel_for_tiles must have one length for each extent");
    std::copy(lengths.begin(), lengths.end(), sides.begin());
  }

  std::array<side_length, Rank> sides;
};

template <std::size_t Rank>
class SPDAG_PER_MODE tile_grid {
 public:
  using point = std::array<std::size_t, Rank>;

  tile_grid(const box_shape<Rank>& extents, const box_shape<Rank>& tile) {
    for (std::size_t axis = 0; axis < Rank; ++axis) {
      const wide_int whole = extents.sides[axis].value, side = tile.sides[axis].value;
      if (whole < 0) SPDAG_THROW(std::invalid_argument("spdag: an extent of parallel_for_tiles is negative"));
      if (side < 1) SPDAG_THROW(std::invalid_argument("spdag: each side of a tile must be at least 1"));
      extents_[axis] = static_cast<std::size_t>(whole);
      tile_[axis] = static_cast<std::size_t>(side);
      counts_[axis] = whole == 0 ? 0 : (extents_[axis] - 1) / tile_[axis] + 1;
      if (whole == 0) size_ = 0;  // An empty box has no tiles to overflow the count, however long its other sides.
    }
    for (const std::size_t count : counts_) {
      if (__builtin_mul_overflow(size_, count, &size_))
        SPDAG_THROW(std::invalid_argument("spdag: parallel_for_tiles cannot have 2^64 tiles or more"));
    }
  }

  /// The number of tiles.
  std::size_t size() const noexcept { return size_; }

  /// The first corner of the tile at this position in the order.
  ///
  /// The last two axes, the rows and the columns, are taken in *bands* of a few rows of tiles, and a band is taken
  /// column by column. So tiles that are close in the order are close along both axes, and share pages of memory
  /// whichever way the body's arrays are laid out.
  point lo(std::size_t position) const noexcept {
    point corner{};
    if constexpr (Rank == 1) {
      corner[0] = position;
    } else {
      const std::size_t rows = counts_[Rank - 2], columns = counts_[Rank - 1];
      if constexpr (Rank > 2) {
        std::size_t plane = position / (rows * columns);
        position %= rows * columns;
        for (std::size_t axis = Rank - 2; axis-- > 0; plane /= counts_[axis]) corner[axis] = plane % counts_[axis];
      }
      const std::size_t top = position / columns / band * band, height = std::min(band, rows - top);
      position -= top * columns;
      corner[Rank - 2] = top + position % height;
      corner[Rank - 1] = position / height;
    }
    for (std::size_t axis = 0; axis < Rank; ++axis) corner[axis] *= tile_[axis];
    return corner;
  }

  /// The corner just past the tile that begins at `corner`.
  point hi(point corner) const noexcept {
    for (std::size_t axis = 0; axis < Rank; ++axis)
      corner[axis] += std::min(tile_[axis], extents_[axis] - corner[axis]);
    return corner;
  }

 private:
  static constexpr std::size_t band = 8;

  point extents_{};
  point tile_{};
  point counts_{};
  std::size_t size_ = 1;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
