#include "check/ordering.hpp"

#include <map>

#include "check/lasting.hpp"
#include "check/shadow.hpp"

namespace spdag {
inline namespace v1 {
namespace detail::checker {
namespace {

struct sync_object {
  strand_set released;
  lock_id as_lock = 0;
  bool orders_holders = false;
};

lasting<std::map<std::uintptr_t, sync_object>> objects;
lock_id newest_lock = 0;
lasting<strand_set> before_unlocks;

std::uintptr_t key_of(const volatile void* object) noexcept { return reinterpret_cast<std::uintptr_t>(object); }

sync_object* find(const volatile void* object) noexcept {
  const auto found = objects->find(key_of(object));
  return found != objects->end() ? &found->second : nullptr;
}

bool acquires(int order) noexcept { return order != __ATOMIC_RELAXED && order != __ATOMIC_RELEASE; }
bool releases(int order) noexcept { return order >= __ATOMIC_RELEASE; }

}  // namespace

// spdag destroys some callables after their tasks have ended, and one may own a shared_ptr.
void release(thread_state& self, const volatile void* object) noexcept {
  strand_set& released = (*objects)[key_of(object)].released;
  if (task_state* const task = task_state::running(self)) task->lead_to(released);
  if (self.active == nullptr) released.add(self.last_ended);
  released.widen_if_fragmented();
}

void acquire(thread_state& self, const volatile void* object) noexcept {
  if (const sync_object* const found = self.active != nullptr ? find(object) : nullptr)
    self.active->follow(found->released);
}

void note_atomic(thread_state& self, const volatile void* object, int order, bool reads, bool writes) noexcept {
  task_state* const task = self.active;
  const history owner = shadow::peek(key_of(object));
  if (owner == of_thread && task != nullptr) task->private_use = self.accesses.get();
  if (owner == of_runtime || owner == of_thread) return;
  if (reads && acquires(order)) {
    acquire(self, object);
  } else if (const sync_object* const found = reads && task != nullptr ? find(object) : nullptr) {
    task->for_next_fence.add(found->released);
  }
  if (writes && releases(order)) {
    release(self, object);
  } else if (writes && task != nullptr && !task->at_last_fence.is_empty()) {
    (*objects)[key_of(object)].released.add(task->at_last_fence);
  }
}

void note_fence(thread_state& self, int order) noexcept {
  task_state* const task = self.active;
  if (task != nullptr && acquires(order)) task->follow(task->for_next_fence);
  if (task != nullptr && releases(order)) task->lead_to(task->at_last_fence);
}

void note_lock(thread_state& self, const volatile void* mutex, bool is_shared) noexcept {
  task_state* const task = self.active;
  if (task == nullptr) return;
  sync_object& lock = (*objects)[key_of(mutex)];
  if (lock.as_lock == 0) lock.as_lock = ++newest_lock;
  if (lock.orders_holders) task->before.add(lock.released);
  task->locks = with_lock(task->locks, lock.as_lock, is_shared);
  task->last_lock = mutex;
  task->end_strand();  // A strand has one set of locks.
}

void note_unlock(thread_state& self, const volatile void* mutex) noexcept {
  task_state* const task = self.active;
  sync_object* const lock = task != nullptr ? find(mutex) : nullptr;
  if (lock == nullptr) return;
  task->locks = without_lock(task->locks, lock->as_lock);
  task->last_lock = mutex;
  task->lead_to(lock->released);  // It may yet turn out to have a condition variable.
  task->lead_to(*before_unlocks);
  for (strand_set* each : {&lock->released, &*before_unlocks}) each->widen_if_fragmented();
}

bool precedes_an_unlock(strand_id strand) noexcept { return before_unlocks->contains(strand); }

void note_await(const volatile void* mutex) noexcept {
  if (sync_object* const lock = find(mutex)) lock->orders_holders = true;
}

void note_notify(thread_state& self, const volatile void* condition) noexcept {
  if (self.active != nullptr) note_await(self.active->last_lock);
  release(self, condition);
}

void forget_sync_objects(std::uintptr_t low, std::uintptr_t high) noexcept {
  if (objects->empty()) return;
  for (auto each = objects->lower_bound(low); each != objects->end() && each->first < high;)
    each = objects->erase(each);
}

}  // namespace detail::checker
}  // namespace v1
}  // namespace spdag
