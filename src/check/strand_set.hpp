// Which accesses come before which. A *strand* is a stretch of one task with no edge into or out of its middle, and
// strands are numbered as they begin. A task, or a point of the dag, has the set of all the strands that precede it.
//
// A serial run numbers a finished sub-dag consecutively, so the set is a short list of intervals: under fork and join
// alone the gaps are the P-bags of Feng and Leiserson's SP-bags. Any other dag or order merely has more intervals.
// Lists share their tails, and nothing is kept for a strand as such.
//
// Invariant: a set that has a strand has all that precede it. So a task ends its strand when it gives its set away.
#pragma once

#include <cstdint>
#include <spdag/detail/config.hpp>
#include <utility>

namespace spdag {
inline namespace v1 {
namespace detail::checker {

using strand_id = std::uint64_t;

/// Only for the thread that has the turn.
class strand_set {
 public:
  /// It lies in a list, which runs from the newest strands to the oldest.
  struct interval {
    strand_id first, last;
    strand_id witness;  ///< Unless it is 0, a strand that this interval and all the older ones precede or include.
    interval* older;
    interval* far;  ///< Further down the list, as in Myers's random-access stack, so that a search is logarithmic.
    std::uint32_t depth, references;
  };

  strand_set() noexcept = default;
  strand_set(const strand_set& other) noexcept : newest_(share(other.newest_)) {}
  strand_set(strand_set&& other) noexcept : newest_(std::exchange(other.newest_, nullptr)) {}
  strand_set& operator=(strand_set other) noexcept {
    std::swap(newest_, other.newest_);
    return *this;
  }
  ~strand_set() { clear(); }

  void clear() noexcept {
    if (interval* const held = std::exchange(newest_, nullptr); held != nullptr && --held->references == 0) free(held);
  }

  bool is_empty() const noexcept { return newest_ == nullptr; }
  bool contains(strand_id strand) const noexcept {
    const interval* const found = first_reaching(newest_, strand);
    return found != nullptr && strand <= found->last;
  }

  /// Numbers a new strand, which follows all of this set, and adds it.
  strand_id begin_strand() noexcept;

  /// False if that is known to have added nothing.
  bool add(const strand_set& other) noexcept;

  /// Bounds the set's memory, by adding every strand that is older than its newest. That can only hide races.
  void widen_if_fragmented() noexcept;

  /// The last strand to have begun.
  static strand_id newest() noexcept;

  /// Two strands have the same result only if each set that exists, and so each that ever will, has both or neither.
  /// Results may be compared only between two calls of begin_strand.
  static std::uint64_t class_of(strand_id strand) noexcept;

 private:
  static interval* share(interval* list) noexcept {
    if (list != nullptr) ++list->references;
    return list;
  }

  /// The newest interval that begins at or before `strand`.
  static interval* first_reaching(interval* list, strand_id strand) noexcept {
    while (list != nullptr && list->first > strand)
      list = list->far != nullptr && list->far->first > strand ? list->far : list->older;
    return list;
  }

  bool has_all_of(const interval* list) const noexcept {
    return list == nullptr || (list->witness != 0 && contains(list->witness));
  }

  static void free(interval* unused) noexcept;

  interval* newest_ = nullptr;
};

}  // namespace detail::checker
}  // namespace v1
}  // namespace spdag
