#include "check/history.hpp"

#include <algorithm>
#include <array>
#include <tuple>
#include <vector>

#include "check/lasting.hpp"
#include "check/report.hpp"

namespace spdag {
inline namespace v1 {
namespace detail::checker {
namespace {

constexpr std::uint32_t least_room = 6, most_room = (1U << 27) - 1;

struct candidate {
  auto identity() const noexcept {
    return std::tuple(strand_class, record.site, record.locks, unsigned{record.bytes}, unsigned{record.is_write});
  }

  access_record record;
  std::uint64_t strand_class;
};

lasting<std::vector<candidate>> candidates;  // Scratch for thinned.

// Some of the records that have been made, which may have been freed since. If a record were made twice, cells that
// have been used alike would stop sharing a history, and each would need a step of its own from then on.
std::array<history, 4096> recent_records;

bool are_alike(const access_record& a, const access_record& b) noexcept {
  return a.site == b.site && a.locks == b.locks && a.bytes == b.bytes && a.is_write == b.is_write;
}

/// Whether an access that would race with `lesser` in the same strand would race with `greater` too.
bool covers(const access_record& greater, const access_record& lesser) noexcept {
  return (lesser.bytes & ~greater.bytes) == 0 && greater.is_write >= lesser.is_write &&
         (greater.locks == no_locks || greater.locks == lesser.locks);
}

bool replaces(const access_record& fresh, const access_record& old, const task_state& task) noexcept {
  return covers(fresh, old) && task.before.contains(old.strand);
}

}  // namespace

// These three have counts like any other, which saves the common path a test, but are never freed.
void histories::prepare() noexcept {
  while (records.end() <= of_thread) records.take();
}

void histories::free(history unused) noexcept {
  while (unused > of_thread) {
    const history older = records[unused].older;
    records.give(unused);
    if (--records[older].references != 0) return;
    unused = older;
  }
}

SPDAG_INLINE void histories::find_races(history past, const task_state& task, const access& made) {
  while (past != untouched) {
    const access_record& old = records[past];
    if (old.locks != no_locks && task.locks != no_locks && exclude_each_other(old.locks, task.locks)) {
      past = made.is_write || old.is_write ? old.unlike : old.older_write;
      continue;
    }
    if ((old.bytes & made.bytes) != 0 && (made.is_write || old.is_write) && !task.before.contains(old.strand))
      report_race(old, task, made);
    past = made.is_write ? old.older : old.older_write;
  }
}

/// Takes over a reference to `older`.
SPDAG_INLINE history histories::push(access_record fresh, history older) noexcept {
  const access_record& next = records[older];
  fresh.older = older;
  fresh.older_write = next.is_write ? older : next.older_write;
  fresh.unlike = next.locks == fresh.locks ? next.unlike : older;
  fresh.references = 1;
  const std::uint64_t digest =
      (fresh.strand << 40) + (std::uint64_t{fresh.site} << 28) + std::uint64_t{16} * older + fresh.bytes;
  history& recent = recent_records[digest * 0x9e3779b97f4a7c15 >> 52];
  if (access_record& twin = records[recent];
      twin.references != 0 && twin.older == older && twin.strand == fresh.strand && are_alike(twin, fresh)) {
    twin.room = fresh.room;
    retain(recent);
    release(older);
    return recent;
  }
  recent = records.take();
  records[recent] = fresh;
  return recent;
}

/// A copy of `past` without the accesses that `fresh` replaces, and with one of each kind from each class of strands.
[[gnu::noinline]] history histories::thinned(history past, const task_state& task, access_record fresh) {
  std::vector<candidate>& kept = *candidates;
  kept.clear();
  for (; past != untouched; past = records[past].older) {
    access_record old = records[past];
    old.locks = without_ended_loans(old.locks);
    if (!replaces(fresh, old, task)) kept.push_back({old, strand_set::class_of(old.strand)});
  }
  std::sort(kept.begin(), kept.end(), [](const auto& a, const auto& b) { return a.identity() < b.identity(); });
  kept.erase(
      std::unique(kept.begin(), kept.end(), [](const auto& a, const auto& b) { return a.identity() == b.identity(); }),
      kept.end());
  history copy = untouched;
  retain(copy);
  const auto room = static_cast<std::uint32_t>(std::clamp<std::size_t>(kept.size(), least_room, most_room));
  for (candidate& each : kept) {
    each.record.room = room & most_room;
    copy = push(each.record, copy);
  }
  return copy;
}

history histories::after(history past, const task_state& task, const access& made) {
  access_record fresh{task.strand, 0, task.locks, 0, 0, 0, 0, made.bytes & 15, made.is_write, least_room};
  find_races(past, task, made);
  // This is SP-bags' rule that the first of several parallel reads stands for them all.
  const auto stands_for_fresh = [&](const access_record& old) {
    return old.strand == task.strand || (!made.is_write && !old.is_write && task.shares_fate_with(old.strand));
  };
  for (history each = past; each != untouched && stands_for_fresh(records[each]); each = records[each].older) {
    if (!covers(records[each], fresh)) continue;
    retain(past);
    return past;
  }
  fresh.site = task.site_at(made.return_address);
  history rest = past;
  while (rest != untouched && replaces(fresh, records[rest], task)) rest = records[rest].older;
  if (rest != untouched && records[rest].room == 0) {
    rest = thinned(rest, task, fresh);
  } else {
    retain(rest);
  }
  if (rest != untouched) fresh.room = (records[rest].room - 1U) & most_room;
  return push(fresh, rest);
}

}  // namespace detail::checker
}  // namespace v1
}  // namespace spdag
