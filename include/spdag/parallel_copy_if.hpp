// A filter that keeps the order. It takes the input a stretch at a time, and cuts each stretch into blocks. One loop
// marks the elements that each block keeps, which tells where each block's output begins, and a second copies them.
// Neither loop branches on each answer of the predicate, which a processor often cannot predict.
#pragma once

/// @addtogroup topic_algorithms

#include <spdag/detail/hide_macros.hpp>

#include <array>
#include <cstdint>
#include <cstring>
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
class SPDAG_PER_MODE kept_elements {
 public:
  static constexpr std::size_t most_blocks = 512, longest_block = 2048, longest_stretch = most_blocks * longest_block;

  /// Has room for stretches of up to `size` elements.
  explicit kept_elements(std::size_t size)
      : grain_((size + most_blocks - 1) / most_blocks),
        words_in_block_((grain_ + word_bits - 1) / word_bits),
        marks_(new word[words_in_block_ * ((size + grain_ - 1) / grain_)]) {}

  template <class Stretch, class Predicate>
  void choose(const Stretch& part, const Predicate& keeps) {
    starts_.assign((part.size() + grain_ - 1) / grain_ + 1, 0);
    parallel_for(std::size_t{0}, blocks(), [&](std::size_t block) {
      const std::size_t end = end_of(part, block);
      word* marks = &marks_[block * words_in_block_];
      std::size_t kept = 0;
      for (std::size_t base = block * grain_; base < end; base += word_bits) {
        // A compiler can vectorise a loop that gives a byte for each answer, but not one that gives a bit.
        answers given{};
        const std::size_t count = std::min(word_bits, end - base);
        for (std::size_t i = 0; i < count; ++i) given[i] = static_cast<bool>(keeps(*part[base + i]));
        *marks++ = pack(given, kept);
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
  using word = std::uint64_t;
  static constexpr std::size_t word_bits = 64;
  using answers = std::array<bool, word_bits>;

  /// Gives a bit for each answer, and adds the number that are true to `kept`.
  static word pack(const answers& given, std::size_t& kept) noexcept {
    word bits = 0, sums = 0;
    for (std::size_t i = 0; i < word_bits; i += 8) {
      word eight = 0;
      std::memcpy(&eight, &given[i], 8);
      if constexpr (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__) eight = __builtin_bswap64(eight);
      bits |= (eight * 0x0102'0408'1020'4080U >> 56) << i;  // The product has the low bit of each byte in its top byte.
      sums += eight;
    }
    kept += sums * 0x0101'0101'0101'0101U >> 56;
    return bits;
  }

  std::size_t blocks() const noexcept { return starts_.size() - 1; }

  template <class Stretch>
  std::size_t end_of(const Stretch& part, std::size_t block) const noexcept {
    return std::min((block + 1) * grain_, part.size());
  }

  template <class Stretch, class Out>
  Out copy_block(const Stretch& part, std::size_t block, Out out) const {
    const std::size_t end = end_of(part, block);
    const word* marks = &marks_[block * words_in_block_];
    for (std::size_t base = block * grain_; base < end; base += word_bits) {
      word left = *marks++;
      if (left == ~word{0}) {
        for (std::size_t i = 0; i < word_bits; ++i, static_cast<void>(++out)) *out = *part[base + i];
        continue;
      }
      for (; left != 0; left &= left - 1, static_cast<void>(++out))
        *out = *part[base + static_cast<std::size_t>(__builtin_ctzll(left))];
    }
    return out;
  }

  std::size_t grain_;  ///< The length of every block but the last.
  std::size_t words_in_block_;
  std::unique_ptr<word[]> marks_;    ///< A bit for each element, set if it is kept. Each block begins a new word.
  std::vector<std::size_t> starts_;  ///< How many are kept before each block, and then how many in all.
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
    if (!part.advance(detail::kept_elements::longest_stretch)) return std::move(out);
    detail::kept_elements kept(part.size());  // No later stretch is longer than the first.
    do {
      kept.choose(part, shared);
      out = kept.copy(part, std::move(out));
    } while (part.advance(detail::kept_elements::longest_stretch));
    return std::move(out);
  });
}

}  // namespace v1
}  // namespace spdag

#include <spdag/detail/restore_macros.hpp>
