#include <boost/intrusive/set.hpp>

#include "platform/process.hpp"
#include "scheduler/scheduler_state.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

/// What is waited for, and then the ready list that the waiter will go back to, which is 0 for a plain thread.
using queue_name = std::pair<std::uintptr_t, std::uintptr_t>;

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
  bool has_expired = false;

 private:
  void expire() noexcept override;

  fiber* fiber_;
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

using bucket_table = std::array<bucket, 256>;

// It is made on first use and never destroyed, since static constructors and destructors may wait.
bucket_table& buckets() noexcept {
  static uninitialized<bucket_table> room;
  static auto* const table = ::new (&room) bucket_table;
  return *table;
}

std::uint8_t hash_of(std::uintptr_t key) noexcept {
  return static_cast<std::uint8_t>((key * 0x9e3779b97f4a7c15) >> 56);
}

bucket& bucket_of(std::uintptr_t key) noexcept { return buckets()[hash_of(key)]; }

// The child of a fork() has none of the threads that were waiting, or that held these locks.
[[gnu::constructor]] void empty_after_fork() noexcept {
  buckets();
  on_fork_in_child([] { ::new (&buckets()) bucket_table; });
}

void waiter::expire() noexcept {
  bucket& own = bucket_of(name.first);
  std::unique_lock guard(own.lock);
  has_expired = true;
  if (!hook.is_linked()) return;
  own.waiters.erase(own.waiters.iterator_to(*this));
  guard.unlock();
  wake();
}

}  // namespace

bool wait_on(const void* key, wait_kind kind, function_ref<bool()> is_blocked, time_point deadline) {
  worker* self = worker::current();
  const job* its_job = self != nullptr ? self->context.its_job : nullptr;
  if (self != nullptr && kind != wait_kind::join) self->stacks.reserve();
  if (const std::exception_ptr error = its_job != nullptr ? call_stand_ins(*its_job) : nullptr) {
    if (kind != wait_kind::join) std::rethrow_exception(error);
  }
  waiter guest(key, self != nullptr ? &self->fibers.running() : nullptr);
  const bool needs_timer = self != nullptr && deadline != time_point::max();
  if (needs_timer) guest.set(deadline);
  bucket& own = bucket_of(guest.name.first);
  if (std::unique_lock guard(own.lock); !guest.has_expired && is_blocked()) {
    own.waiters.insert(guest);
    guard.unlock();
    const bool is_in_line = self != nullptr && kind == wait_kind::lock;
    if (is_in_line) self->scheduler->backlog.enter(*its_job, hash_of(guest.name.first));
    self != nullptr ? self->fibers.suspend(kind, key) : guest.block_thread(deadline);
    if (is_in_line) self->scheduler->backlog.leave(*its_job, hash_of(guest.name.first));
  }
  if (needs_timer) guest.clear();
  assert(!guest.hook.is_linked());
  return !guest.has_expired;
}

void wake_on(const void* key, wake whom) noexcept {
  const auto address = reinterpret_cast<std::uintptr_t>(key);
  bucket& own = bucket_of(address);
  const auto is_of_key = [&](const auto& found) { return found != own.waiters.end() && found->name.first == address; };
  if (whom == wake::everyone) {
    waiter *first = nullptr, **last = &first;
    std::unique_lock guard(own.lock);
    for (auto next = own.waiters.lower_bound({address, 0}); is_of_key(next); next = own.waiters.erase(next)) {
      *std::exchange(last, &next->next_woken) = &*next;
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
    previous = own.last_woken = chosen.name.second;
    own.waiters.erase(next);
    guard.unlock();
    if (chosen.wake()) return;
  }
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
