#pragma once

#include "scheduler/job.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

/// A task that has been taken off a public list, with what it needs of its home, which may be gone by now.
struct taken_task {
  explicit operator bool() const noexcept { return entry != nullptr; }

  task* entry = nullptr;
  task_context context;
  finish_scope* finish = nullptr;
};

/// Tasks that other workers may take, in order of age. All but size() need the lock of whatever owns the list.
class public_list {
 public:
  enum class end : bool { oldest, newest };

  public_list() noexcept { ends_.older = ends_.newer = &ends_; }

  std::size_t size() const noexcept { return size_.load(std::memory_order_relaxed); }  // Needs no pair: a hint.

  void add(task& entry, stake& home) noexcept {
    entry.home = &home;
    entry.older = ends_.older;
    entry.newer = &ends_;
    entry.older->newer = ends_.older = &entry;
    if (entry.type->kind == task_kind::loose) ++home.bundles;
    size_.store(size() + 1, std::memory_order_relaxed);
  }

  void remove(task& entry) noexcept {
    entry.older->newer = entry.newer;
    entry.newer->older = entry.older;
    entry.newer = nullptr;
    if (entry.type->kind == task_kind::loose) --entry.home->bundles;
    size_.store(size() - 1, std::memory_order_relaxed);
  }

  template <class Predicate>
  task* find(end from, Predicate wanted) const noexcept {
    task* task::* const step = from == end::oldest ? &task::newer : &task::older;
    task* entry = ends_.*step;
    while (entry != &ends_ && !wanted(*entry)) entry = entry->*step;
    return entry != &ends_ ? entry : nullptr;
  }

  /// The first task that a thread confined to `bound` may run.
  task* find_within(end from, const job* bound) const noexcept {
    return find(from, [bound](const task& entry) { return entry.home->context.its_job->is_within(bound); });
  }

  taken_task take(end from, const job* bound) noexcept { return take(find_within(from, bound)); }

  taken_task take(task* entry) noexcept {
    if (entry == nullptr) return {};
    remove(*entry);
    return {entry, entry->home->context, entry->home->finish};
  }

 private:
  static constexpr task_type no_work{task_kind::marker, nullptr};

  std::atomic<std::size_t> size_{0};
  task ends_{no_work};
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
