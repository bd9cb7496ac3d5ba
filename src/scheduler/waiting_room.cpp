#include "scheduler/waiting_room.hpp"

#include <array>
#include <boost/intrusive/list.hpp>

#include "platform/alarm.hpp"
#include "platform/process.hpp"
#include "scheduler/core.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

class waiter;
using waiter_hook = boost::intrusive::list_base_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>>;
using waiter_list = boost::intrusive::list<waiter, boost::intrusive::base_hook<waiter_hook>,
                                           boost::intrusive::constant_time_size<false>>;

/// The waiters whose keys hash alike. Of those with one key and one level, only the first is in the bucket's list, and
/// it holds the rest.
struct alignas(cache_line) bucket {
  spin_lock lock;
  waiter* leaders = nullptr;
};

std::array<bucket, 256> buckets;
std::atomic<unsigned> stalled_lock_holders{0};
thread_local unsigned locks_of_this_thread = 0;

bucket& bucket_of(const void* key) noexcept {
  return buckets[(reinterpret_cast<std::uintptr_t>(key) * 0x9e3779b97f4a7c15) >> 56];
}

// The child of a fork() has none of the threads that were waiting, or that held these locks.
[[gnu::constructor]] void empty_after_fork() noexcept {
  on_fork_in_child([] {
    for (bucket& each : buckets) ::new (&each) bucket;
    stalled_lock_holders = 0;
  });
}

class waiter final : public waiter_hook, public alarm {
 public:
  waiter(const void* key, worker* self) noexcept
      : key_(key),
        fiber_(self != nullptr ? &self->running() : nullptr),
        group_(self != nullptr ? fiber_->home : nullptr) {}

  bool enqueue_if(function_ref<bool()> is_blocked) noexcept {
    bucket& room = bucket_of(key_);
    const std::lock_guard guard(room.lock);
    if (expired_ || !is_blocked()) return false;
    queued_ = true;
    waiter*& leader = find_leader(room);
    if (leader != nullptr) {
      leader->followers_.push_back(*this);
    } else {
      leader = this;
    }
    return true;
  }

  /// A plain thread watches its own deadline.
  void block(time_point deadline) noexcept {
    if (fiber_ != nullptr) return fiber_->owner.suspend(event_kind::wait);
    while (woken_ == 0) {
      futex_wait(woken_, 0, deadline);
      if (deadline != time_point::max() && time_point::clock::now() >= deadline) {
        ring();
        deadline = time_point::max();
      }
    }
    sanitizer::acquire(&woken_);
  }

  bool has_expired() const noexcept { return expired_; }

  static void wake_on(const void* key, bool everyone) noexcept {
    bucket& room = bucket_of(key);
    waiter_list chosen;
    {
      const std::lock_guard guard(room.lock);
      for (waiter** link = &room.leaders; *link != nullptr;) {
        waiter* leader = *link;
        if (leader->key_ == key) {
          chosen.push_back(*leader);
          if (everyone) chosen.splice(chosen.end(), leader->followers_);
          if (!leader->resign(*link)) continue;
        }
        link = &(*link)->next_leader_;
      }
      for (waiter& each : chosen) each.queued_ = false;
    }
    while (!chosen.empty()) {
      waiter& first = chosen.front();
      chosen.pop_front();
      first.wake();
    }
  }

 private:
  waiter*& find_leader(bucket& room) const noexcept {
    waiter** link = &room.leaders;
    while (*link != nullptr && ((*link)->key_ != key_ || (*link)->group_ != group_)) link = &(*link)->next_leader_;
    return *link;
  }

  /// Takes a leader out of `link`. True if a follower has taken its place.
  bool resign(waiter*& link) noexcept {
    link = next_leader_;
    if (followers_.empty()) return false;
    waiter& heir = followers_.front();
    followers_.pop_front();
    heir.followers_.swap(followers_);
    heir.next_leader_ = std::exchange(link, &heir);
    return true;
  }

  void ring() noexcept override {
    bucket& room = bucket_of(key_);
    std::unique_lock guard(room.lock);
    expired_ = true;
    if (!std::exchange(queued_, false)) return;
    if (waiter*& leader = find_leader(room); leader == this) {
      resign(leader);
    } else {
      waiter_hook::unlink();
    }
    guard.unlock();
    wake();
  }

  void wake() noexcept {
    if (fiber_ != nullptr) return fiber_->wake();
    sanitizer::release(&woken_);
    woken_ = 1;
    futex_wake(woken_);
  }

  const void* key_;
  fiber* fiber_;
  const level* group_;
  std::atomic<int> woken_{0};
  // Guarded by the bucket's lock.
  waiter* next_leader_ = nullptr;
  waiter_list followers_;
  bool queued_ = false;
  bool expired_ = false;
};

}  // namespace

bool wait_on(const void* key, wait_kind kind, function_ref<bool()> is_blocked, time_point deadline) {
  worker* self = worker::current();
  waiter guest(key, self);
  if (self != nullptr && kind != wait_kind::join) self->reserve_stack();
  const bool needs_alarm = self != nullptr && deadline != time_point::max();
  if (needs_alarm) guest.set(deadline);
  if (guest.enqueue_if(is_blocked)) {
    const bool stalls_lock = kind == wait_kind::signal && locks_held() > 0;
    const bool counts = kind == wait_kind::lock && self != nullptr;
    if (const job* its_job = self != nullptr ? self->context().its_job : nullptr) core::call_stand_ins(*its_job);
    if (stalls_lock) ++stalled_lock_holders;
    if (counts) ++self->current_level().lock_waiters;
    guest.block(deadline);
    if (counts) --self->current_level().lock_waiters;
    if (stalls_lock) --stalled_lock_holders;
  }
  if (needs_alarm) guest.clear();
  return !guest.has_expired();
}

void wake_all_on(const void* key) noexcept { waiter::wake_on(key, true); }

void wake_some_on(const void* key) noexcept { waiter::wake_on(key, false); }

unsigned& locks_held() noexcept {
  const worker* self = worker::current();
  return self != nullptr ? self->running().locks_held : locks_of_this_thread;
}

bool lock_holder_awaits_signal() noexcept { return stalled_lock_holders != 0; }

}  // namespace detail
}  // namespace v1
}  // namespace spdag
