// The life of a worker record, and a thread's tenancy of it.
#include "scheduler/worker.hpp"

#include "platform/cpus.hpp"
#include "scheduler/core.hpp"

extern "C" {
[[gnu::used]] __thread spdag::detail::worker_state* spdag_v1_worker = &spdag::detail::outside;
}

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

constexpr std::uint16_t cached_blocks = 1024;

std::atomic<worker*> all_workers{nullptr};

worker_state* exchange_this_worker(worker_state* next) noexcept {
  worker_state* previous = std::exchange(spdag_v1_worker, next);
  asm volatile("" : : : "memory");  // The compiler does not know that this_worker() reads the variable.
  return previous;
}

}  // namespace

worker_state outside;

worker& worker::acquire(core& scheduler, unsigned index) {
  worker* seat = all_workers;
  while (seat != nullptr && (seat->in_use_ || seat->in_use_.exchange(true))) seat = seat->next_in_process_;
  if (seat == nullptr) {
    seat = new worker;
    seat->next_in_process_ = all_workers;
    while (!all_workers.compare_exchange_weak(seat->next_in_process_, seat)) {
    }
  }
  sanitizer::acquire(seat);
  seat->core_ = &scheduler;
  seat->control_.use_heavy_fence(scheduler.has_heavy_fence);
  seat->blocks.reset(cached_blocks);
  seat->env.index = index;
  seat->env.seed = (std::uint64_t{index} + 1) * 0x9e3779b97f4a7c15;
  seat->is_occupied = true;
  return *seat;
}

void worker::recycle() noexcept {
  stacks_.flush(core_->stacks);
  blocks.reset(0);
  victims_ = {};
  manners_ = {};
  for (tally* count : {&steals, &seizures, &sleeps, &env.nodes}) count->reset();
  core_ = nullptr;
  sanitizer::release(this);
  in_use_ = false;
}

void worker::raise_all() noexcept {
  for (worker* each = all_workers; each != nullptr; each = each->next_in_process_) each->control_.raise();
}

worker::occupant::occupant(worker& seat, const job* bound) noexcept
    : previous_(exchange_this_worker(&seat)), first_(seat, nullptr) {
  seat.exceptions_ = &exception_state::of_this_thread();
  observed_thread& thread = observed_thread::current();
  seat.observed_ = &thread;
  seat.track.store(thread.track, std::memory_order_relaxed);  // Needs no pair: it only names a track.
  seat.change_label(thread.label);
  previous_scheduler_ = std::exchange(thread.scheduler, seat.core_);
  seat.report(activity::running);
  seat.running_ = &first_;
  level_.emplace(seat, bound);
}

worker::occupant::~occupant() {
  level_.reset();
  // Only so many seats keep caches, however many callers there once were.
  if (worker& seat = first_.owner; seat.env.index >= seat.core_->settings.workers + 8) {
    seat.stacks_.flush(seat.core_->stacks);
    seat.blocks.reset(cached_blocks);
  }
  observed_thread& thread = *first_.owner.observed_;
  first_.owner.report(activity::away);
  thread.scheduler = previous_scheduler_;
  if (thread.scheduler != nullptr || thread.label != no_label) thread.report(activity::running);
  exchange_this_worker(previous_);
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
