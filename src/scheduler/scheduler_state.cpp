// The life of a scheduler, and its public handle.
#include "scheduler/scheduler_state.hpp"

#include "platform/barrier.hpp"
#include "scheduler/settings.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

// The default scheduler's handle has no state of its own, so that references to it stay good in the child of a fork().
uninitialized<scheduler> default_handle;
std::atomic<scheduler_state*> default_state{nullptr};

/// Loading a topology takes milliseconds, so it is done once, and only for a scheduler that has a choice to make.
scheduler_traits traits_for(options settings) {
  static const topology* flat = nullptr;
  static const topology* loaded = nullptr;
  const bool needs_none = settings.workers <= 2 && !settings.pin;
  const topology*& machine = needs_none ? flat : loaded;
  if (const auto guard = lock_process(); machine == nullptr)
    machine = new topology(needs_none ? topology() : topology::load());
  return {std::move(settings), *machine, heavy_fence_works()};
}

/// Callers that race each make a state, and only the winner starts threads. A lock would do too, but it would be held
/// while the loader runs.
SPDAG_COLD scheduler_state* replace_default_state(scheduler_state* existing) {
  auto fresh = std::make_unique<scheduler_state>(options{});
  sanitizer::release(&default_state);
  if (default_state.compare_exchange_strong(existing, fresh.get())) (existing = fresh.release())->threads.staff();
  return existing;
}

SPDAG_INLINE scheduler_state& get_default_state() {
  scheduler_state* existing = default_state;
  if (SPDAG_UNLIKELY(existing == nullptr || existing->is_from_before_fork()))
    existing = replace_default_state(existing);
  sanitizer::acquire(&default_state);
  return *existing;
}

}  // namespace

scheduler_state::scheduler_state(options requested) : scheduler_traits(traits_for(resolve(std::move(requested)))) {
  start_observers_from_environment();
  struct alignas(cache_line) holder {
    std::shared_ptr<scheduler_anchor> kept;
  };
  while (anchor_copies.size() * striped_count::threads_per_stripe < settings.workers)
    anchor_copies.emplace_back(std::make_shared<holder>(holder{anchor}), anchor.get());
  workers.add_residents();
}

scheduler_state::~scheduler_state() {
  while (anchor->scheduler != nullptr) {
    threads.await_jobs();
    const std::lock_guard guard(anchor->lock);
    if (threads.surely_has_no_jobs()) anchor->scheduler = nullptr;  // Otherwise a continuation has come meanwhile.
  }
  threads.stop();
  job_memory::trim();
  assert(inbox.is_empty() && !idle.has_idle_worker());
}

scheduler_state& scheduler_state::of(const scheduler& handle) {
  if (handle.state_ == nullptr) return get_default_state();
  if (!handle.state_->is_from_before_fork()) return *handle.state_;
  throw usage_error("spdag: this scheduler was made before fork(), and its threads do not exist in the child");
}

bool scheduler_anchor::try_add_job(std::size_t slot) {
  if (generation != fork_generation) return false;
  const std::lock_guard guard(lock);
  if (scheduler != nullptr) scheduler->threads.add_job(slot);
  return scheduler != nullptr;
}

void scheduler_state::dispose(scheduler_state* doomed) noexcept {
  // After a fork() there are no threads to join, and the locks may be held for ever.
  if (doomed->is_from_before_fork()) return;
  const job* outermost = nullptr;
  for (const job* each = running_scheduler() != nullptr ? &current_job() : nullptr; each != nullptr;
       each = each->entry->parent) {
    if (&each->runs_on == doomed) outermost = each->entry;
  }
  if (outermost == nullptr) {
    delete doomed;
  } else if (outermost->caller != nullptr) {
    outermost->owns_scheduler = true;
  } else {
    // A submitted job cannot wait for itself, nor a thread join itself.
    try {
      std::thread([doomed] { delete doomed; }).detach();
    } catch (const std::exception&) {  // Its threads will then sleep until the process ends.
    }
  }
}

void scheduler_state::enqueue(task& entry, task_scope& home, task_inbox::rank rank) noexcept {
  const bool is_first = inbox.add(entry, home, rank);
  if (idle.has_idle_worker()) return idle.wake_free_worker();
  if (is_first) alert_threads();
}

void scheduler_state::alert_threads() noexcept {
  workers.for_each([](worker& each) { each.thread_index != worker::visiting ? each.alert() : void(); });
}

scheduler_state& current_scheduler() {
  return running_scheduler() != nullptr ? *running_scheduler() : get_default_state();
}

}  // namespace detail

scheduler::scheduler() : scheduler(options{}) {}

scheduler::scheduler(unsigned workers) : scheduler(options{workers}) {}

scheduler::scheduler(options settings) : state_(new detail::scheduler_state(std::move(settings))) {
  state_->threads.staff();
}

scheduler::~scheduler() { detail::scheduler_state::dispose(state_); }

void scheduler::run_job(detail::action body) { detail::run_job(detail::scheduler_state::of(*this), body); }

unsigned scheduler::workers() const { return detail::scheduler_state::of(*this).settings.workers; }

statistics scheduler::stats() const {
  const detail::scheduler_state& state = detail::scheduler_state::of(*this);
  statistics total;
  total.fibers_created = state.stacks.created();
  total.incounter_nodes = state.nodes_made_outside;
  state.workers.add_counts(total);
  return total;
}

scheduler& default_scheduler() {
  detail::get_default_state();
  static auto* const handle = ::new (&detail::default_handle) scheduler(scheduler::default_tag{});
  return *handle;
}

unsigned worker_count() { return detail::current_scheduler().settings.workers; }

}  // namespace v1
}  // namespace spdag
