// Moves numbers into their buckets, in place and in parallel. The method is that of IPS4o, by Axtmann, Witt, Ferizovic
// and Sanders.
//
// The range is seen as *slots*, each with room for one *block* of elements, and is cut into one *stripe* for each task.
//
//   1. Gather. A task reads its stripe into a buffer for each bucket. Whenever a buffer holds a whole block, the block
//      goes to the stripe's first free slot, whose elements have all been read.
//   2. Permute. The tasks swap blocks until each bucket's lie together, from the slot in which the bucket starts.
//   3. Settle. What is left in the buffers fills the gaps between the buckets.
//
// Invariant: the buffers hold exactly the elements that the range lacks. A failure in step 1 puts them back, and after
// one in step 2 the caller finishes alone. So no exception loses an element.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <memory>
#include <spdag/detail/scope_guard.hpp>
#include <spdag/parallel_for.hpp>
#include <thread>
#include <vector>

namespace spdag {
inline namespace v1 {
namespace detail {

/// `Map` is a bucket_map. The order within a bucket depends on timing, which sorting the bucket by key then hides.
template <class Iterator, class Map>
class SPDAG_PER_MODE distribution {
  using value = typename std::iterator_traits<Iterator>::value_type;
  using offset = std::ptrdiff_t;
  static constexpr offset block = 1024 / sizeof(value);

 public:
  /// Slots are numbered in 32 bits.
  static constexpr std::int64_t longest = block * std::int64_t{UINT32_MAX};

  /// Returns where each bucket starts, and then the size. With one task it does not fork.
  static std::vector<offset> run(Iterator first, offset size, const Map& map, offset tasks) {
    distribution self(first, size, map, tasks);
    SPDAG_TRY {
      self.for_each_stripe([&](stripe& own) { self.gather(own); });
    }
    SPDAG_CATCH(...) {
      self.put_back();
      SPDAG_RETHROW;
    }
    self.find_starts();
    SPDAG_TRY {
      self.for_each_stripe([&](stripe& own) { self.permute(own); });
    }
    SPDAG_CATCH(...) {
      self.permute(self.stripes_.front());
      self.settle();
      SPDAG_RETHROW;
    }
    self.settle();
    return std::move(self.starts_);
  }

 private:
  struct stripe {
    offset begin = 0, end = 0;
    offset filled = 0;                 // Its blocks end here.
    std::unique_ptr<value[]> buffers;  // A block for each bucket, and two for step 2.
    std::array<std::uint32_t, Map::most_buckets> held{}, blocks{};

    value* buffer(std::size_t bucket) const noexcept { return buffers.get() + bucket * block; }
  };

  /// A bucket's slots in step 2. Those below `write` have been given to blocks of the bucket, those from there to
  /// `read` are as step 1 left them, and the rest are free once there are no readers.
  struct alignas(64) cursor {
    std::atomic<std::uint64_t> both{0};  // `read` is the upper half, and `write` the lower.
    std::atomic<unsigned> readers{0};
  };
  static constexpr std::uint64_t one_read = std::uint64_t{1} << 32;
  static offset read_of(std::uint64_t both) noexcept { return static_cast<offset>(both / one_read) * block; }
  static offset write_of(std::uint64_t both) noexcept { return static_cast<offset>(both % one_read) * block; }

  distribution(Iterator first, offset size, const Map& map, offset tasks)
      : first_(first),
        map_(map),
        stripe_size_((size / tasks / block + 1) * block),
        stripes_(static_cast<std::size_t>((size - 1) / stripe_size_ + 1)),
        cursors_(map.buckets()),
        starts_(map.buckets() + 1) {
    offset next = 0;
    for (stripe& each : stripes_) {
      each.begin = each.filled = next;
      each.end = next = std::min(next + stripe_size_, size);
      each.buffers.reset(new value[(map.buckets() + 2) * block]);
    }
  }

  template <class Step>
  void for_each_stripe(const Step& step) {
    if (stripes_.size() == 1) return step(stripes_.front());
    parallel_for(0, stripes_.size(), [&](std::size_t index) { step(stripes_[index]); });
  }

  void gather(stripe& own) const {
    value* const buffers = own.buffer(0);
    map_.classify(first_ + own.begin, first_ + own.end, [this, &own, buffers](value each, std::size_t bucket) {
      const std::uint32_t held = own.held[bucket];
      buffers[bucket * block + held] = each;
      own.held[bucket] = held + 1;
      if (SPDAG_UNLIKELY(held + 1 == block)) flush(own, bucket);
    });
  }

  __attribute__((noinline)) void flush(stripe& own, std::size_t bucket) const {
    std::copy_n(own.buffer(bucket), block, first_ + own.filled);
    own.filled += block;
    own.held[bucket] = 0;
    ++own.blocks[bucket];
  }

  void put_back() const {
    for (const stripe& each : stripes_) {
      Iterator gap = first_ + each.filled;
      for (std::size_t b = 0; b < map_.buckets(); ++b) gap = std::copy_n(each.buffer(b), each.held[b], gap);
    }
  }

  void find_starts() {
    for (std::size_t b = 0; b < map_.buckets(); ++b) {
      offset end = starts_[b];
      for (const stripe& each : stripes_) end += each.blocks[b] * block + each.held[b];
      starts_[b + 1] = end;
      cursors_[b].both =
          static_cast<std::uint64_t>(end / block) * one_read + static_cast<std::uint64_t>(starts_[b] / block);
    }
  }

  /// Whether step 1 left a block in the slot at this offset.
  bool was_filled(offset slot) const noexcept {
    return slot < stripes_[static_cast<std::size_t>(slot / stripe_size_)].filled;
  }

  /// One call alone is enough to place every block. Each task begins at a different bucket.
  void permute(const stripe& own) {
    const std::size_t buckets = map_.buckets();
    const std::size_t home = static_cast<std::size_t>(&own - stripes_.data()) * buckets / stripes_.size();
    value *hand = own.buffer(buckets), *spare = own.buffer(buckets + 1);
    for (std::size_t b = 0; b < buckets; ++b) {
      while (take(cursors_[(home + b) % buckets], hand)) {
        while (place(hand, spare)) std::swap(hand, spare);
      }
    }
  }

  /// Copies out a block that has yet to be placed, if these slots have one.
  bool take(cursor& from, value* hand) {
    ++from.readers;
    const scope_guard leave([&] { --from.readers; });
    for (std::uint64_t seen = from.both; write_of(seen) < read_of(seen);) {
      if (!from.both.compare_exchange_weak(seen, seen - one_read)) continue;
      seen -= one_read;
      if (!was_filled(read_of(seen))) continue;
      std::copy_n(first_ + read_of(seen), block, hand);
      return true;
    }
    return false;
  }

  /// Copies a block to its bucket's next slot. True if that displaced another block, which is then in `spare`.
  bool place(const value* hand, value* spare) {
    const std::size_t bucket = map_.bucket_of(*hand);
    cursor& to = cursors_[bucket];
    for (;;) {
      const std::uint64_t seen = to.both++;
      const Iterator slot = first_ + write_of(seen);
      const bool is_occupied = write_of(seen) < read_of(seen) && was_filled(write_of(seen));
      if (is_occupied) {
        if (map_.bucket_of(*slot) == bucket) continue;
        std::copy_n(slot, block, spare);
      } else if (was_filled(write_of(seen))) {
        while (to.readers != 0) std::this_thread::yield();  // One of them may still be copying this slot out.
      }
      std::copy_n(hand, block, slot);
      return is_occupied;
    }
  }

  /// A bucket's first block may begin before the bucket does, in the gaps of earlier ones. So the last goes first.
  void settle() const {
    for (std::size_t b = map_.buckets(); b-- > 0;) {
      const offset start = starts_[b], blocks_end = write_of(cursors_[b].both);
      Iterator gap = first_ + std::max(start, blocks_end);
      if (blocks_end > start) gap = std::copy(first_ + start / block * block, first_ + start, gap);
      for (const stripe& each : stripes_) gap = std::copy_n(each.buffer(b), each.held[b], gap);
    }
  }

  Iterator first_;
  const Map& map_;
  offset stripe_size_;
  std::vector<stripe> stripes_;
  std::vector<cursor> cursors_;
  std::vector<offset> starts_;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
