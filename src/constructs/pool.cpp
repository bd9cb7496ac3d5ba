// execute_tasks: who takes part in a task pool, and how they find each other's tasks.
//
// Invariant: a participant leaves only with its own queue empty, and each is a loose task of one hidden finish, so the
// pool is done when that finish ends. While there is room for another participant, a waiting task has an invitation
// on some deque or an owner with a raised floor: a participant leaves as a worker goes to sleep, by giving up its
// place, raising every floor, fencing and looking again.
#include <spdag/detail/block.hpp>
#include <spdag/execute_tasks.hpp>

#include "constructs/block_queue.hpp"
#include "constructs/pool_paths.hpp"
#include "platform/cpus.hpp"
#include "scheduler/await_answer.hpp"
#include "scheduler/core.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

constexpr std::uint64_t not_reading = UINT64_MAX;
constexpr std::size_t block_bytes = 4000;

class pool;

/// A place in a pool. One fiber holds it at a time, and it lasts as long as the pool.
struct participant : block_queue {
  participant(pool& its_pool, const pool_request& request, bool has_heavy_fence)
      : block_queue(request.slots, std::max<std::size_t>(block_bytes / request.slots.size, 8), has_heavy_fence),
        home(its_pool) {
    newest_first = request.order == task_order::newest_first;
  }

  alignas(cache_line) pool& home;
  std::unique_ptr<consumer> work;
  std::atomic<participant*> next{nullptr};
  std::atomic<bool> is_held{true};
  std::atomic<int> cpu{-1};
  std::atomic<track_id> track{0};
  std::optional<strand> timed;  ///< For the task that it is running, under a recording.
  std::atomic<std::uint64_t> reading_since{not_reading};
  std::uint64_t typical_size = 0;  ///< A rolling mean of the sizes of the public queues that it has seen.
};

struct invitation : loose_task {
  static void run(task& erased, bool execute);
  static constexpr task_type its_type{task_kind::loose, run};

  explicit invitation(pool& its_pool) noexcept : loose_task(its_type), host(its_pool) {}

  pool& host;
};

class pool {
 public:
  pool(worker& self, const pool_request& request)
      : request_(request),
        core_(self.scheduler()),
        capacity_(std::min<std::size_t>(request.threads != 0 ? request.threads : SIZE_MAX, core_.settings.workers)),
        is_asymmetric_(core_.has_heavy_fence && self.recorded() == nullptr),
        first_(*this, request, is_asymmetric_) {
    if (self.recorded() != nullptr) paths_ = std::make_unique<pool_paths>(*self.recorded());
  }
  pool(const pool&) = delete;
  pool& operator=(const pool&) = delete;
  ~pool() {
    for (const participant* each = first_.next; each != nullptr;) delete std::exchange(each, each->next);
  }

  void run(worker& self) {
    scope_.run(self, [&] {
      request_.enq_first(first_, request_.first);
      take_part(first_);
    });
    for_each([](participant& each) {
      if (each.work) each.work->add_to_total();
    });
  }

  void accept_invitation() {
    // An invitation that nobody stole comes up when the work is done.
    if (!sees_tasks() && !leave_or_stay(nullptr)) return;
    stop_others_on_error([&] { take_part(find_place()); });
  }

  void serve(participant& self) noexcept {
    if ((self.serve() & block_queue::seat_is_vacant) != 0) {
      // The request stands until there is a task to invite anyone to.
      self.has_tasks() ? invite(self) : self.raise(block_queue::seat_is_vacant);
    }
    if (scope_.errors.happened()) self.raise();
  }

  void announce_task(participant& self) noexcept {
    const off_the_clock paused(self.timed ? &*self.timed : nullptr);
    if (paths_)
      paths_->put(reinterpret_cast<void*>(self.own_tail() - request_.slots.size), paths_->whole_pool.fork_point());
    serve(self);
  }

  void give_oldest(participant& self, function_ref<bool(void*)> take) {
    for (std::uint64_t left = self.publish_quarter(); left > 0; --left) {
      reclaim_blocks(self);
      void* slot = self.claim(UINT32_MAX);
      if (slot == nullptr) return;
      const scope_guard cleanup([&] { request_.slots.destroy(slot); });
      if (paths_) paths_->take(slot);
      if (!take(slot)) return;
    }
  }

  void* next_task(participant& self) {
    self.timed.reset();
    void* found = find_task(self);
    if (paths_ && found != nullptr)
      self.timed.emplace(paths_->whole_pool, paths_->whole_pool.branch(paths_->take(found)));
    return found;
  }

 private:
  void* find_task(participant& self) {
    const bool failed = scope_.errors.happened();
    void* found = self.newest_first ? self.pop_private(!failed) : nullptr;
    if (failed) return nullptr;
    if (found == nullptr) found = take_own_oldest(self);
    if (self.is_raised()) serve(self);
    return found != nullptr ? found : steal(self);
  }
  template <class Visit>
  void for_each(Visit visit) {
    for (participant* each = &first_; each != nullptr; each = each->next) visit(*each);
  }

  template <class Body>
  void stop_others_on_error(Body body) {
    try {
      body();
    } catch (...) {
      scope_.errors.set(std::current_exception());
      for_each([](participant& each) { each.raise(); });
    }
  }

  void take_part(participant& self) {
    stop_others_on_error([&] {
      if (!self.work) self.work = request_.make_consumer();
      if (capacity_ > 1) {
        self.cpu = current_cpu();
        self.track = worker::here().track.load();
        self.raise(block_queue::seat_is_vacant);
      }
      {
        const scope_guard stop_timing([&] { self.timed.reset(); });
        self.work->consume(self);
      }
      sanitizer::release(&self.is_held);
      self.is_held = false;
    });
  }

  participant& find_place() {
    participant* last = &first_;
    for (participant* each = last; each != nullptr; last = std::exchange(each, each->next)) {
      if (each->is_held || each->is_held.exchange(true)) continue;
      sanitizer::acquire(&each->is_held);
      return *each;
    }
    auto* fresh = new participant(*this, request_, is_asymmetric_);
    for (participant* none = nullptr; !last->next.compare_exchange_strong(none, fresh); none = nullptr) last = none;
    return *fresh;
  }

  bool try_join() noexcept {
    for (std::size_t members = members_; members < capacity_;) {
      if (members_.compare_exchange_weak(members, members + 1)) return true;
    }
    return false;
  }

  void invite(participant& self) noexcept {
    if (!try_join()) return;
    worker& inviter = worker::here();
    try {
      invitation& sent = block_for<invitation>::make(inviter, *this);
      if (inviter.finish == &scope_) return inviter.push_and_serve(sent);
      inviter.promote_all();
      scope_.post(sent);
    } catch (const std::bad_alloc&) {
      --members_;
      self.raise(block_queue::seat_is_vacant);
    }
  }

  void reclaim_blocks(participant& self) noexcept {
    if (self.has_spent_block()) {
      self.reclaim(epoch_, [this] {
        std::uint64_t oldest = not_reading;
        for_each([&](participant& each) {
          oldest = std::min<std::uint64_t>(oldest, each.reading_since);
          sanitizer::acquire(&each.reading_since);
        });
        return oldest;
      });
    }
  }

  void* take_own_oldest(participant& self) noexcept {
    reclaim_blocks(self);
    for (;;) {
      if (void* found = self.claim(UINT32_MAX)) return found;
      if (!self.has_private_tasks()) return self.claim(UINT32_MAX);
      self.publish_all();
    }
  }

  /// Blaze's rule: try harder on a near or a long queue, and pass over one that is much shorter than most.
  unsigned attempts_on(const participant& victim, participant& self) const noexcept {
    const std::uint64_t size = victim.public_size();
    if (size == 0) return 0;
    const std::uint64_t typical = std::exchange(self.typical_size, (self.typical_size + size) / 2);
    if (size < typical / 4) return 0;
    if (size > typical) return 8;
    const topology::proximity near = core_.machine.proximity_of(self.cpu, victim.cpu);
    return near == topology::proximity::same_core ? 6 : near == topology::proximity::same_package ? 4 : 2;
  }

  /// Moves a public task of `victim` into the first free slot of `self`.
  void* steal_from(participant& victim, participant& self) {
    const unsigned attempts = attempts_on(victim, self);
    if (attempts == 0) return nullptr;
    if (self.own_tail() == self.end) self.extend();
    self.reading_since = epoch_.load();
    const scope_guard done([&] {
      sanitizer::release(&self.reading_since);
      self.reading_since = not_reading;
    });
    void* claimed = victim.claim(attempts);
    if (claimed == nullptr) return nullptr;
    void* own = reinterpret_cast<void*>(self.own_tail());  // NOLINT(*-no-int-to-ptr)
    request_.slots.relocate(claimed, own);
    if (paths_) paths_->put(own, paths_->take(claimed));
    worker::here().observed().report(event_kind::steal, victim.track);
    worker::here().steals.add();
    invite(self);  // A successor, for the tasks of owners that were counting on this thief.
    return own;
  }

  static void ask(participant& victim) noexcept {
    if (victim.public_size() > 0 || !victim.has_private_tasks()) return;
    victim.raise(block_queue::thief_waits);
    const bool answered =
        await_answer([&] { return !victim.is_pending(block_queue::thief_waits) || victim.public_size() > 0; });
    if (!answered && victim.seize()) worker::here().seizures.add();
  }

  void* steal(participant& self) {
    while (!scope_.errors.happened()) {
      // Round robin from the thief's own place: first what is on offer, then what has to be asked for.
      for (const bool asking : {false, true}) {
        for (participant* victim = after(self); victim != &self; victim = after(*victim)) {
          if (asking) ask(*victim);
          if (void* stolen = steal_from(*victim, self)) return stolen;
        }
      }
      if (!sees_tasks() && !leave_or_stay(&self)) break;
      if (this_worker().is_raised()) worker::here().attend();
    }
    return nullptr;
  }

  participant* after(const participant& each) noexcept {
    participant* next = each.next;
    return next != nullptr ? next : &first_;
  }

  bool sees_tasks() noexcept {
    bool found = false;
    for_each([&](participant& each) { found = found || each.has_tasks(); });
    return found;
  }

  /// Gives up a membership. True if it has taken one again, because a task has turned up.
  bool leave_or_stay(const participant* self) noexcept {
    --members_;
    bool has_company = false;
    for_each([&](participant& each) {
      if (&each == self || !each.is_held) return;
      each.raise(block_queue::seat_is_vacant);
      has_company = true;
    });
    if (!has_company) return false;
    // Separates those stores of the floors from the loads of the tails, and each owner's enq from its load.
    if (is_asymmetric_) heavy_fence();
    return sees_tasks() && try_join();
  }

  const pool_request& request_;
  core& core_;
  const std::size_t capacity_;
  const bool is_asymmetric_;  // If not, floors stay raised, and a recording sees every enq and every take.
  std::unique_ptr<pool_paths> paths_;
  std::atomic<std::size_t> members_{1};  // Participants and unanswered invitations.
  std::atomic<std::uint64_t> epoch_{0};
  finish_scope scope_{async_rule::passes_through};
  participant first_;
};

void invitation::run(task& erased, bool execute) {
  pool& host = static_cast<invitation&>(erased).host;
  block_for<invitation>::destroy(static_cast<invitation&>(erased));
  if (execute) host.accept_invitation();
}

}  // namespace

void extend(queue_end& queue) { static_cast<participant&>(queue).extend(); }

void announce_task(queue_end& queue) {
  auto& self = static_cast<participant&>(queue);
  self.home.announce_task(self);
}

void* next_task(queue_end& queue) {
  auto& self = static_cast<participant&>(queue);
  return self.home.next_task(self);
}

void give_oldest_tasks(queue_end& queue, function_ref<bool(void*)> take) {
  auto& self = static_cast<participant&>(queue);
  self.home.give_oldest(self, take);
}

void run_pool(const pool_request& request) {
  start_construct([&] { pool(worker::here(), request).run(worker::here()); });
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
