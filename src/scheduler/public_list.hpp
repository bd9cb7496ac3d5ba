// Tasks that any worker may take, grouped by the scope in which they were made.
//
// Invariant: a scope is listed exactly while it has a task here, and a task's `home` is its scope exactly while it is
// here. Scopes are in the order in which they got their latest task, and a scope's tasks are in order of age.
//
// A thread that is confined to one job passes over whole scopes, and looks only at those whose job has a caller, since
// no thread is ever confined to any other. So its search does not slow down with another job's backlog.
#pragma once

#include <boost/intrusive/list.hpp>
#include <cassert>
#include <spdag/detail/atomic.hpp>
#include <spdag/detail/task.hpp>

namespace spdag {
inline namespace v1 {
namespace detail {

enum class list_end : bool { oldest, newest };

/// What a search makes of a scope: take one of its tasks, go on to the next scope, or give up.
enum class selection : unsigned char { take, skip, stop };

template <int Tag>
using list_hook = boost::intrusive::list_base_hook<boost::intrusive::tag<std::integral_constant<int, Tag>>,
                                                   boost::intrusive::link_mode<boost::intrusive::normal_link>>;

template <class Element, int Tag = 0>
using hooked_list = boost::intrusive::list<Element, boost::intrusive::base_hook<list_hook<Tag>>>;

/// The base of a scope. It belongs to the list that holds the scope's tasks.
template <class Task>
struct listed_tasks : list_hook<0>, list_hook<1> {
  using entry_type = Task;

  Task* oldest = nullptr;
  Task* newest = nullptr;
  std::size_t bundles = 0;  ///< How many of the tasks are loose.
};

/// `Scope` derives from listed_tasks, and is task_scope except under the model checker. All but size() need the lock of
/// whatever owns the list.
template <class Scope>
class public_list {
 public:
  using entry_type = typename Scope::entry_type;
  using job_type = typename Scope::job_type;

  /// Without the lock this is a hint, except that a thread which has enrolled to sleep cannot miss an earlier task.
  std::size_t size() const noexcept { return size_.load(); }

  void add(entry_type& entry, Scope& home) noexcept {
    if (home.newest != nullptr) unlist(home);
    all_.push_back(home);
    if (home.has_caller()) with_caller_.push_back(home);
    home.newest != nullptr ? void(home.newest->newer = &entry) : void(home.oldest = &entry);
    entry.home = &home;
    entry.older = std::exchange(home.newest, &entry);
    entry.newer = nullptr;
    if (entry.type->kind == task_kind::loose) ++home.bundles;
    // Only the first task has to be ordered before its adder's look at the sleepers.
    size() == 0 ? size_.store(1) : size_.store(size() + 1, std::memory_order_relaxed);
  }

  void remove(entry_type& entry) noexcept {
    assert(entry.home != nullptr && size() > 0);
    Scope& home = *entry.home;
    entry_type *const older = entry.older, *const newer = entry.newer;
    older != nullptr ? void(older->newer = newer) : void(home.oldest = newer);
    newer != nullptr ? void(newer->older = older) : void(home.newest = older);
    entry.home = nullptr;
    if (entry.type->kind == task_kind::loose) --home.bundles;
    size_.store(size() - 1, std::memory_order_relaxed);
    assert(home.newest != nullptr || (home.oldest == nullptr && home.bundles == 0));
    if (home.newest == nullptr) unlist(home);
  }

  /// The scope that `select` picks among those that a thread confined to `bound` may run, or null.
  template <class Select>
  Scope* find(list_end from, const job_type* bound, Select select) noexcept {
    const auto search = [&](auto next, const auto& last) -> Scope* {
      for (; next != last; ++next) {
        const selection verdict = next->is_within(bound) ? select(*next) : selection::skip;
        if (verdict != selection::skip) return verdict == selection::take ? &*next : nullptr;
      }
      return nullptr;
    };
    const auto search_in = [&](auto& scopes) {
      return from == list_end::oldest ? search(scopes.begin(), scopes.end()) : search(scopes.rbegin(), scopes.rend());
    };
    return bound == nullptr ? search_in(all_) : search_in(with_caller_);
  }

  bool has_task_within(const job_type* bound) noexcept {
    return find(list_end::oldest, bound, [](const Scope&) { return selection::take; }) != nullptr;
  }

  template <class Select>
  typename Scope::taken take(list_end from, const job_type* bound, Select select) noexcept {
    Scope* home = find(from, bound, select);
    if (home == nullptr) return {};
    entry_type& entry = *(from == list_end::oldest ? home->oldest : home->newest);
    remove(entry);
    return home->hand_out(entry);
  }

 private:
  void unlist(Scope& home) noexcept {
    all_.erase(all_.iterator_to(home));
    if (home.has_caller()) with_caller_.erase(with_caller_.iterator_to(home));
  }

  atomic<std::size_t> size_{0};
  hooked_list<Scope, 0> all_;
  hooked_list<Scope, 1> with_caller_;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
