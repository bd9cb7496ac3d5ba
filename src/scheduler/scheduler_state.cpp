// The life of a scheduler, and its public handle.
#include "scheduler/scheduler_state.hpp"

#include "platform/barrier.hpp"
#include "platform/cpus.hpp"
#include "platform/thread.hpp"
#include "scheduler/settings.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

// The default scheduler's handle has no state of its own, so that references to it stay good in the child of a fork().
uninitialized<scheduler> default_handle;
std::atomic<scheduler_state*> default_state{nullptr};

/// What configure_default_scheduler was last given, if anything. Guarded by lock_process(), and never destroyed. It is
/// shared so that the user's hooks are copied and destroyed with no lock held.
std::shared_ptr<const options>& default_options() {
  static std::shared_ptr<const options>* made = nullptr;
  if (made == nullptr) made = new std::shared_ptr<const options>;
  return *made;
}

bool is_usable(const scheduler_state* state) noexcept { return state != nullptr && !state->is_from_before_fork(); }

/// Loading a topology takes milliseconds, so it is done only for a scheduler that has a choice to make.
scheduler_traits traits_for(options requested) {
  watch_forks();
  learn_openmp_places();
  options settings = resolve(std::move(requested));
  const topology& machine = settings.workers <= 2 && !settings.pin ? topology::flat() : topology::of_this_machine();
  return {std::move(settings), machine, heavy_fence_works()};
}

/// Callers that race each make a state, and only the winner starts threads. Making one may run the loader, so it is
/// done with no lock held. A state whose options were replaced meanwhile loses too.
SPDAG_COLD scheduler_state* start_default_state() {
  for (;;) {
    auto guard = lock_process();
    if (is_usable(default_state)) return default_state;
    const std::shared_ptr<const options> chosen = default_options();
    guard.unlock();
    auto fresh = std::make_unique<scheduler_state>(chosen ? *chosen : options{});
    guard.lock();
    const bool has_won = !is_usable(default_state) && chosen == default_options();
    sanitizer::release(&default_state);
    if (has_won) default_state = fresh.release();
    guard.unlock();
    if (has_won) default_state.load()->threads.staff();
  }
}

SPDAG_INLINE scheduler_state& get_default_state() {
  scheduler_state* existing = default_state;
  if (SPDAG_UNLIKELY(!is_usable(existing))) existing = start_default_state();
  sanitizer::acquire(&default_state);
  return *existing;
}

}  // namespace

scheduler_state::scheduler_state(options requested) : scheduler_traits(traits_for(std::move(requested))) {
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
      system_thread thread;
      thread.bind(allowed_cpus());
      thread.begin([doomed] { delete doomed; });
    } catch (const std::exception&) {  // Its threads will then sleep until the process ends.
    }
  }
}

void scheduler_state::enqueue(task& entry, task_scope& home, task_inbox::rank rank) noexcept {
  const bool is_first = inbox.of(home.its_job().level).add(entry, home, rank);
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

void configure_default_scheduler(options settings) {
  detail::check_ranges(settings);
  // This outlives the guard, and takes the earlier options with it.
  auto chosen = std::make_shared<const options>(std::move(settings));
  const auto guard = detail::lock_process();
  if (detail::is_usable(detail::default_state)) {
    throw usage_error(
        "spdag: the default scheduler has already started; call configure_default_scheduler before any construct, "
        "default_scheduler() or worker_count()");
  }
  detail::default_options().swap(chosen);
}

unsigned worker_count() { return detail::current_scheduler().settings.workers; }

}  // namespace v1
}  // namespace spdag
