#pragma once

/// @addtogroup topic_loops

#include <spdag/detail/hide_macros.hpp>

#include <array>
#include <functional>
#include <spdag/detail/tile_grid.hpp>
#include <spdag/parallel_for.hpp>

namespace spdag {
inline namespace v1 {

/// Cuts a box with these `extents` into tiles with the sides of `tile`, and calls `body(lo, hi)` once for each.
///
/// `lo` and `hi` are each a `std::array<std::size_t, Rank>`, and the tile spans [lo[d], hi[d]) in dimension `d`. Tiles
/// begin at multiples of `tile`, and those at the far edges are cut short. Throws std::invalid_argument before it
/// starts if an extent is negative, a side of `tile` is below 1, or there are 2^64 tiles or more. The body and
/// exceptions are as for parallel_for. `tile` is a std::array, or a list in braces, with one length for each extent.
template <class Integer, std::size_t Rank, class Body>
SPDAG_PER_MODE void parallel_for_tiles(const std::array<Integer, Rank>& extents,
                                       const typename detail::box_shape<Rank>::given& tile, Body&& body) {
  using point = std::array<std::size_t, Rank>;
  static_assert(std::is_invocable_v<const std::decay_t<Body>&, point, point>,
                "the body of parallel_for_tiles must take two std::array<std::size_t, rank> and be callable as const");
  const std::decay_t<Body>& shared = body;
  const detail::tile_grid<Rank> grid(extents, tile);
  parallel_for(std::size_t{0}, grid.size(), [&grid, &shared](std::size_t position) {
    const point lo = grid.lo(position);
    static_cast<void>(std::invoke(shared, point(lo), grid.hi(lo)));
  });
}

/// Takes the extents in braces, as in `parallel_for_tiles({rows, columns}, {64, 64}, body)`. They may be integers of
/// any types.
template <std::size_t Rank, class Body>
SPDAG_PER_MODE void parallel_for_tiles(const detail::side_length (&extents)[Rank],
                                       const typename detail::box_shape<Rank>::given& tile, Body&& body) {
  std::array<detail::side_length, Rank> sides;
  std::copy_n(extents, Rank, sides.begin());
  spdag::parallel_for_tiles(sides, tile, body);
}

}  // namespace v1
}  // namespace spdag

#include <spdag/detail/restore_macros.hpp>
