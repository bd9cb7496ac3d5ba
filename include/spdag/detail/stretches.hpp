// Takes any forward range a *stretch* at a time: a run of neighbouring elements, each of which can be reached at once.
// An algorithm that works on one stretch after another can stop early, and needs memory for one stretch only.
#pragma once

#include <algorithm>
#include <cstddef>
#include <spdag/detail/iterators.hpp>
#include <utility>
#include <vector>

namespace spdag {
inline namespace v1 {
namespace detail {

/// A stretch of a range with random access and a known size.
template <class Iterator, class End, bool = can_jump_v<Iterator, End>>
class stretch {
 public:
  stretch(Iterator first, End last) : first_(std::move(first)), last_(std::move(last)) {}

  /// Moves on to the next `most` elements, or as many as can be had. False if there are none.
  bool advance(std::ptrdiff_t most) {
    first_ = rest();
    const difference left = last_ - first_;  // A view may have more elements than std::ptrdiff_t can count.
    size_ = left > most ? static_cast<std::size_t>(most) : left > 0 ? static_cast<std::size_t>(left) : 0;
    return size_ != 0;
  }

  std::size_t size() const noexcept { return size_; }
  Iterator operator[](std::size_t position) const { return first_ + static_cast<difference>(position); }

  /// Where the elements after this stretch begin.
  Iterator rest() const { return (*this)[size_]; }

 private:
  using difference = decltype(std::declval<End>() - std::declval<Iterator>());

  Iterator first_;
  End last_;
  std::size_t size_ = 0;
};

/// A stretch of any other range. The caller walks it and keeps an iterator for each element, so its length is limited.
template <class Iterator, class End>
class stretch<Iterator, End, false> {
 public:
  stretch(Iterator first, End last) : rest_(std::move(first)), last_(std::move(last)) {}

  bool advance(std::ptrdiff_t most) {
    elements_.clear();
    for (most = std::min(most, longest); most > 0 && rest_ != last_; --most, ++rest_) elements_.push_back(rest_);
    return !elements_.empty();
  }

  std::size_t size() const noexcept { return elements_.size(); }
  Iterator operator[](std::size_t position) const { return elements_[position]; }
  Iterator rest() const { return rest_; }

 private:
  static constexpr std::ptrdiff_t longest = 65'536;

  std::vector<Iterator> elements_;
  Iterator rest_;
  End last_;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
