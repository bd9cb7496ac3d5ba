#include <boost/intrusive/set.hpp>

#include "platform/address_table.hpp"
#include "scheduler/cancel_watch.hpp"
#include "scheduler/scheduler_state.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

/// What is waited for, and then the ready list that the waiter will go back to, which is 0 for a plain thread.
using queue_name = std::pair<std::uintptr_t, std::uintptr_t>;

/// Why a wait has ended. Whoever is first to say so wakes the waiter, and only wake_on takes it out of its bucket too.
enum class ending : unsigned char { none, woken, expired, interrupted };

class waiter final : public timer {
 public:
  struct name_of {
    using type = queue_name;
    const type& operator()(const waiter& each) const noexcept { return each.name; }
  };

  waiter(const void* key, fiber* suspended) noexcept
      : name(reinterpret_cast<std::uintptr_t>(key),
             reinterpret_cast<std::uintptr_t>(suspended != nullptr ? suspended->home : nullptr)),
        fiber_(suspended) {}

  /// For a plain thread, which watches its own deadline.
  void block_thread(time_point deadline) noexcept {
    while (is_woken_ == 0) {
      futex_wait(is_woken_, 0, deadline);
      if (time_point::clock::now() < deadline) continue;
      expire();
      deadline = time_point::max();
    }
    sanitizer::acquire(&is_woken_);
  }

  /// True if the caller is the one to wake it.
  bool end_with(ending why) noexcept {
    ending seen = ending::none;
    return ended_.compare_exchange_strong(seen, why);
  }
  ending why_ended() const noexcept { return ended_; }

  /// True if it will run at once.
  bool wake() noexcept {
    if (fiber_ != nullptr) return fiber_->wake();
    sanitizer::release(&is_woken_);
    is_woken_ = 1;
    futex_wake(is_woken_);
    return true;
  }

  const queue_name name;
  // These are guarded by the bucket's lock.
  boost::intrusive::set_member_hook<> hook;
  waiter* next_woken = nullptr;

 private:
  void expire() noexcept override {
    if (end_with(ending::expired)) wake();
  }

  fiber* fiber_;
  std::atomic<ending> ended_{ending::none};
  std::atomic<int> is_woken_{0};
};

/// The waiters whose keys hash alike. Those with one name are in order of arrival.
struct alignas(cache_line) bucket {
  spin_lock lock;
  std::uintptr_t last_woken = 0;  ///< The second half of that waiter's name, so that threads take turns.
  boost::intrusive::multiset<waiter, boost::intrusive::member_hook<waiter, decltype(waiter::hook), &waiter::hook>,
                             boost::intrusive::key_of_value<waiter::name_of>>
      waiters;
};

using bucket_table = address_table<bucket>;

[[gnu::constructor]] void make_bucket_table() noexcept { bucket_table::prepare(); }

void await_ending(waiter& guest, worker* self, const void* key, wait_kind kind, time_point deadline) noexcept {
  if (self == nullptr) return guest.block_thread(deadline);
  if (kind != wait_kind::lock) return self->fibers.suspend(kind, key);
  const job& its_job = *self->context.its_job;
  self->scheduler->backlog.enter(its_job, hash_of_address(key));
  self->fibers.suspend(kind, key);
  self->scheduler->backlog.leave(its_job, hash_of_address(key));
}

bool wait_in_lot(const void* key, wait_kind kind, function_ref<bool()> is_blocked, time_point deadline,
                 bool is_interruptible) {
  worker* self = worker::current();
  const job* its_job = self != nullptr ? self->context.its_job : nullptr;
  if (self != nullptr && kind != wait_kind::join) self->stacks.reserve();
  if (const std::exception_ptr error = its_job != nullptr ? call_stand_ins(*its_job) : nullptr) {
    if (kind != wait_kind::join) std::rethrow_exception(error);
  }
  waiter guest(key, self != nullptr ? &self->fibers.running() : nullptr);
  const auto interrupt = [&guest] {
    if (guest.end_with(ending::interrupted)) guest.wake();
  };
  // Both of these may wake the fiber, and it has to take each wake by suspending. So neither begins until the last step
  // that can throw has been taken.
  std::optional<cancel_watch> watch;
  if (is_interruptible && self != nullptr && self->context.scopes != nullptr)
    watch.emplace(self->context.scopes, interrupt);
  const bool needs_timer = self != nullptr && deadline != time_point::max();
  if (needs_timer) guest.set(deadline);
  if (watch) watch->begin();

  bucket& own = bucket_table::at(key);
  const bool is_skipped = watch && is_cancelled();
  std::unique_lock guard(own.lock);
  const bool is_queued = !is_skipped && is_blocked();
  if (is_queued) own.waiters.insert(guest);
  guard.unlock();
  if (is_queued || !guest.end_with(ending::woken)) await_ending(guest, self, key, kind, deadline);
  if (needs_timer) guest.clear();
  if (guest.why_ended() != ending::woken) {
    guard.lock();
    if (guest.hook.is_linked()) own.waiters.erase(own.waiters.iterator_to(guest));
  }
  return guest.why_ended() != ending::expired;
}

}  // namespace

bool wait_on(const void* key, wait_kind kind, function_ref<bool()> is_blocked, time_point deadline) {
  return wait_in_lot(key, kind, is_blocked, deadline, false);
}

bool wait_interruptibly_on(const void* key, wait_kind kind, function_ref<bool()> is_blocked, time_point deadline) {
  if (running_scheduler() != nullptr) throw_if_cancelled();
  return wait_in_lot(key, kind, is_blocked, deadline, true);
}

void wake_on(const void* key, wake whom) noexcept {
  const auto address = reinterpret_cast<std::uintptr_t>(key);
  bucket& own = bucket_table::at(key);
  const auto is_of_key = [&](const auto& found) { return found != own.waiters.end() && found->name.first == address; };
  if (whom == wake::everyone) {
    waiter *first = nullptr, **last = &first;
    std::unique_lock guard(own.lock);
    for (auto next = own.waiters.lower_bound({address, 0}); is_of_key(next);) {
      waiter& each = *next;
      next = own.waiters.erase(next);
      if (each.end_with(ending::woken)) *std::exchange(last, &each.next_woken) = &each;
    }
    guard.unlock();
    while (first != nullptr) std::exchange(first, first->next_woken)->wake();
    return;
  }
  // It goes once round the ready lists, in the order of their addresses, from just after the one that it woke last.
  std::unique_lock guard(own.lock);
  const std::uintptr_t began = own.last_woken;
  bool has_wrapped = false;
  for (std::uintptr_t previous = began;; guard.lock()) {
    auto next = own.waiters.upper_bound({address, previous});
    if (!is_of_key(next) && !std::exchange(has_wrapped, true)) next = own.waiters.lower_bound({address, 0});
    if (!is_of_key(next) || (has_wrapped && next->name.second > began)) return;
    waiter& chosen = *next;
    own.waiters.erase(next);
    const bool is_ours = chosen.end_with(ending::woken);
    if (is_ours) previous = own.last_woken = chosen.name.second;
    guard.unlock();
    if (is_ours && chosen.wake()) return;
  }
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
