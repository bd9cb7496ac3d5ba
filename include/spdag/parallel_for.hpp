#pragma once

/// @addtogroup topic_loops

#include <spdag/detail/hide_macros.hpp>

#include <spdag/detail/index_range.hpp>
#include <spdag/detail/short_loop.hpp>
#include <spdag/errors.hpp>

namespace spdag {
inline namespace v1 {

/// Calls `body(i)` for each `i` in [first, last), where `i` has the bounds' common type.
///
/// The body is shared and called as const, and iterations must not wait for one another. Throws std::invalid_argument
/// before it starts if an index does not fit that type. If an iteration throws, the loop stops and rethrows.
template <class First, class Last, class Body>
SPDAG_PER_MODE void parallel_for(First first, Last last, Body&& body) {
  const detail::index_range range(first, last);
  static_assert(std::is_invocable_v<const std::decay_t<Body>&, std::common_type_t<First, Last>>,
                "the body of parallel_for must take an index and be callable as const, so not mutable");
  const std::decay_t<Body>& callable = body;
  using shared_body = detail::iterations<std::common_type_t<First, Last>, std::decay_t<Body>>;
  const auto& shared = shared_body(callable);
  if (range.length() - 1 < detail::short_length) {
    const auto item = [&shared, base = range[0]](detail::extent at) { shared(detail::advance(base, at)); };
    detail::short_loop<decltype(item)>::run(item, range.length(), std::monostate(), [](auto&, auto&&) {});
    return;
  }
  const auto walk = [&shared, range](detail::range_rest& rest) {
    detail::local_t<std::decay_t<shared_body>> local = shared;
    const auto indices = range;
    detail::chunk_cursor chunk(rest);
    indices.for_chunks(chunk, chunk.lo(), local);
  };
  SPDAG_CONTAINED(detail::run_chunks(range.length(), walk));
}

/// Calls `body(i)` for `first`, `first + step` and so on, short of `last`. The step may be negative, and a step of 0
/// throws std::invalid_argument. The rest is as for the loop without a step.
template <class First, class Last, class Step, class Body>
SPDAG_PER_MODE void parallel_for(First first, Last last, Step step, Body&& body) {
  static_assert(detail::is_index_v<Step>, "the step of parallel_for must be an integer");
  const detail::index_range range(first, last, step);
  const std::decay_t<Body>& shared = body;
  parallel_for(detail::extent{0}, range.length(), [&shared, range](detail::extent at) { shared(range[at]); });
}

/// Calls `body(lo, hi)` on non-empty blocks that together cover [first, last) once. Their sizes depend on timing. The
/// body, indices and exceptions are as for parallel_for().
template <class First, class Last, class Body>
SPDAG_PER_MODE void parallel_for_blocks(First first, Last last, Body&& body) {
  const detail::index_range range(first, last);
  using index = std::common_type_t<First, Last>;
  static_assert(std::is_invocable_v<const std::decay_t<Body>&, index, index>,
                "the body of parallel_for_blocks must take two indices and be callable as const");
  const std::decay_t<Body>& shared = body;
  if constexpr (detail::is_checked) {  // The shortest blocks have every race that longer ones could.
    parallel_for(first, last, [&](index at) { shared(at, static_cast<index>(at + 1)); });
  } else {
    const auto block = [&](detail::extent lo, detail::extent hi) { shared(range[lo], range[hi]); };
    SPDAG_CONTAINED(detail::run_blocks(range.length(), block));
  }
}

/// Calls `body(lo, hi)` on blocks that begin a multiple of `grain` after `first`. So only the last can be shorter than
/// `grain`. A grain below 1 throws std::invalid_argument.
template <class First, class Last, class Grain, class Body>
SPDAG_PER_MODE void parallel_for_blocks(First first, Last last, Grain grain, Body&& body) {
  static_assert(detail::is_index_v<Grain>, "the grain of parallel_for_blocks must be an integer");
  const detail::index_range range(first, last);
  using index = std::common_type_t<First, Last>;
  static_assert(std::is_invocable_v<const std::decay_t<Body>&, index, index>,
                "the body of parallel_for_blocks must take two indices and be callable as const");
  if (grain < 1) SPDAG_THROW(std::invalid_argument("spdag: the grain of parallel_for_blocks must be at least 1"));
  const std::decay_t<Body>& shared = body;
  const auto unit = static_cast<detail::extent>(detail::wide_int{grain});
  const detail::extent units = range.length() == 0 ? 0 : (range.length() - 1) / unit + 1;
  parallel_for_blocks(detail::extent{0}, units, [&](detail::extent lo, detail::extent hi) {
    shared(range[lo * unit], range[hi == units ? range.length() : hi * unit]);
  });
}

}  // namespace v1
}  // namespace spdag

#include <spdag/detail/restore_macros.hpp>
