// A scheduler's side of submitted jobs: how many of its threads are on duty, where jobs wait, and when it may go.
#include <algorithm>

#include "platform/process.hpp"
#include "scheduler/core.hpp"
#include "scheduler/waiting_room.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

constexpr std::size_t max_stand_ins = 64;

/// Guarded by lock_process().
core* live_cores = nullptr;
std::uint64_t cores_made = 0;

/// The outermost job on `target`, among `innermost` and those that wait for it in run or isolate.
const job* outermost_on(const core& target, const job* innermost) noexcept {
  const job* found = nullptr;
  for (const job* each = innermost; each != nullptr; each = each->parent) {
    if (each->runs_on == &target) found = each;
  }
  return found;
}

/// The seat of the thread that entered this scheduler for `asking`, or null for a submitted job.
worker* caller_of(const job& asking) noexcept {
  const job* entry = &asking;
  while (entry->parent != nullptr && entry->parent->runs_on == asking.runs_on) entry = entry->parent;
  return entry->caller;
}

const job* current_job() noexcept {
  const worker* self = worker::current();
  return self != nullptr ? self->context().its_job : nullptr;
}

}  // namespace

void core::list() {
  const auto guard = lock_process();
  id = ++cores_made;
  next_live_ = std::exchange(live_cores, this);
}

core* core::find(std::uint64_t wanted, std::optional<job_pass>& pass) {
  const auto guard = lock_process();
  core* found = live_cores;
  while (found != nullptr && found->id != wanted) found = found->next_live_;
  if (found == nullptr || found->is_from_before_fork()) return nullptr;
  pass.emplace(*found);
  return found;
}

void core::await_jobs_and_unlist() noexcept {
  for (;;) {
    while (passes_ != 0) wait_on(&passes_, wait_kind::join, [this] { return passes_ != 0; });
    const auto guard = lock_process();
    if (passes_ != 0) continue;
    sanitizer::acquire(&passes_);
    core** link = &live_cores;
    while (*link != this) link = &(*link)->next_live_;
    *link = next_live_;
    return;
  }
}

void core::dispose(core* doomed) noexcept {
  // After a fork() there are no threads to join, and the locks may be held for ever.
  if (doomed->is_from_before_fork()) return;
  const job* outermost = outermost_on(*doomed, current_job());
  if (outermost == nullptr) {
    delete doomed;
  } else if (outermost->caller != nullptr) {
    outermost->owns_core = true;
  } else {
    // A submitted job cannot wait for itself, nor a thread join itself.
    try {
      std::thread([doomed] { delete doomed; }).detach();
    } catch (const std::exception&) {  // Its threads will then sleep until the process ends.
    }
  }
}

worker& core::worker_for(const job& asking, unsigned index) {
  if (worker* caller = caller_of(asking); index == 0 && caller != nullptr) return *caller;
  const std::size_t thread = (index + std::size_t{settings.workers} - 1) % settings.workers;
  const std::lock_guard guard(threads_lock_);
  if (index < settings.workers && thread < threads_.size()) return *threads_[thread]->seat;
  throw std::invalid_argument("spdag: there is no worker " + std::to_string(index) + " to resume on");
}

unsigned core::index_of(const job& asking, const worker& seat) const noexcept {
  return &seat == caller_of(asking) ? 0 : (seat.thread_index + 1) % settings.workers;
}

core::job_pass::job_pass(core& target) noexcept : core_(target) { ++core_.passes_; }

core::job_pass::~job_pass() {
  void* key = &core_.passes_;
  sanitizer::release(key);
  if (--core_.passes_ == 0) wake_all_on(key);
}

void core::staff() {
  const std::size_t wanted = threads_on_duty();
  if (thread_count_ >= wanted && off_duty_ == 0) return;
  const std::lock_guard guard(threads_lock_);
  if (const std::exception_ptr error = start_threads(wanted); error && threads_.empty()) std::rethrow_exception(error);
  for (std::size_t index = settings.workers - 1; index < std::min(wanted, threads_.size()); ++index) {
    threads_[index]->seat->unpark();
  }
}

void core::call_stand_ins(const job& waiting) noexcept {
  for (const job* each = waiting.borrower; each != nullptr; each = each->parent->borrower) {
    if (each->has_stand_in.exchange(true)) continue;
    ++each->parent->runs_on->stand_ins_;
    each->parent->runs_on->staff();
  }
}

std::size_t core::threads_on_duty() const noexcept {
  const std::size_t workers = settings.workers;
  return passes_ == 0 ? workers - 1 : workers + std::min<std::size_t>(stand_ins_, max_stand_ins);
}

void core::rest_while_off_duty(worker& self) noexcept {
  ++off_duty_;
  self.report(activity::away);
  if (!is_on_duty(self)) self.park();
  self.report(activity::searching);
  --off_duty_;
}

void core::enqueue(task& first, stake& home) noexcept {
  // A free worker takes its own tasks newest first, so a recursion through futures needs stacks for its depth only.
  worker* self = worker::current();
  if (self != nullptr && &self->scheduler() == this && self->current_level().bound == nullptr) {
    self->publish(first, home);
  } else {
    inbox.add(first, home);
  }
  announce_submitted();
}

void core::announce_submitted() noexcept {
  if (sleepers.has_idle_worker()) return sleepers.wake_free_worker();
  for (std::size_t i = 0; i < seats.size(); ++i) seats[i].request_slice();
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
