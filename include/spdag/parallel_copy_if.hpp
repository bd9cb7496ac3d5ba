// A filter that keeps the order. It takes the input a stretch at a time, and cuts each stretch into blocks. One loop
// lists the elements that each block keeps, which tells where each block's output begins, and a second copies them.
// Neither loop branches on the predicate's answer, which a processor often cannot predict.
#pragma once

#include <spdag/detail/hide_macros.hpp>

#include <cstdint>
#include <memory>
#include <numeric>
#include <spdag/detail/callable.hpp>
#include <spdag/detail/stretches.hpp>
#include <spdag/parallel_for.hpp>
#include <vector>

namespace spdag {
inline namespace v1 {
namespace detail {

/// Which elements of a stretch are kept.
class SPDAG_PER_MODE selection {
 public:
  static constexpr std::size_t most_blocks = 512, longest_block = 2048, longest_stretch = most_blocks * longest_block;

  /// Has room for stretches of up to `size` elements.
  explicit selection(std::size_t size)
      : grain_((size + most_blocks - 1) / most_blocks), offsets_(new std::uint16_t[size]) {}

  template <class Stretch, class Predicate>
  void choose(const Stretch& part, const Predicate& keeps) {
    starts_.assign((part.size() + grain_ - 1) / grain_ + 1, 0);
    parallel_for(std::size_t{0}, blocks(), [&](std::size_t block) {
      const std::size_t base = block * grain_, size = std::min(grain_, part.size() - base);
      std::uint16_t* const listed = &offsets_[base];
      std::size_t kept = 0;
      for (std::size_t offset = 0; offset < size; ++offset) {
        listed[kept] = static_cast<std::uint16_t>(offset);
        kept += static_cast<std::size_t>(static_cast<bool>(keeps(*part[base + offset])));
      }
      starts_[block + 1] = kept;
    });
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  }

  /// Copies what was chosen, and returns the end of the output.
  template <class Stretch, class Out>
  Out copy(const Stretch& part, Out out) const {
    if constexpr (can_jump_v<Out> && std::is_lvalue_reference_v<reference_t<Out>>) {
      const auto output_of = [&](std::size_t block) { return out + static_cast<decltype(out - out)>(starts_[block]); };
      parallel_for(std::size_t{0}, blocks(), [&](std::size_t block) { copy_block(part, block, output_of(block)); });
      return output_of(blocks());
    } else {
      // Proxies may share a word, and an inserter has one position, so only one task can write to either.
      for (std::size_t block = 0; block < blocks(); ++block) out = copy_block(part, block, std::move(out));
      return out;
    }
  }

 private:
  std::size_t blocks() const noexcept { return starts_.size() - 1; }

  template <class Stretch, class Out>
  Out copy_block(const Stretch& part, std::size_t block, Out out) const {
    const std::size_t base = block * grain_, kept = starts_[block + 1] - starts_[block];
    const std::uint16_t* const listed = &offsets_[base];
    for (std::size_t i = 0; i < kept; ++i, static_cast<void>(++out)) *out = *part[base + listed[i]];
    return out;
  }

  std::size_t grain_;                         ///< The length of every block but the last.
  std::unique_ptr<std::uint16_t[]> offsets_;  ///< From a block's first position on: where in it the kept elements are.
  std::vector<std::size_t> starts_;           ///< How many are kept before each block, and then how many in all.
};

}  // namespace detail

/// Copies the elements of [first, last) for which `predicate` is true to `out`, in order, and returns the output's end.
///
/// The predicate is shared and called as const, once for each element. `last` may be a sentinel, and the output must
/// not overlap the input. An output of proxies or without random access, such as an inserter, is written by one worker.
/// After an exception or a cancellation, any part of the output may have been written.
template <class In, class End, class Out, class Predicate>
SPDAG_PER_MODE Out parallel_copy_if(In first, End last, Out out, Predicate&& predicate) {
  static_assert(detail::can_reread_v<In>, "parallel_copy_if cannot take a single-pass range: copy it to a container");
  static_assert(detail::decides_v<Predicate, detail::reference_t<In>>,
                "the predicate of parallel_copy_if must take an element, return a bool, and be callable as const");
  static_assert(std::is_assignable_v<detail::reference_t<Out>, detail::reference_t<In>>,
                "parallel_copy_if cannot assign an element to its output; to move elements, pass move iterators");
  const detail::callable_t<Predicate>& shared = predicate;
  return detail::start_construct([&] {
    detail::stretch<In, End> part(first, last);
    if (!part.advance(detail::selection::longest_stretch)) return std::move(out);
    detail::selection kept(part.size());  // No later stretch is longer than the first.
    do {
      kept.choose(part, shared);
      out = kept.copy(part, std::move(out));
    } while (part.advance(detail::selection::longest_stretch));
    return std::move(out);
  });
}

}  // namespace v1
}  // namespace spdag

#include <spdag/detail/restore_macros.hpp>
