// Finds the tasks that a new task of a dataflow must follow. Only the dataflow's body uses it, so it has no lock.
//
// Invariant: for each object the table has the last access that writes it and the reads since then, less those that
// have been forgotten. An object with none of those is not in the table, so its size follows the pending tasks.
#pragma once

#include <spdag/dataflow.hpp>
#include <vector>

#include "constructs/arena.hpp"
#include "constructs/dependent.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

class access_table {
  struct object;

 public:
  /// One task's use of one object. It lies in the task, and has room for the only two edges that it can cause.
  struct access {
    object* current;  ///< Null once a later write has taken its place.
    dependent* task;
    access* next_read;
    access** link;  ///< What points to it, while it is current.
    dependent::edge from_write, to_write;
  };

  explicit access_table(arena& memory) noexcept : memory_(memory) {}

  /// Afterwards, that many calls of `add` cannot fail. Throws std::bad_alloc.
  void reserve(std::size_t count) {
    if (SPDAG_UNLIKELY(used_ + count > made_)) grow(used_ + count);
  }

  /// Has `task` follow the earlier accesses that conflict with this one.
  SPDAG_INLINE void add(access& fresh, dependent& task, object_use use) noexcept {
    object& used = find(use.address);
    fresh.current = &used;
    fresh.task = &task;
    fresh.next_read = nullptr;
    // Reads follow the last write, so a write that follows them needs no edge from it.
    if (used.write != nullptr && used.write->task != &task && (!use.writes || used.reads == nullptr))
      task.follow(*used.write->task, fresh.from_write);
    if (use.writes) {
      for (access* read = std::exchange(used.reads, nullptr); read != nullptr; read = read->next_read) {
        if (read->task != &task) task.follow(*read->task, read->to_write);
        read->current = nullptr;
      }
      if (used.write != nullptr) used.write->current = nullptr;
    } else if (used.reads != nullptr) {
      fresh.next_read = used.reads;
      used.reads->link = &fresh.next_read;
    }
    fresh.link = use.writes ? &used.write : &used.reads;
    *fresh.link = &fresh;
  }

  /// For an access whose task has ended.
  SPDAG_INLINE void forget(const access& old) noexcept {
    if (old.current == nullptr) return;
    assert(*old.link == &old);
    *old.link = old.next_read;
    if (old.next_read != nullptr) old.next_read->link = old.link;
    if (old.current->write == nullptr && old.current->reads == nullptr) erase(*old.current);
  }

 private:
  struct object {
    const volatile void* address;
    object* next;  ///< In its bucket, or among the spares.
    access* write;
    access* reads;
  };

  object*& bucket_of(const volatile void* address) noexcept {
    return buckets_[(std::uint64_t{reinterpret_cast<std::uintptr_t>(address)} * 0x9e3779b97f4a7c15) >> shift_];
  }

  object& find(const volatile void* address) noexcept {
    object*& first = bucket_of(address);
    for (object* each = first; each != nullptr; each = each->next) {
      if (each->address == address) return *each;
    }
    assert(spares_ != nullptr);
    ++used_;
    object* const taken = std::exchange(spares_, spares_->next);
    *taken = {address, first, nullptr, nullptr};
    return *(first = taken);
  }

  void erase(object& unused) noexcept {
    object** link = &bucket_of(unused.address);
    while (*link != &unused) link = &(*link)->next;
    *link = std::exchange(unused.next, spares_);
    spares_ = &unused;
    --used_;
  }

  SPDAG_COLD void grow(std::size_t least) {
    unsigned bits = 5;
    while ((std::size_t{1} << bits) < 4 * least) ++bits;
    const std::vector<object*> old = std::exchange(buckets_, std::vector<object*>(std::size_t{1} << bits));
    shift_ = 64 - bits;
    for (object* next : old) {
      while (next != nullptr) {
        object& moved = *std::exchange(next, next->next);
        moved.next = std::exchange(bucket_of(moved.address), &moved);
      }
    }
    for (; made_ < buckets_.size() / 4; ++made_)
      spares_ = ::new (memory_.allocate(sizeof(object), alignof(object))) object{nullptr, spares_, nullptr, nullptr};
  }

  arena& memory_;
  std::vector<object*> buckets_;  // Four for each object that has been made, since a collision is a missed branch.
  unsigned shift_ = 0;
  object* spares_ = nullptr;
  std::size_t made_ = 0, used_ = 0;
};

}  // namespace detail
}  // namespace v1
}  // namespace spdag
