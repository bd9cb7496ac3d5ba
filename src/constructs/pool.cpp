// execute_tasks: who takes part in a task pool, and how they find each other's tasks.
//
// Invariant: a participant leaves only with its own queue empty, and each is a loose task of one hidden finish, so the
// pool is done when that finish ends. While there is room for another participant and a task is waiting, someone is
// *searching* (a participant with no task, or an invitation that has not been answered), or the task's owner has a
// raised floor. So participants leave as workers go to sleep: only the last searcher alerts the owners and looks again.
// That last look is the only one that may wait for another participant's lock.
#include <spdag/detail/block.hpp>
#include <spdag/execute_tasks.hpp>

#include "constructs/block_queue.hpp"
#include "constructs/pool_points.hpp"
#include "platform/cpus.hpp"
#include "scheduler/front_end.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

constexpr std::uint64_t not_reading = UINT64_MAX;

/// A depth-first queue stays within a block or two, and small blocks keep nested pools small. A breadth-first one
/// streams through its blocks, and pays for a lock and for cache misses at each.
std::size_t block_length_for(const pool_request& request) noexcept {
  const std::size_t bytes = request.order == task_order::newest_first ? 4000 : 32'000;
  return std::max<std::size_t>(bytes / request.slots.size, 8);
}

class pool;

/// A place in a pool. One fiber holds it at a time, and it lasts as long as the pool.
struct participant : block_queue {
  participant(pool& its_pool, const pool_request& request, bool has_heavy_fence, std::size_t capacity)
      : block_queue(request.slots, block_length_for(request), has_heavy_fence, static_cast<unsigned>(capacity)),
        home(its_pool) {
    newest_first = request.order == task_order::newest_first;
  }

  alignas(cache_line) pool& home;
  std::unique_ptr<consumer> work;
  std::atomic<bool> is_held{true};
  std::atomic<int> cpu{-1};
  std::atomic<track_id> track{0};
  participant* first_victim = nullptr;  ///< For one that has just answered an invitation.
  void* only_task = nullptr;            ///< In a pool that is being observed, the next task for its consumer.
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
  explicit pool(const pool_request& request)
      : request_(request),
        scheduler_(traits_of(*running_scheduler())),
        capacity_(
            std::min<std::size_t>(request.threads != 0 ? request.threads : SIZE_MAX, scheduler_.settings.workers)),
        is_asymmetric_(scheduler_.has_heavy_fence && observed() == nullptr),
        first_(*this, request, is_asymmetric_, capacity_) {}
  pool(const pool&) = delete;
  pool& operator=(const pool&) = delete;
  ~pool() {
    for_each([this](const participant& each) { &each != &first_ ? delete &each : void(); });
    delete[] others_.load();
  }

  void run() {
    scope_.run([&] {
      if (scope_.observed != nullptr) points_ = std::make_unique<pool_points>(*scope_.observed);
      request_.enq_first(first_, request_.first);
      take_part(first_, nullptr);
    });
    for_each([](participant& each) {
      if (each.work) each.work->add_to_total();
    });
  }

  void accept_invitation() {
    // An invitation that nobody stole comes up when the work is done.
    participant* victim = find_victim(nullptr);
    if (victim != nullptr) stop_others_on_error([&] { take_part(find_place(), victim); });
  }

  void serve(participant& self) noexcept {
    if ((self.serve() & attention::sleeper_asks) != 0) {
      // The request stands until there is a task to invite anyone to.
      self.has_tasks() ? invite(self) : self.limit.raise(attention::sleeper_asks);
    }
    if (scope_.errors.happened()) self.limit.raise();
  }

  void announce_task(participant& self) noexcept {
    const unobserved paused(points_ ? observed() : nullptr);
    void* slot = reinterpret_cast<void*>(self.own_tail() - request_.slots.size);
    if (points_) points_->put(slot, scope_.observed->fork(after_fork::unchanged));
    serve(self);
  }

  void give_oldest(participant& self, function_ref<bool(void*)> take) {
    for (std::uint64_t left = self.publish_quarter(); left > 0; --left) {
      reclaim_blocks(self);
      void* slot = self.claim_one();
      if (slot == nullptr) return;
      const scope_guard cleanup([&] { request_.slots.destroy(slot); });
      if (points_) points_->take(slot);
      if (!take(slot)) return;
    }
  }

  void* next_task(participant& self) {
    if (!points_) return find_task(self);
    const unobserved paused(observed());
    if (self.newest_first) self.pop_private(false);
    return std::exchange(self.only_task, nullptr);
  }

 private:
  void* find_task(participant& self) {
    const bool failed = scope_.errors.happened();
    void* found = self.newest_first ? self.pop_private(!failed) : self.leave_front(!failed);
    if (failed) return nullptr;
    if (found == nullptr) {
      reclaim_blocks(self);
      found = self.take_oldest();
    }
    if (self.is_raised()) serve(self);
    return found != nullptr ? found : steal(self);
  }

  /// Calls the consumer once for each task, so that each can be a task for the observer too.
  void consume_observed(participant& self) {
    for (;;) {
      if (const std::uintptr_t slot = self.own_tail() - request_.slots.size; self.newest_first)
        self.move_tail(slot, slot);
      self.only_task = find_task(self);
      if (self.only_task == nullptr) return;
      const point_ptr start = points_->take(self.only_task);
      scope_.observed->run_task({start.get()}, [&] { self.work->consume(self); });
    }
  }

  template <class Visit>
  void for_each(Visit visit) {
    for (std::size_t index = 0, count = places(); index < count; ++index) {
      if (participant* each = place_at(index)) visit(*each);
    }
  }

  template <class Body>
  void stop_others_on_error(Body body) {
    try {
      body();
    } catch (...) {
      scope_.errors.set(std::current_exception());
      for_each([](participant& each) { each.limit.raise(); });
    }
  }

  /// A participant that has a `victim` is searching.
  void take_part(participant& self, participant* victim) {
    self.first_victim = victim;
    stop_others_on_error([&] {
      if (!self.work) self.work = request_.make_consumer();
      if (capacity_ > 1) {
        self.cpu = current_cpu();
        self.track = observed_thread::current().track;
        self.limit.raise(attention::sleeper_asks);
      }
      points_ ? consume_observed(self) : self.work->consume(self);
      sanitizer::release(&self.is_held);
      self.is_held = false;
    });
  }

  /// There are as many places as members, but one that is leaving may not have given up its place yet.
  participant& find_place() {
    if (std::atomic<participant*>* none = others_; none == nullptr) {
      auto fresh = std::make_unique<std::atomic<participant*>[]>(capacity_ - 1);
      if (others_.compare_exchange_strong(none, fresh.get())) static_cast<void>(fresh.release());
    }
    for (std::size_t index = random_below(capacity_);; index = (index + 1) % capacity_) {
      participant* each = place_at(index);
      if (each == nullptr) {
        auto fresh = std::make_unique<participant>(*this, request_, is_asymmetric_, capacity_);
        if (others_.load()[index - 1].compare_exchange_strong(each, fresh.get())) return *fresh.release();
      }
      if (each->is_held || each->is_held.exchange(true)) {
        if (scope_.errors.happened()) throw cancelled();  // A participant that fails keeps its place.
        if (index == 0) yield_processor();
        continue;
      }
      sanitizer::acquire(&each->is_held);
      return *each;
    }
  }

  std::size_t places() const noexcept { return others_ != nullptr ? capacity_ : 1; }
  participant* place_at(std::size_t index) noexcept { return index == 0 ? &first_ : others_.load()[index - 1].load(); }

  static std::size_t random_below(std::size_t count) noexcept {
    return with_env(*running_scheduler(), [count](thread_env& env) { return env.random() % count; });
  }

  bool try_join() noexcept {
    // Whoever overshoots tries again afterwards, since it may have made another give up.
    for (; members_ < capacity_; --members_) {
      if (members_++ < capacity_) return true;
    }
    return false;
  }

  void invite(participant& self) noexcept {
    if (!try_join()) return;
    ++searching_;
    try {
      invitation& sent = make_block<invitation>(*this);
      if (current_finish() == &scope_) return push(sent);
      promote_all();
      scope_.post(sent);
    } catch (const std::bad_alloc&) {
      --members_;
      --searching_;
      self.limit.raise(attention::sleeper_asks);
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

  /// Blaze's rule: try harder on a near or a long queue, and pass over one that is much shorter than most.
  unsigned attempts_on(const participant& victim, participant& self) const noexcept {
    const std::uint64_t size = victim.public_size();
    if (size == 0) return 0;
    const std::uint64_t typical = std::exchange(self.typical_size, (self.typical_size + size) / 2);
    if (size < typical / 4) return 0;
    if (size > typical) return 8;
    const topology::proximity near = scheduler_.machine.proximity_of(self.cpu, victim.cpu);
    return near == topology::proximity::same_core ? 6 : near == topology::proximity::same_package ? 4 : 2;
  }

  /// Moves public tasks of `victim` to `self`, and returns the oldest, which is not queued.
  void* steal_from(participant& victim, participant& self) {
    const unsigned attempts = attempts_on(victim, self);
    if (attempts == 0) return nullptr;
    self.reading_since = epoch_.load();
    const scope_guard done([&] {
      sanitizer::release(&self.reading_since);
      self.reading_since = not_reading;
    });
    block_queue::batch stolen = victim.claim(attempts, victim.steal_size());
    void* own = self.adopt(stolen, [this](const char* from, const char* to, std::size_t count) {
      const std::size_t size = request_.slots.size;
      for (std::size_t i = 0; points_ && i < count; ++i) points_->put(to + i * size, points_->take(from + i * size));
    });
    if (own != nullptr) count_steal(victim.track);
    return own;
  }

  void* steal(participant& self) {
    participant* victim = std::exchange(self.first_victim, nullptr);
    // Most steals succeed at once, and then nobody needs to have heard of the search.
    bool is_searching = victim != nullptr;
    for (; !scope_.errors.happened(); victim = nullptr) {
      if (victim == nullptr) victim = sample_victims(&self);
      if (victim == nullptr && !std::exchange(is_searching, true)) ++searching_;
      if (victim == nullptr) victim = find_victim(&self);
      if (victim == nullptr) return nullptr;
      if (victim->request()) count_seizure();
      if (void* stolen = steal_from(*victim, self)) {
        if (is_searching) --searching_;
        invite(self);  // A successor, for the tasks of owners that were counting on this thief.
        if (!self.newest_first && self.is_raised()) serve(self);
        return stolen;
      }
      if (is_raised()) attend_after_push();
    }
    return nullptr;
  }

  static bool is_other_member(const participant& other, const participant* self) noexcept {
    return &other != self && other.is_held;
  }

  static bool seems_a_victim(const participant& other, const participant* self) noexcept {
    return is_other_member(other, self) && other.seems_to_have_tasks();
  }

  /// Looks at a few of the places that have been made.
  participant* sample_victims(const participant* self) noexcept {
    constexpr unsigned most_tries = 16;
    const std::size_t count = places(), start = random_below(count);
    for (std::size_t offset = 0, tries = 0; offset < count && tries < most_tries; ++offset) {
      participant* each = place_at((start + offset) % count);
      if (each == nullptr) continue;
      if (seems_a_victim(*each, self)) return each;
      ++tries;
    }
    return nullptr;
  }

  /// By a searcher: a participant that has tasks. If it finds none, it is no longer a member.
  participant* find_victim(const participant* self) noexcept {
    if (participant* found = sample_victims(self)) return found;
    --members_;
    if (--searching_ != 0) return nullptr;
    participant* found = nullptr;
    const auto look = [&](auto is_victim) {
      for_each([&](participant& each) { found = found == nullptr && is_victim(each) ? &each : found; });
    };
    look([&](const participant& each) { return seems_a_victim(each, self); });
    if (found == nullptr) {
      attention::alert_owners([&](auto alert) {
        for_each([&](participant& each) { is_other_member(each, self) ? alert(each.limit) : void(); });
      });
      look([&](participant& each) { return is_other_member(each, self) && each.has_tasks(); });
    }
    if (found == nullptr || !try_join()) return nullptr;
    ++searching_;
    return found;
  }

  const pool_request& request_;
  const scheduler_traits& scheduler_;
  const std::size_t capacity_;
  const bool is_asymmetric_;  // If not, floors stay raised, and an observer sees every enq and every take.
  std::unique_ptr<pool_points> points_;
  std::atomic<std::atomic<participant*>*> others_{nullptr};  // The array, and each place, is made when first needed.
  std::atomic<std::uint64_t> epoch_{0};
  finish_scope scope_{async_rule::passes_through};
  participant first_;
  alignas(cache_line) std::atomic<std::size_t> members_{1};  // Participants and unanswered invitations.
  alignas(cache_line) std::atomic<std::size_t> searching_{0};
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
  start_construct([&] { pool(request).run(); });
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
