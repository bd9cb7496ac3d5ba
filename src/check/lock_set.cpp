#include "check/lock_set.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <vector>

#include "check/lasting.hpp"

namespace spdag {
inline namespace v1 {
namespace detail::checker {
namespace {

struct hold {
  friend bool operator<(const hold& a, const hold& b) noexcept {
    return std::tie(a.lock, a.is_shared, a.loan) < std::tie(b.lock, b.is_shared, b.loan);
  }

  lock_id lock;
  bool is_shared;
  loan_id loan;  ///< Zero for a task's own hold, or else the number of the construct that it was lent to.
};

using holds = std::vector<hold>;  // Sorted. A lock that is held twice is there twice.

struct set_table {
  std::map<holds, lock_set> numbers{{{}, no_locks}};
  std::vector<const holds*> members{&numbers.begin()->first};
  holds scratch;
  loan_id loans = 0;
  std::set<loan_id> open_loans;
};

lasting<set_table> sets;

template <class Change>
lock_set changed(lock_set held, Change change) {
  holds& members = sets->scratch = *sets->members[held];
  change(members);
  std::sort(members.begin(), members.end());
  const auto [entry, is_new] = sets->numbers.try_emplace(members, static_cast<lock_set>(sets->members.size()));
  if (is_new) sets->members.push_back(&entry->first);
  return entry->second;
}

}  // namespace

lock_set with_lock(lock_set held, lock_id added, bool is_shared) {
  return changed(held, [&](holds& members) { members.push_back({added, is_shared, 0}); });
}

lock_set without_lock(lock_set held, lock_id removed) {
  return changed(held, [&](holds& members) {
    const auto found = std::find_if(members.begin(), members.end(), [&](const hold& h) { return h.lock == removed; });
    if (found != members.end()) members.erase(found);
  });
}

lock_set lent(lock_set held, loan_id& loan) {
  if (SPDAG_LIKELY(held == no_locks)) return held;
  sets->open_loans.insert(loan = ++sets->loans);
  return changed(held, [loan](holds& members) {
    for (hold& each : members) each.loan = each.loan != 0 ? each.loan : loan;
  });
}

void end_loan(loan_id loan) noexcept {
  if (loan != 0) sets->open_loans.erase(loan);
}

lock_set without_ended_loans(lock_set held) {
  if (SPDAG_LIKELY(held == no_locks)) return held;
  return changed(held, [](holds& members) {
    for (hold& each : members) each.loan = sets->open_loans.count(each.loan) != 0 ? each.loan : 0;
  });
}

bool exclude_each_other(lock_set a, lock_set b) noexcept {
  for (const hold& first : *sets->members[a]) {
    for (const hold& second : *sets->members[b]) {
      const bool is_one_hold = first.loan != 0 && first.loan == second.loan;
      if (first.lock == second.lock && !(first.is_shared && second.is_shared) && !is_one_hold) return true;
    }
  }
  return false;
}

}  // namespace detail::checker
}  // namespace v1
}  // namespace spdag
