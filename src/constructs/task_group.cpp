// A group's tasks outlive the task and the job that add them, so they cannot lie on a deque. They lie in the caller's
// group_queue, and leave it in two ways:
//
//   - A waiter takes those of its group from its own queue, newest first, and runs them in place.
//   - A *scout* is a submitted job that takes the oldest, with some of its siblings. It submits the queue's next scout
//     before it runs any, or closes the queue if that is empty. So no task ever waits for another to end, and a
//     recursion that nobody steals from pays for one job.
//
// Invariant: a task is in its group's tally from before it is queued until its callable and its scope are gone.
#include <algorithm>
#include <vector>

#include "constructs/group_queue.hpp"
#include "platform/address_table.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

/// A task that was added inside an isolate. The threads there may start no scout, so a waiter has to find the task
/// wherever it was added. The group lists it, the queue has only a *ticket* for it, and the first to claim it runs it.
struct offer {
  bool claim() noexcept { return !is_claimed.exchange(true); }

  group_task task;
  const scheduler_state* scheduler;
  priority level;
  std::shared_ptr<offer> for_ticket{};
  std::atomic<bool> is_claimed{false};
};

/// What few groups need. The group's lock guards it.
struct group_extras {
  std::vector<std::shared_ptr<offer>> offers;
  std::atomic<std::uint64_t> offers_made{0};
  std::shared_ptr<dag_point> observed;  ///< Where the observed tasks since the last wait end.
};

namespace {

struct alignas(cache_line) group_lock : spin_lock {};

[[gnu::constructor]] void make_group_locks() noexcept { address_table<group_lock>::prepare(); }

/// It guards the extras, and every change of the errors.
spin_lock& lock_of(const group_core& group) noexcept { return address_table<group_lock>::at(&group); }

group_extras& extras_of(group_core& group) {
  if (group.extras == nullptr) {
    auto made = std::make_unique<group_extras>();
    const std::lock_guard guard(lock_of(group));
    if (group.extras == nullptr) group.extras = made.release();
  }
  return *group.extras;
}

// Running tasks.

/// A null `error` stands for `cancelled`.
SPDAG_COLD void note_failure(group_core& group, const std::exception_ptr& error) noexcept {
  const std::lock_guard guard(lock_of(group));
  error ? group.errors.set(error) : group.errors.set_cancelled();
}

SPDAG_INLINE void end_tasks(group_core& group, std::uint64_t count) noexcept {
  void* key = &group;  // The group may be gone once the tally has changed.
  sanitizer::release(key);
  if (SPDAG_UNLIKELY(group.tally.end(count))) wake_on(key, wake::everyone);
}

SPDAG_INLINE void execute(group_core& group, group_task& task) noexcept {
  if (SPDAG_UNLIKELY(task.label != task_locals().label())) change_label(task.label);
  if (SPDAG_UNLIKELY(group.flag.is_set()) && !group.errors.happened()) note_failure(group, nullptr);
  try {
    task.body(!group.errors.happened());
  } catch (...) {
    note_failure(group, std::current_exception());
  }
}

/// Runs `task`, and each further one of its group that `next` puts there. `next` is told how many have run.
template <class Next>
SPDAG_INLINE void run_tasks(group_task& task, bool has_submitted, Next next) noexcept {
  group_core& group = *task.group;
  const label_id own_label = task_locals().label();
  std::uint64_t count = 0;
  run_detached(group.flag, has_submitted, [&](const cancel_scope& scope) __attribute__((always_inline)) {
    do {
      if (SPDAG_UNLIKELY(is_raised())) attend_after_push();
      execute(group, task);
    } while (next(++count));
    if (SPDAG_UNLIKELY(scope.had_effect())) note_failure(group, nullptr);
  });
  if (SPDAG_UNLIKELY(task_locals().label() != own_label)) change_label(own_label);
  end_tasks(group, count);
}

/// Whether the calling worker has submitted a scout since it last began a task.
SPDAG_INLINE bool take_new_scout(group_queue* own) noexcept {
  return own != nullptr && SPDAG_UNLIKELY(own->has_new_scout) && std::exchange(own->has_new_scout, false);
}

void run_one(group_task& task, bool has_submitted) noexcept {
  run_tasks(task, has_submitted, [](std::uint64_t) { return false; });
}

SPDAG_INLINE bool take_newest(group_queue& queue, bool is_own, const group_core& group, group_task& taken) noexcept {
  return queue.lock.with(is_own,
                         [&]() __attribute__((always_inline)) { return queue.tasks.take_newest_of(group, taken); });
}

/// For a task that cannot be started for want of memory or threads.
void fail(group_task& task, const std::exception_ptr& error) noexcept {
  group_core& group = *task.group;
  note_failure(group, error);
  task.body(false);
  end_tasks(group, 1);
}

offer& offer_of(group_task& ticket) noexcept { return **std::launder(reinterpret_cast<offer**>(ticket.body.bytes)); }

/// Replaces a ticket with its task. False if that has been claimed already.
bool redeem(group_task& ticket) noexcept {
  const std::shared_ptr<offer> offered = std::move(offer_of(ticket).for_ticket);
  ticket = offered->task;
  return offered->claim();
}

// Scouts.

class scout final : public submitted_call {
 public:
  /// The caller's scheduler is that of the queue. Throws as submit does.
  static std::unique_ptr<scout> make(group_queue& queue) {
    const float_mode own = float_mode::current();
    const scope_guard restore([own] { own.apply(); });
    queue.mode().apply();
    std::unique_ptr<scout> made(new scout(queue));
    made->admit();
    return made;
  }

  static void start(std::unique_ptr<scout> self) noexcept {
    scout& own = *self.release();
    own.launch(own.never_cancelled_);
  }

 private:
  explicit scout(group_queue& queue) : submitted_call(nullptr, false, queue.level()), queue_(queue) {}

  void call() override;
  void on_end(std::exception_ptr /*error*/) noexcept override {}

  struct haul {
    bool has_first = false, has_closed = false;
    task_ring siblings;
  };

  haul take_oldest(group_task& first) noexcept;
  bool take_work(group_task& first) noexcept;

  group_queue& queue_;
  cancel_flag never_cancelled_;
};

/// Calls `add` to put `count` tasks in the caller's queue, or throws. True if the queue is now over its limit.
template <class Add>
bool enqueue(group_queue& queue, std::size_t count, Add add) {
  std::unique_ptr<scout> prepared;
  task_ring larger;
  bool opens = false, is_over_limit = false;
  std::size_t needed = 0;
  // Nothing is allocated under the lock, so this finds out what is lacking and then tries again.
  const auto try_add = [&] {
    task_ring& tasks = queue.tasks;
    opens = tasks.capacity() == 0;
    needed = tasks.size() + count;
    if ((opens && !prepared) || needed > std::max(tasks.capacity(), larger.capacity())) return false;
    if (needed > tasks.capacity()) tasks.move_into(larger);
    add(tasks);
    is_over_limit = needed > queue.limit;
    return true;
  };
  while (!queue.locked(try_add)) {
    if (opens && !prepared) prepared = scout::make(queue);
    larger = task_ring(std::max(needed, 2 * group_queue::least_limit));
  }
  if (opens && queue.is_callers()) queue.has_new_scout = true;
  if (opens) scout::start(std::move(prepared));
  return is_over_limit;
}

bool enqueue(group_queue& queue, const group_task& added) {
  return enqueue(queue, 1, [&](task_ring& tasks) { tasks.append() = added; });
}

// From another's queue it takes up to half, but only of one group: in a recursion the oldest task is enough. Tickets go
// singly, since a waiter has to be able to claim the rest. Tiny tasks go all at once, by an exchange of memory.
scout::haul scout::take_oldest(group_task& first) noexcept {
  constexpr std::size_t largest_batch = 256;
  haul taken;
  const bool takes_all = !queue_.is_callers() && queue_.pace.await_visit();
  try {
    if (!queue_.is_callers()) taken.siblings = task_ring(takes_all ? group_queue::most_without_waiting : largest_batch);
  } catch (const std::bad_alloc&) {  // It takes one task.
  }
  task_ring spent;
  const bool wakes_producer = queue_.locked([&] {
    task_ring &tasks = queue_.tasks, &siblings = taken.siblings;
    taken.has_first = tasks.size() != 0;
    if (taken.has_first) first = tasks.take_oldest();
    const auto is_sibling = [&](std::size_t index) {
      return first.group != nullptr && tasks[index].group == first.group;
    };
    taken.has_closed = tasks.size() == 0;
    if (taken.has_closed) {
      std::swap(tasks, spent);
      queue_.limit = group_queue::least_limit;
    } else if (takes_all && siblings.capacity() != 0 && is_sibling(0) && is_sibling(tasks.size() - 1)) {
      std::swap(tasks, siblings);
    } else {
      const std::size_t most = std::min(siblings.capacity(), tasks.size() / 2);
      while (siblings.size() < most && is_sibling(0)) siblings.append() = tasks.take_oldest();
    }
    return tasks.size() <= group_queue::least_limit && std::exchange(queue_.has_waiting_producer, false);
  });
  if (wakes_producer) wake_on(&queue_, wake::everyone);
  return taken;
}

/// Hands on the queue, takes one task to run, and moves its siblings to the calling worker's queue.
bool scout::take_work(group_task& first) noexcept {
  for (bool is_handed_on = false; !is_handed_on;) {
    haul taken = take_oldest(first);
    task_ring& siblings = taken.siblings;
    is_handed_on = taken.has_closed;
    if (!taken.has_first || (first.group == nullptr && !redeem(first))) continue;
    try {
      if (!is_handed_on) start(make(queue_));
      is_handed_on = true;  // NOLINT(clang-analyzer-deadcode.DeadStores): the loop reads it after a throw.
      if (siblings.size() == 0) return true;
      enqueue(group_queue::of_caller(), siblings.size(), [&](task_ring& tasks) {
        if (tasks.size() == 0) return std::swap(tasks, siblings);
        while (siblings.size() != 0) tasks.append() = siblings.take_oldest();
      });
      return true;
    } catch (...) {
      // To run them one after another might be to wait for ever.
      fail(first, std::current_exception());
      for (; siblings.size() != 0; siblings.drop_newest()) {
        group_task& each = siblings[siblings.size() - 1];
        if (each.group != nullptr || redeem(each)) fail(each, std::current_exception());
      }
    }
  }
  return false;
}

void scout::call() {
  group_task next;
  if (!take_work(next)) return;
  const group_core& group = *next.group;
  group_queue* own = group_queue::find_own();
  take_new_scout(own);
  const std::uint64_t began = rough_nanoseconds();
  std::uint64_t ran = 0;
  run_tasks(next, true, [&](std::uint64_t count) {
    ran = count;
    if (SPDAG_UNLIKELY(own == nullptr)) own = group_queue::find_own();
    return own != nullptr && take_newest(*own, true, group, next);
  });
  const std::uint64_t time_for_each = (rough_nanoseconds() - began) / ran;
  queue_.pace.note(time_for_each);
  if (own != nullptr) own->pace.note(time_for_each);
}

// Adding tasks.

/// Lets the tasks of a queue that is over its limit run. They may be waiting for the producer, so it runs none itself,
/// and goes on once the queue has stopped moving. The limit is doubled meanwhile, so such producers cannot nest deeply.
void hold_back(group_queue& queue) noexcept {
  constexpr std::chrono::microseconds patience_for_each{10};
  const auto set_limit = [&] {
    return queue.locked([&] {
      queue.limit = std::max(group_queue::least_limit, 2 * queue.tasks.size());
      return queue.tasks.size();
    });
  };
  const auto is_long = [&] {
    return queue.locked([&] { return queue.has_waiting_producer = queue.tasks.size() > group_queue::least_limit; });
  };
  set_limit();
  if (running_scheduler() != nullptr && current_job().isolated) return;  // There may be no thread for a scout.
  if (running_scheduler() != nullptr) give_way();
  try {
    for (std::size_t size = set_limit(), last = SIZE_MAX; size >= group_queue::most_without_waiting && size < last;) {
      const auto patience = patience_for_each * static_cast<std::int64_t>(size);
      wait_on(&queue, wait_kind::signal, is_long, time_point::clock::now() + patience);
      last = std::exchange(size, set_limit());
    }
  } catch (const std::exception&) {  // With no stack or timer to wait with, it goes on.
  }
}

/// Stands in for the callable of a task that is being observed.
struct observed_body {
  static void call(void* bytes, bool execute) {
    const std::unique_ptr<observed_body> self(*std::launder(static_cast<observed_body**>(bytes)));
    self->end->run_task({self->start.get()}, [&] { self->inner(execute); });
  }

  std::shared_ptr<dag_point> end;
  point_ptr start;
  group_body inner;
};

void observe(observed_task& adder, group_core& group, group_body& body) {
  group_extras& extras = extras_of(group);
  auto made = std::make_unique<observed_body>(observed_body{adder.make_future(), nullptr, body});
  if (!made->end) return;
  {
    const std::lock_guard guard(lock_of(group));
    extras.observed ? void(made->end = extras.observed) : void(extras.observed = made->end);
  }
  made->start = made->end->fork(after_fork::goes_on);
  body.call = observed_body::call;
  ::new (body.bytes) observed_body*(made.release());
}

/// Adds a task that has been counted, from inside an isolate. If it throws, the task is still the caller's.
void add_offer(group_queue& queue, const group_task& task) {
  group_core& group = *task.group;
  group_extras& extras = extras_of(group);
  const std::shared_ptr<offer> offered(new offer{task, running_scheduler(), queue.level()});
  group_task ticket{};
  ::new (ticket.body.bytes) offer*(offered.get());
  {
    const std::lock_guard guard(lock_of(group));
    auto& all = extras.offers;
    if (all.size() == all.capacity()) {
      all.erase(std::remove_if(all.begin(), all.end(), [](const auto& each) { return each->is_claimed.load(); }),
                all.end());
      all.reserve(2 * all.size());
    }
    all.push_back(offered);
    ++extras.offers_made;
  }
  wake_on(&group, wake::everyone);
  try {
    offered->for_ticket = offered;
    enqueue(queue, ticket);
  } catch (...) {
    offered->for_ticket.reset();
    if (offered->claim()) throw;
  }
}

// Waiting.

/// Runs the tasks of the group that `queue` has at hand. The caller is fit to run a task.
SPDAG_INLINE void run_in_place(group_core& group, group_queue& queue, bool is_own) noexcept {
  group_task task;
  if (!take_newest(queue, is_own, group, task)) return;
  run_tasks(task, is_own && take_new_scout(&queue), [&](std::uint64_t count) __attribute__((always_inline)) {
    return group.tally.unfinished() != count && take_newest(queue, is_own, group, task);
  });
}

/// Returns after a wake, or at once if the group is idle or `has_news()`.
void sleep_on(group_core& group, bool may_throw, function_ref<bool()> has_news) {
  const auto is_blocked = [&] { return group.tally.prepare_to_sleep() && !has_news(); };
  try {
    wait_on(&group, wait_kind::signal, is_blocked);
  } catch (...) {
    if (may_throw) throw;
    wait_on(&group, wait_kind::join, is_blocked);
  }
}

/// Runs a group's offers inside the waiter's isolate until the group is idle. Before each it leaves a *successor*,
/// which does the same if that offer waits.
///
/// A thief mails a successor back to the waiter's thread. It may have a suspended task of the group, begun by a scout,
/// which it could not resume for as long as it was in the isolate.
class offer_runner : public loose_task {
 public:
  /// What the runners of one wait share.
  struct wait_state {
    group_core& group;
    std::uintptr_t thread = thread_number();
    unsigned number = worker_number();
    bool takes_mail = is_worker_number(number);      ///< A stand-in has no number of its own.
    mutable std::atomic<bool> has_successor{false};  ///< One that has not started is enough.
  };

  explicit offer_runner(const wait_state& wait) noexcept : loose_task(its_type), wait_(wait) {}

  /// Throws std::bad_alloc.
  static void run_all(group_core& group) {
    // The destructor relies on this, which needs no spare stack.
    for (group_task skipped; group.flag.is_set() && claim_newest(group, skipped);) run_one(skipped, false);
    if (group.tally.unfinished() == 0) return;
    const wait_state wait{group};
    const cancel_flag never_cancelled;
    std::exception_ptr error;
    run_detached(never_cancelled, false, [&](const cancel_scope&) {
      try {
        finish_scope runners(async_rule::is_refused, finish_scope::ends::when_released);
        runners.run([&] { serve_offers(wait), ++waits_ended; });
      } catch (...) {
        error = std::current_exception();
      }
    });
    if (error) std::rethrow_exception(error);
  }

 private:
  [[gnu::tls_model("initial-exec")]] static inline thread_local std::uint64_t waits_ended = 0;

  static void serve_offers(const wait_state& wait) noexcept {
    group_core& group = wait.group;
    const auto offers_made = [&] { return group.extras != nullptr ? group.extras.load()->offers_made.load() : 0; };
    while (group.tally.unfinished() != 0) {
      const std::uint64_t seen = offers_made();
      group_task claimed;
      claim_newest(group, claimed) ? run_beside_successor(wait, claimed)
                                   : sleep_on(group, false, [&] { return offers_made() != seen; });
    }
  }

  static void run(task& erased, bool /*execute*/) noexcept {
    auto& self = static_cast<offer_runner&>(erased);
    const wait_state& wait = self.wait_;
    // Mail comes oldest first, and the thread may be idle only until an inner wait's spent successor has come. So each
    // lets those behind it pass, which keeps a recursion depth first.
    const bool is_mailed = thread_number() != wait.thread
                               ? wait.takes_mail
                               : self.was_mailed_ && std::exchange(self.waits_seen_, waits_ended) != waits_ended;
    if (is_mailed && wait.group.tally.unfinished() != 0) {
      self.was_mailed_ = true;
      return current_finish()->mail(self, self.envelope_, wait.number);
    }
    block_for<offer_runner>::destroy(self);
    wait.has_successor = false;
    serve_offers(wait);
  }
  static constexpr task_type its_type{task_kind::loose, run};

  static bool claim_newest(group_core& group, group_task& claimed) noexcept {
    if (group.extras == nullptr) return false;
    const std::lock_guard guard(lock_of(group));
    auto& all = group.extras.load()->offers;
    for (auto each = all.end(); each != all.begin();) {
      offer& offered = **--each;
      if (offered.scheduler != running_scheduler() || offered.level != current_job().root->level) continue;
      const bool is_ours = offered.claim();
      if (is_ours) claimed = offered.task;
      each = all.erase(each);
      if (is_ours) return true;
    }
    return false;
  }

  static void run_beside_successor(const wait_state& wait, group_task& claimed) noexcept {
    if (wait.has_successor) return run_one(claimed, false);
    offer_runner* successor = nullptr;
    try {
      successor = &make_block<offer_runner>(wait);
    } catch (...) {
      return fail(claimed, std::current_exception());
    }
    wait.has_successor = true;
    push(*successor);
    run_one(claimed, false);
    if (!pop(*successor)) return;
    block_for<offer_runner>::destroy(*successor);
    wait.has_successor = false;
  }

  const wait_state& wait_;
  task_scope envelope_;
  bool was_mailed_ = false;
  std::uint64_t waits_seen_ = 0;
};

/// A long isolate on a busy scheduler would otherwise pile them up.
void drop_spent_tickets(group_queue& own) noexcept {
  group_task ticket;
  const auto take_spent = [&] {
    if (own.tasks.size() == 0) return false;
    ticket = own.tasks[own.tasks.size() - 1];
    if (ticket.group != nullptr || !offer_of(ticket).is_claimed) return false;
    own.tasks.drop_newest();
    return true;
  };
  while (own.locked(take_spent)) redeem(ticket);
}

/// In a task: runs what it can of the group, where the tasks cannot see the caller's exceptions or observer.
void help(group_core& group, group_queue* outside) {
  const unobserved paused(observed());
  const task_locals saved;
  if (saved.has_exceptions()) promote_all();  // These tasks may have to be shielded.
  task_locals::clear();
  std::exception_ptr error;  // No exception may be in flight when the caller's are put back.
  try {
    call_with_stack([&] {
      if (outside != nullptr) run_in_place(group, *outside, false);
      if (group_queue* own = group_queue::find_own()) run_in_place(group, *own, true);
      if (!current_job().isolated) return;
      offer_runner::run_all(group);
      if (group_queue* own = group_queue::find_own()) drop_spent_tickets(*own);
    });
  } catch (...) {
    error = std::current_exception();
  }
  saved.restore();
  if (error) std::rethrow_exception(error);
}

void help_from_outside(group_core& group) {
  group_queue* queue = group_queue::find_outside();
  if (queue != nullptr && queue->locked([&] { return queue->tasks.size() != 0; }))
    run_job(current_scheduler(), [&] { help(group, queue); });
}

[[gnu::noinline]] void await_slowly(group_core& group, bool may_throw) {
  if (is_under(group.flag)) throw usage_error("spdag: a task of a task_group cannot wait for that group or destroy it");
  try {
    running_scheduler() != nullptr ? help(group, nullptr) : help_from_outside(group);
  } catch (...) {
    if (may_throw) throw;
  }
  while (group.tally.unfinished() != 0) sleep_on(group, may_throw, [] { return false; });
}

/// What wait() has left to do once the group has been idle.
SPDAG_COLD void report(group_core& group) {
  std::unique_lock guard(lock_of(group));
  group.flag.clear();
  const std::exception_ptr error = group.errors.take_and_reset();
  const std::shared_ptr<dag_point> end = group.extras != nullptr ? std::move(group.extras.load()->observed) : nullptr;
  guard.unlock();
  if (end) end->join();
  if (error) std::rethrow_exception(error);
}

}  // namespace

group_core::slot group_core::try_begin_run() noexcept {
  if (SPDAG_UNLIKELY(running_scheduler() == nullptr || current_job().isolated || observed() != nullptr)) return {};
  group_queue* own = group_queue::find_own();
  if (SPDAG_UNLIKELY(own == nullptr || !own->lock.try_enter())) return {};
  if (const std::size_t size = own->tasks.size(); SPDAG_UNLIKELY(size == own->tasks.capacity() || size >= own->limit)) {
    own->lock.leave();
    return {};
  }
  SPDAG_LIKELY(owner == &locals()) ? tally.add_as_owner() : tally.add();
  group_task& added = own->tasks.append();
  added.group = this;
  added.label = task_locals().label();
  return {&added.body, own};
}

void group_core::end_run(group_queue& locked) noexcept { locked.lock.leave(); }

void group_core::run(const group_body& body, bool holds_back) {
  const bool is_task = running_scheduler() != nullptr;
  observed_task* const adder = is_task ? observed() : observed_thread::current().task();
  const unobserved paused(adder);
  group_task task{this, observed_thread::current().label, body};
  tally.add();
  scope_guard undo([&] {
    task.body(false);
    end_tasks(*this, 1);
  });
  group_queue& queue = group_queue::of_caller();
  if (adder != nullptr) observe(*adder, *this, task.body);
  const bool is_over_limit = is_task && current_job().isolated ? (add_offer(queue, task), false) : enqueue(queue, task);
  undo.dismiss();
  if (is_over_limit && holds_back) hold_back(queue);
}

void group_core::wait() {
  // An observed thread always needs attention, as does one that is outside any scheduler.
  if (SPDAG_LIKELY(!needs_attention() && !task_locals().has_exceptions() && !is_under(flag))) {
    if (group_queue* own = group_queue::find_own()) run_in_place(*this, *own, true);
  }
  if (SPDAG_UNLIKELY(tally.unfinished() != 0)) await_slowly(*this, true);
  sanitizer::acquire(this);
  if (SPDAG_UNLIKELY(flag.is_set() || errors.happened() || extras != nullptr)) report(*this);
}

void group_core::await_as_outsider() {
  while (running_scheduler() == nullptr && tally.unfinished() != 0) sleep_on(*this, true, [] { return false; });
}

void group_core::cancel() noexcept {
  sanitizer::release(&flag);
  cancel_scope::announce_change(&flag, flag.set());
}

// NOLINTNEXTLINE(bugprone-exception-escape): only in the group's own task, which would otherwise wait for ever.
void group_core::close() noexcept {
  if (SPDAG_UNLIKELY(tally.unfinished() != 0)) {
    cancel();
    await_slowly(*this, false);
  }
  sanitizer::acquire(this);
  if (SPDAG_LIKELY(extras == nullptr)) return;
  const std::unique_ptr<group_extras> spent(extras);
  if (spent->observed) spent->observed->join();
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
