// A serial sort for as many strings as fit in a cache, which compares few of them and moves each about once.
//
// It sorts *entries* in their place. An entry is a word that holds a string's index and, above it, the first bytes
// after the prefix that all the strings share. Entries with the same bytes are then given later bytes, and sorted
// again.
#pragma once

#include <boost/sort/pdqsort/pdqsort.hpp>
#include <memory>
#include <numeric>
#include <spdag/detail/radix_sort.hpp>
#include <string_view>

namespace spdag {
inline namespace v1 {
namespace detail {

/// Sorts in ascending order. If it throws std::bad_alloc, it has moved nothing.
template <class Iterator>
class string_sort {
 public:
  /// An index must fit the low bits of an entry.
  static constexpr std::ptrdiff_t longest = 65'536;

  static void run(Iterator first, Iterator last) {
    const std::ptrdiff_t size = last - first;
    const std::unique_ptr<entry[]> entries(new entry[static_cast<std::size_t>(size)]);
    std::iota(entries.get(), entries.get() + size, entry{0});
    string_sort self(first, size);
    self.sort(entries.get(), entries.get() + size, 0, most_rounds);
    self.arrange(entries.get(), size);
  }

 private:
  using entry = std::uint64_t;
  static constexpr int most_rounds = 12;
  static constexpr unsigned index_bits = width_of(longest - 1);
  static constexpr entry index_mask = (entry{1} << index_bits) - 1;

  struct bytes_of {
    SPDAG_INLINE entry operator()(entry each) const noexcept { return each >> index_bits; }
  };

  string_sort(Iterator strings, std::ptrdiff_t size) : strings_(strings), sort_by_bytes_(size) {}

  static std::ptrdiff_t index_of(entry each) noexcept { return static_cast<std::ptrdiff_t>(each & index_mask); }

  /// The entry's string, less its first `depth` bytes.
  std::string_view tail_of(entry each, std::size_t depth) const noexcept {
    std::string_view text = strings_[index_of(each)];
    text.remove_prefix(depth);
    return text;
  }

  /// The first eight bytes, padded with zeros, as a number in which the first counts most.
  static entry head_of(std::string_view text) noexcept {
    entry head = 0;
    if (text.size() >= sizeof head) {
      std::memcpy(&head, text.data(), sizeof head);
      return __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? __builtin_bswap64(head) : head;
    }
    for (std::size_t i = 0; i < text.size(); ++i) head |= entry{static_cast<unsigned char>(text[i])} << (56 - 8 * i);
    return head;
  }

  /// Sorts entries whose strings share their first `depth` bytes. When the rounds run out, it compares them instead.
  void sort(entry* first, entry* last, std::size_t depth, int rounds) {
    std::string_view shared = tail_of(*first, depth);
    std::size_t longest_tail = shared.size();
    for (const entry* at = first + 1; at != last; ++at) {
      const std::string_view tail = tail_of(*at, depth);
      longest_tail = std::max(longest_tail, tail.size());
      if (shared.empty() || tail.substr(0, shared.size()) == shared) continue;
      const auto differs = std::mismatch(shared.begin(), shared.end(), tail.begin(), tail.end()).first;
      shared.remove_suffix(static_cast<std::size_t>(shared.end() - differs));
    }
    if (shared.size() == longest_tail) return;
    depth += shared.size();
    if (rounds == 0) {
      return boost::sort::pdqsort(first, last, [&](entry a, entry b) { return tail_of(a, depth) < tail_of(b, depth); });
    }

    for (entry* at = first; at != last; ++at) *at = (head_of(tail_of(*at, depth)) & ~index_mask) | (*at & index_mask);
    sort_by_bytes_(first, last);
    for (entry *run = first, *end = first; run != last; run = end) {
      while (end != last && bytes_of()(*end) == bytes_of()(*run)) ++end;
      // All can tie only if a zero byte looks like padding, and then another round would not help.
      if (end - run > 1) sort(run, end, depth, end - run == last - first ? 0 : rounds - 1);
    }
  }

  /// Puts the strings in the order of their entries, one cycle of the permutation at a time.
  void arrange(entry* entries, std::ptrdiff_t size) const {
    for (std::ptrdiff_t start = 0; start < size; ++start) {
      if (index_of(entries[start]) == start) continue;
      auto held = std::move(strings_[start]);
      for (std::ptrdiff_t hole = start;;) {
        const std::ptrdiff_t source = index_of(std::exchange(entries[hole], static_cast<entry>(hole)));
        if (source == start) {
          strings_[hole] = std::move(held);
          break;
        }
        strings_[hole] = std::move(strings_[source]);
        hole = source;
      }
    }
  }

  Iterator strings_;
  radix_sort<entry, bytes_of> sort_by_bytes_;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
