// Scans, by blocks whose size depends on the length alone.
//
// Invariant: a block's carry is its predecessor's carry combined with its predecessor's sum, and its outputs are folded
// from that carry. A block whose carry is known when it is first read is finished there and then, while it is in the
// cache, which changes when things are computed but not what.
#pragma once

/// @addtogroup topic_algorithms

#include <spdag/detail/hide_macros.hpp>

#include <iterator>
#include <spdag/detail/callable.hpp>
#include <spdag/detail/iterators.hpp>
#include <spdag/parallel_for.hpp>
#include <spdag/parallel_reduce.hpp>
#include <vector>

namespace spdag {
inline namespace v1 {
namespace detail {

template <bool Inclusive, class T, class In, class Out, class Op>
class SPDAG_PER_MODE scan {
 public:
  static Out run(In first, extent length, Out out, T* init, const Op& op) {
    const extent grain = std::clamp<extent>(length / 128, 16, 8192);
    scan self(op);
    self.blocks_.reserve(length / grain + 1);
    for (extent done = 0; done < length; done += grain) {
      const extent size = std::min(grain, length - done);
      self.blocks_.emplace_back(first, out, size);
      detail::skip(first, static_cast<std::ptrdiff_t>(size));
      detail::skip(out, static_cast<std::ptrdiff_t>(size));
    }
    if (length == 0) return out;
    if constexpr (!Inclusive) self.blocks_[0].carry.emplace(std::move(*init));
    start_construct([&] { self.run_blocks(); });
    return out;
  }

 private:
  struct block {
    block(In its_in, Out its_out, extent its_size) : in(its_in), out(its_out), size(its_size) {}

    In in;
    Out out;
    extent size;
    std::optional<T> carry;
    std::optional<T> sum;
  };

  static constexpr bool can_copy_input = std::is_convertible_v<const element_t<In>&, T>;

  /// Whether a carry outlasts being moved from, so that a block can be added up while it is written.
  static constexpr bool can_fuse = can_copy_input && std::is_trivially_copyable_v<T>;

  explicit scan(const Op& op) noexcept : op_(op) {}

  void run_blocks() {
    std::atomic<std::size_t> finished{0};
    const bool is_eager = !is_recorded();  // A recorded dag must not depend on timing.
    parallel_for(0, blocks_.size(), [&](std::size_t index) {
      block& part = blocks_[index];
      const bool has_successor = index + 1 < blocks_.size();
      const auto is_next = [&] { return is_eager && finished == index; };
      if (can_fuse && has_successor && is_next()) {
        write<can_fuse>(part);
        pass_carry(index);
      } else {
        if (has_successor) add_up(part);
        if (!is_next()) return;
        pass_carry(index);
        write<false>(part);
      }
      finished = index + 1;
    });
    const std::size_t rest = finished;
    for (std::size_t index = rest; index < blocks_.size(); ++index) pass_carry(index);
    parallel_for(rest, blocks_.size(), [&](std::size_t index) { write<false>(blocks_[index]); });
  }

  /// Operands are const, since each input is read twice.
  template <class Left, class Right>
  T combine(const Left& left, const Right& right) const {
    return static_cast<T>(op_(left, right));
  }

  void add_up(block& part) const {
    In in = part.in;
    const auto& head = *in;
    T sum = [&] {
      if constexpr (can_copy_input) {
        return static_cast<T>(head);
      } else {
        return combine(head, *++in);
      }
    }();
    for (extent left = part.size - (can_copy_input ? 1 : 2); left > 0; --left) sum = combine(sum, *++in);
    part.sum.emplace(std::move(sum));
  }

  void pass_carry(std::size_t index) {
    block& part = blocks_[index];
    if (part.sum) blocks_[index + 1].carry.emplace(part.carry ? combine(*part.carry, *part.sum) : std::move(*part.sum));
  }

  T first_output(block& part) const {
    if constexpr (!Inclusive) {
      return std::move(*part.carry);
    } else if constexpr (can_copy_input) {
      return part.carry ? combine(*part.carry, *part.in) : T(*part.in);
    } else {
      return part.carry ? combine(*part.carry, *part.in) : T(std::move(*part.in));
    }
  }

  /// Each value is written only once the next has been computed from it, so nothing is copied and `out` may be `in`.
  template <bool AddsUp>
  void write(block& part) const {
    [[maybe_unused]] In ahead = part.in;
    [[maybe_unused]] std::optional<T> sum;
    if constexpr (AddsUp) {
      const auto& head = *ahead;
      sum.emplace(static_cast<T>(head));
    }
    T value = first_output(part);
    In in = part.in;
    if constexpr (Inclusive) ++in;
    Out out = part.out;
    for (extent left = part.size - 1; left > 0; --left, ++in, ++out) {
      if constexpr (AddsUp) *sum = combine(*sum, *++ahead);
      *out = std::exchange(value, combine(value, *in));
    }
    *out = std::move(value);
    if constexpr (AddsUp) part.sum.emplace(std::move(*sum));
  }

  const Op& op_;
  std::vector<block> blocks_;
};

template <bool Inclusive, class T, class In, class End, class Out, class Op>
SPDAG_PER_MODE Out run_scan(In first, End last, Out out, T* init, Op&& op) {
  static_assert(can_reread_v<In>, "a scan reads its input twice, so that cannot be a stream");
  static_assert(combines_v<T, Op, const T&, const T&> &&
                    combines_v<T, Op, const T&, const std::remove_reference_t<reference_t<In>>&>,
                "the operation of a scan must take two const values, return one, and be callable as const");
  const callable_t<Op>& shared = op;
  const auto length = static_cast<extent>(detail::length_of(first, last));
  if constexpr (can_reread_v<Out> && std::is_lvalue_reference_v<reference_t<Out>>) {
    return scan<Inclusive, T, In, Out, callable_t<Op>>::run(first, length, out, init, shared);
  } else {
    // Proxies may share a word, and an inserter has one position, so only one task can write to either.
    std::vector<std::optional<T>> results(length);
    scan<Inclusive, T, In, std::optional<T>*, callable_t<Op>>::run(first, length, results.data(), init, shared);
    for (std::optional<T>& each : results) {
      *out = std::move(*each);
      ++out;
    }
    return out;
  }
}

}  // namespace detail

/// Writes to `out[i]` the combination of the inputs up to and including number `i`, and returns the end of the output.
///
/// `op` takes const operands, must be associative and need not commute. The grouping depends on the length alone. The
/// output may be the input itself, but must not overlap it otherwise. A first input that cannot be copied is moved.
/// `last` may be a sentinel. An output of proxies, or an inserter, is written by one worker from a buffer.
template <class In, class Out, class Op = std::plus<>, class End = In>
SPDAG_PER_MODE Out parallel_inclusive_scan(In first, End last, Out out, Op&& op = {}) {
  return detail::run_scan<true, detail::element_t<In>>(first, last, out, nullptr, op);
}

/// Writes to `out[i]` the combination of `init` and the inputs before number `i`, and returns the end of the output.
/// The rest is as for parallel_inclusive_scan().
template <class In, class Out, class T, class Op = std::plus<>, class End = In>
SPDAG_PER_MODE Out parallel_exclusive_scan(In first, End last, Out out, T init, Op&& op = {}) {
  static_assert(!detail::narrows<detail::element_t<In>, T>(),
                "the init of parallel_exclusive_scan would narrow the values: give it their type, as in 0.0 or 0L");
  return detail::run_scan<false, T>(first, last, out, std::addressof(init), op);
}

}  // namespace v1
}  // namespace spdag

#include <spdag/detail/restore_macros.hpp>
