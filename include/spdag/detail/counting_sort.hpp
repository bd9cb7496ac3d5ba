// Sorts numbers that take few distinct values: counts each value, and then writes the values out in order.
//
// This is sound because numbers with the same key have the same bits, so one of them can stand for all.
#pragma once

#include <algorithm>
#include <spdag/detail/sort_keys.hpp>
#include <spdag/parallel_for.hpp>
#include <utility>
#include <vector>

namespace spdag {
inline namespace v1 {
namespace detail {

template <class Iterator, class KeyOf>
class SPDAG_PER_MODE counting_sort {
  using value = typename std::iterator_traits<Iterator>::value_type;
  using offset = std::ptrdiff_t;

 public:
  /// Returns false, having changed nothing, if there are too many values. That usually shows within a few hundred
  /// elements, and then this does not fork.
  static bool try_run(Iterator first, offset size, offset tasks) {
    tally total;
    const offset head = std::min<offset>(size, 1024);
    if (!total.add_each(first, first + head)) return false;
    std::vector<tally> parts(static_cast<std::size_t>(tasks));
    parallel_for(0, tasks, [&](offset t) {
      const offset part = (size - head) / tasks + 1;
      parts[static_cast<std::size_t>(t)].add_each(first + std::min(head + t * part, size),
                                                  first + std::min(head + (t + 1) * part, size));
    });
    for (const tally& part : parts) {
      if (!total.add_all(part)) return false;
    }
    write_out(first, size, total.in_order());
    return true;
  }

 private:
  static constexpr KeyOf key_of{};

  struct entry {
    value number;
    offset count;
  };

  /// A hash table of counts. It gives up rather than grow or search for long, so no input makes it slow.
  class tally {
   public:
    /// This and add_all return false once the table has given up.
    bool add_each(Iterator first, Iterator last) noexcept {
      while (first != last && add(*first, 1)) ++first;
      return is_whole_;
    }

    bool add_all(const tally& other) noexcept {
      const auto add_entry = [&](const entry& each) { return each.count == 0 || add(each.number, each.count); };
      return other.is_whole_ && std::all_of(other.slots_.begin(), other.slots_.end(), add_entry);
    }

    std::vector<entry> in_order() const {
      std::vector<entry> sorted;
      for (const entry& each : slots_) {
        const auto is_earlier = [&](const entry& other) { return key_of(other.number) < key_of(each.number); };
        if (each.count != 0) sorted.insert(std::partition_point(sorted.begin(), sorted.end(), is_earlier), each);
      }
      return sorted;
    }

   private:
    static constexpr unsigned hash_bits = 11, most_values = 256, most_probes = 8;

    SPDAG_INLINE bool add(value number, offset count) noexcept {
      // The multiplier is 2^64 over the golden ratio, which spreads regular keys evenly.
      const std::size_t home = (std::uint64_t{key_of(number)} * 0x9E37'79B9'7F4A'7C15U) >> (64 - hash_bits);
      for (std::size_t at = home; at < home + most_probes; ++at) {
        entry& slot = slots_[at];
        if (SPDAG_UNLIKELY(slot.count == 0)) {
          if (++values_ > most_values) break;
          slot.number = number;
        } else if (SPDAG_UNLIKELY(key_of(slot.number) != key_of(number))) {
          continue;
        }
        slot.count += count;
        return true;
      }
      is_whole_ = false;
      return false;
    }

    std::vector<entry> slots_ = std::vector<entry>((1U << hash_bits) + most_probes);
    unsigned values_ = 0;
    bool is_whole_ = true;
  };

  static void write_out(Iterator first, offset size, const std::vector<entry>& entries) {
    const auto write = [&](offset lo, offset hi) {
      offset end = 0;
      for (const entry& each : entries) {
        const offset start = std::exchange(end, end + each.count);
        if (start < hi && lo < end) std::fill(first + std::max(start, lo), first + std::min(end, hi), each.number);
      }
    };
    constexpr offset piece = 16'384;
    SPDAG_TRY {
      parallel_for(0, (size - 1) / piece + 1, [&](offset index) { write(index * piece, (index + 1) * piece); });
    }
    SPDAG_CATCH(...) {
      write(0, size);  // A range that is half overwritten lacks some elements, and a cancellation must lose none.
      SPDAG_RETHROW;
    }
  }
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
