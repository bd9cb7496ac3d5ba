// parallel_for, over a range or over indices.
#pragma once

#include <spdag/parallel_for.hpp>
#include <spdag/tbb/partitioner.hpp>

namespace tbb {
inline namespace spdag_v1 {
namespace impl {

/// Thrown to end one of spdag's loops, whose remaining blocks may be too many to skip one by one.
struct stop_loop {};

template <class Loop>
void until_stopped(const Loop& loop) {
  try {
    loop();
  } catch (const stop_loop&) {  // A cancelled algorithm returns normally.
  }
}

/// Each piece has its own copy of the body, whose mutable members are therefore its own.
template <class Range, class Body>
void visit_piece(Range& piece, const Body& body) {
  const std::decay_t<Body> own(body);  // NOLINT(performance-unnecessary-copy-initialization)
  own(piece);
}

template <class Range, class Body>
void for_pieces(Range& range, const Body& body, allowance left, task_group_context& context) {
  if (!left.splits(range)) return void(run_task(context, [&] { visit_piece(range, body); }));
  if (context.is_group_execution_cancelled()) return;
  Range upper = left.split_off(range);
  spdag::fork_join(
      [&] { for_pieces(range, body, left.lower(), context); },
      [&, forker = thread_mark()] { for_pieces(upper, body, left.upper(forker != thread_mark()), context); });
}

template <class Range>
inline constexpr bool is_blocked_range_v = false;
template <class Value>
inline constexpr bool is_blocked_range_v<blocked_range<Value>> = true;

/// spdag sizes the blocks itself. Each is a whole number of grains, and the last also has what is left over.
template <class Value, class Body>
void for_blocks(const blocked_range<Value>& range, const Body& body, task_group_context& context) {
  const std::size_t grain = range.grainsize();
  const std::size_t units = range.size() / grain;
  const auto bound = [&](std::size_t unit) -> Value {
    using difference = decltype(range.end() - range.begin());
    return unit == units ? range.end() : static_cast<Value>(range.begin() + static_cast<difference>(unit * grain));
  };
  until_stopped([&] {
    spdag::parallel_for_blocks(std::size_t{0}, units, [&](std::size_t lo, std::size_t hi) {
      blocked_range<Value> block(bound(lo), bound(hi), grain);
      if (!run_task(context, [&] { visit_piece(block, body); })) throw stop_loop();
    });
  });
}

}  // namespace impl

template <class Range, class Body, class... Options, class = impl::if_options<Options...>,
          class = decltype(std::declval<const Range&>().is_divisible())>
void parallel_for(const Range& range, const Body& body, Options&&... options) {
  if (range.empty()) return;
  impl::run_algorithm(impl::context_among(options...), [&](task_group_context& context) {
    if constexpr (impl::is_blocked_range_v<Range> && !impl::uses_v<simple_partitioner, Options...> &&
                  !impl::uses_v<static_partitioner, Options...>) {
      // With only a few grains, halving shares them more evenly.
      if (range.grainsize() == 1 || range.size() / 16 > range.grainsize())
        return impl::for_blocks(range, body, context);
    }
    Range whole(range);
    impl::for_pieces(whole, body, impl::allowance::first<Options...>(), context);
  });
}

template <class Index, class F, class... Options, class = impl::if_options<Options...>,
          class = std::enable_if_t<std::is_invocable_v<const F&, Index&>>>
void parallel_for(Index first, Index last, Index step, const F& f, Options&&... options) {
  if (!(Index(0) < step)) throw std::invalid_argument("spdag::tbb: the step of parallel_for must be positive");
  if (!(first < last)) return;
  // Unsigned arithmetic, since the distance between two ints need not fit an int.
  const auto base = static_cast<std::size_t>(first), stride = static_cast<std::size_t>(step);
  const auto visit = [&f, base, stride](const blocked_range<std::size_t>& block) {
    for (std::size_t at = block.begin(), end = block.end(); at != end; ++at) {
      auto index = static_cast<Index>(base + at * stride);
      f(index);
    }
  };
  const std::size_t count = (static_cast<std::size_t>(last) - base - 1) / stride + 1;
  tbb::parallel_for(blocked_range<std::size_t>(0, count), visit, options...);
}

template <class Index, class F, class... Options, class = impl::if_options<Options...>,
          class = std::enable_if_t<std::is_invocable_v<const F&, Index&>>>
void parallel_for(Index first, Index last, const F& f, Options&&... options) {
  if (!(first < last)) return;
  const auto base = static_cast<std::size_t>(first);
  // With no step to multiply by, the compiler can vectorise the loop.
  const auto visit = [&f, base](const blocked_range<std::size_t>& block) {
    for (auto index = static_cast<Index>(base + block.begin()), end = static_cast<Index>(base + block.end());
         index < end; ++index)
      f(index);
  };
  tbb::parallel_for(blocked_range<std::size_t>(0, static_cast<std::size_t>(last) - base), visit, options...);
}

}  // namespace spdag_v1
}  // namespace tbb
