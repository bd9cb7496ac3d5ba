// Divides the keys into buckets, which are consecutive intervals, so that a sample is spread about evenly among them.
//
// If intervals of one width do that, a key's bucket takes one multiplication. Otherwise keys from the sample, the
// *splitters*, are the bounds, and a key descends a tree of them with no branch, as in Sanders and Winkel's super
// scalar sample sort.
#pragma once

#include <algorithm>
#include <array>
#include <spdag/detail/sort_keys.hpp>
#include <vector>

namespace spdag {
inline namespace v1 {
namespace detail {

template <class T, class KeyOf>
class bucket_map {
 public:
  static constexpr std::size_t most_buckets = 256, samples_per_bucket = 8;

  /// The sample is sorted. It has `samples_per_bucket` elements for each bucket wanted, and those are a power of two
  /// from 4 to `most_buckets`.
  explicit bucket_map(const std::vector<T>& sample) : buckets_(sample.size() / samples_per_bucket) {
    if (!try_one_width(sample)) choose_splitters(sample);
  }

  std::size_t buckets() const noexcept { return buckets_; }

  std::size_t bucket_of(T element) const noexcept {
    if (levels_ == 0) return scale_(key_of(element));
    std::size_t node = 1;
    while (node < buckets_) node = child_of(node, key_of(element));
    return node - buckets_;
  }

  /// Calls `visit(element, bucket)` on each element in turn. `visit` may overwrite those that it has been given.
  template <class Iterator, class Visit>
  SPDAG_INLINE void classify(Iterator first, Iterator last, Visit visit) const {
    if (levels_ == 0) {
      for (const scale local = scale_; first != last; ++first) visit(*first, local(key_of(*first)));
    }
    for (; last - first >= lanes; first += lanes) descend_together(first, visit, std::make_index_sequence<lanes>());
    for (; first != last; ++first) visit(*first, bucket_of(*first));
  }

 private:
  using key = std::invoke_result_t<KeyOf, T>;
  static constexpr KeyOf key_of{};
  static constexpr key greatest = std::numeric_limits<key>::max();
  static constexpr int lanes = 6;

  /// Intervals of one width from `low` to `high`. The first and the last also take the keys beyond.
  struct scale {
    key low, high;
    unsigned shift;
    std::uint64_t factor;

    SPDAG_INLINE std::size_t operator()(key each) const noexcept {
      const key raised = each < low ? low : each, clamped = raised > high ? high : raised;
      return (((clamped - low) >> shift) * factor) >> 48;
    }
  };

  bool try_one_width(const std::vector<T>& sample) {
    // A margin of one keeps the keys beyond the sample apart from its least and greatest, which may be frequent.
    const key low = std::max<key>(key_of(sample.front()), 1) - 1;
    const key high = std::min<key>(key_of(sample.back()), greatest - 1) + 1;
    const unsigned shift = std::max(width_of(high - low), 24U) - 24;
    scale_ = {low, high, shift, (std::uint64_t{buckets_} << 48) / (((high - low) >> shift) + 1)};
    constexpr std::size_t crowd = 4 * samples_per_bucket - 1;
    for (std::size_t i = crowd; i < sample.size(); ++i) {
      if (bucket_of(sample[i - crowd]) == bucket_of(sample[i])) return high - low < buckets_;
    }
    return true;
  }

  void choose_splitters(const std::vector<T>& sample) {
    std::vector<key> splitters;
    for (std::size_t i = samples_per_bucket; i < sample.size(); i += samples_per_bucket) {
      const key each = key_of(sample[i]);
      if (splitters.empty() || splitters.back() < each) {
        splitters.push_back(each);
      } else if (splitters.back() == each && each != greatest) {
        splitters.push_back(each + 1);  // A frequent key gets a bucket to itself, which needs no more sorting.
      }
    }
    levels_ = width_of(splitters.size());
    buckets_ = std::size_t{1} << levels_;
    splitters.resize(buckets_ - 1, greatest);
    for (std::size_t row = 1, stride = buckets_; row < buckets_; row *= 2, stride /= 2) {
      for (std::size_t i = 0; i < row; ++i) tree_[row + i] = splitters[i * stride + stride / 2 - 1];
    }
  }

  SPDAG_INLINE std::size_t child_of(std::size_t node, key each) const noexcept {
    return 2 * node + (each >= tree_[node] ? 1 : 0);
  }

  /// One descent is a chain of loads, so several go side by side.
  template <class Iterator, class Visit, std::size_t... Lane>
  SPDAG_INLINE void descend_together(Iterator first, Visit& visit, std::index_sequence<Lane...> /*lanes*/) const {
    const std::array<key, lanes> keys{key_of(first[Lane])...};
    std::array<std::size_t, lanes> nodes{child_of(1, keys[Lane])...};
    for (unsigned level = 1; level < levels_; ++level) ((nodes[Lane] = child_of(nodes[Lane], keys[Lane])), ...);
    (visit(first[Lane], nodes[Lane] - buckets_), ...);
  }

  std::size_t buckets_;
  scale scale_{};
  unsigned levels_ = 0;                   // Of the tree, or 0 if the scale is in use.
  std::array<key, most_buckets> tree_{};  // The root is at 1, and the children of i are at 2i and 2i + 1.
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
