#include "check/strand_set.hpp"

#include <algorithm>
#include <vector>

#include "check/lasting.hpp"
#include "check/slab.hpp"

namespace spdag {
inline namespace v1 {
namespace detail::checker {
namespace {

using interval = strand_set::interval;

struct span {
  strand_id first, last;
};

slab<interval> intervals;
strand_id newest_strand = 0;
lasting<std::vector<span>> merged;  // Scratch for add.

// Where the intervals of all the sets began and ended when `surveyed` was the newest strand.
lasting<std::vector<strand_id>> boundaries;
strand_id surveyed = 0;

/// Takes over a reference to `older`.
interval* push(span range, interval* older) noexcept {
  interval* far = older;
  if (older != nullptr && older->far != nullptr && older->far->far != nullptr &&
      older->depth - older->far->depth == older->far->depth - older->far->far->depth)
    far = older->far->far;
  interval& made = intervals[intervals.take()];
  made = {range.first, range.last, 0, older, far, older != nullptr ? older->depth + 1 : 0, 1};
  return &made;
}

void survey() {
  boundaries->clear();
  for (std::uint32_t index = 1; index < intervals.end(); ++index) {
    if (const interval& each = intervals[index]; each.references != 0)
      boundaries->insert(boundaries->end(), {each.first, each.last + 1});
  }
  std::sort(boundaries->begin(), boundaries->end());
  surveyed = newest_strand;
}

}  // namespace

void strand_set::free(interval* unused) noexcept {
  do {
    interval* const older = unused->older;
    intervals.give(intervals.index_of(*unused));
    unused = older;
  } while (unused != nullptr && --unused->references == 0);
}

strand_id strand_set::begin_strand() noexcept {
  const strand_id fresh = ++newest_strand;
  if (newest_ == nullptr || newest_->last + 1 != fresh) {
    newest_ = push({fresh, fresh}, newest_);
  } else if (newest_->references > 1) {
    --newest_->references;
    newest_ = push({newest_->first, fresh}, share(newest_->older));
  }
  newest_->last = newest_->witness = fresh;
  for (interval* each = newest_->older; each != nullptr && each->witness == 0; each = each->older)
    each->witness = fresh;
  return fresh;
}

// Merges the two lists from their newest ends, until the rest of one is known to be within the other set.
bool strand_set::add(const strand_set& other) noexcept {
  interval *ours = newest_, *theirs = other.newest_;
  if (ours == theirs || has_all_of(theirs)) return false;
  std::vector<span>& front = *merged;
  front.clear();
  const auto touches_front = [&](const interval* list) {
    return list != nullptr && !front.empty() && list->last + 1 >= front.back().first;
  };
  const auto take_from = [&](interval*& list) {
    if (!touches_front(list)) front.push_back({list->first, list->last});
    front.back().first = std::min(front.back().first, list->first);
    list = list->older;
  };
  interval* rest = nullptr;
  for (;;) {
    if (ours == theirs || has_all_of(theirs)) {
      rest = ours;
      break;
    }
    if (other.has_all_of(ours)) {
      rest = theirs;
      break;
    }
    take_from(ours->last > theirs->last ? ours : theirs);
    for (interval** list : {&ours, &theirs}) *list = first_reaching(*list, front.back().first - 1);
  }
  while (touches_front(rest)) take_from(rest);
  // Intervals that either list has already are used again, since they have witnesses.
  const auto existing = [&](span wanted) -> interval* {
    for (interval* const list : {other.newest_, newest_}) {
      interval* const found = first_reaching(list, wanted.first);
      if (found != nullptr && found->older == rest && found->first == wanted.first && found->last == wanted.last)
        return found;
    }
    return nullptr;
  };
  while (interval* const same = front.empty() ? nullptr : existing(front.back())) {
    rest = same;
    front.pop_back();
  }
  share(rest);
  for (auto each = front.rbegin(); each != front.rend(); ++each) rest = push(*each, rest);
  clear();
  newest_ = rest;
  return true;
}

void strand_set::widen_if_fragmented() noexcept {
  constexpr std::uint32_t most_intervals = 64;
  if (newest_ == nullptr || newest_->depth < most_intervals) return;
  interval* const all = push({1, newest_->last}, nullptr);
  clear();
  newest_ = all;
}

strand_id strand_set::newest() noexcept { return newest_strand; }

// An old survey tells more strands apart than it need. Surveys are spaced so that they cost each strand a constant.
std::uint64_t strand_set::class_of(strand_id strand) noexcept {
  if (newest_strand - surveyed > 2 * std::uint64_t{intervals.end()}) survey();
  if (strand > surveyed) return boundaries->size() + strand;
  return static_cast<std::uint64_t>(std::upper_bound(boundaries->begin(), boundaries->end(), strand) -
                                    boundaries->begin());
}

}  // namespace detail::checker
}  // namespace v1
}  // namespace spdag
