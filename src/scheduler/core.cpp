#include "scheduler/core.hpp"

#include <cstdio>
#include <spdag/detail/scope_guard.hpp>

#include "platform/cpus.hpp"
#include "platform/process.hpp"
#include "scheduler/settings.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

/// Loading takes milliseconds, so it is done once, and only for a scheduler that has a choice to make.
const topology& topology_for(const options& settings) {
  static const topology* flat = nullptr;
  static const topology* loaded = nullptr;
  const auto guard = lock_process();
  if (settings.workers <= 2 && !settings.pin) return *(flat = flat != nullptr ? flat : new topology);
  return *(loaded = loaded != nullptr ? loaded : new topology(topology::load()));
}

void call_hook(const std::function<void(unsigned)>& hook, unsigned index, const char* name) noexcept {
  // There is no caller to throw to.
  try {
    if (hook) hook(index);
  } catch (const std::exception& error) {
    static_cast<void>(std::fprintf(stderr, "spdag: %s threw on thread %u: %s\n", name, index, error.what()));
  } catch (...) {
    static_cast<void>(std::fprintf(stderr, "spdag: %s threw on thread %u\n", name, index));
  }
}

}  // namespace

core::core(options requested)
    : settings(resolve(std::move(requested))),
      machine(topology_for(settings)),
      has_heavy_fence(heavy_fence_works()),
      finish_rules({}, settings.workers),
      stacks(settings.stack_size),
      generation_(fork_generation) {
  timeline::start_from_environment();
  if (settings.pin) pinned_cpus_ = machine.spread(allowed_cpus());
  worker& first = seats.occupy();  // Callers look from the start of the table, so the first seat is kept for them.
  list();
  start_threads(settings.workers - 1);
  seat_table::vacate(first);
}

core::~core() {
  await_jobs_and_unlist();
  for (const auto& own : threads_) own->stop.set();
  for (const auto& own : threads_) own->thread.join();
}

std::exception_ptr core::start_threads(std::size_t wanted) noexcept {
  try {
    while (threads_.size() < wanted) start_thread();
    return nullptr;
  } catch (...) {
    return std::current_exception();
  }
}

void core::start_thread() {
  const auto index = static_cast<unsigned>(threads_.size());
  own_thread& own = *threads_.emplace_back(std::make_unique<own_thread>());
  scope_guard forget([this] { threads_.pop_back(); });
  worker& seat = seats.occupy();
  scope_guard leave([&] { seat_table::vacate(seat); });
  seat.reserve_stack();  // With one stack of its own, an idle thread can always start a submitted job.
  own.seat = &seat;
  seat.thread_index = index;
  own.thread = std::thread([this, index, &seat, &own] { run_thread(index, seat, own.stop); });
  leave.dismiss();
  forget.dismiss();
  ++thread_count_;
}

void core::run_thread(unsigned index, worker& seat, latch& stop) const noexcept {
  // The first CPU is left for the caller.
  if (!pinned_cpus_.empty()) pin_thread(pinned_cpus_[(index + 1) % pinned_cpus_.size()]);
  seat.cpu = current_cpu();
  call_hook(settings.on_thread_start, index, "on_thread_start");
  {
    const worker::occupant tenancy(seat, nullptr);
    stop.wait(seat);
  }
  call_hook(settings.on_thread_stop, index, "on_thread_stop");
}

void core::run_job(action body, bool is_isolate) {
  worker* caller = worker::current();
  if (caller != nullptr) caller->promote_all();
  const task_context outer = caller != nullptr ? caller->context() : task_context{};
  job fresh(outer.its_job, *this, is_isolate);
  fresh.caller = caller;
  if (caller != nullptr && !is_isolate && caller->current_level().bound == nullptr) fresh.borrower = &fresh;
  const scope_guard settle([&] {
    if (fresh.has_stand_in) --fresh.parent->runs_on->stand_ins_;
    if (fresh.owns_core) delete this;
  });
  if (caller != nullptr && &caller->scheduler() == this) {
    const level confined(*caller, &fresh);
    const worker::context_scope inside(*caller, {&fresh, outer.scopes});
    return caller->is_stack_low() ? caller->hop(body) : body();
  }
  worker& seat = seats.occupy();
  const scope_guard leave([&] { seat_table::vacate(seat); });
  fresh.caller = &seat;
  const worker::occupant tenancy(seat, &fresh);
  const worker::context_scope inside(seat, {&fresh, outer.scopes});
  seat.hop(body, fresh.mode);
}

statistics core::stats() const noexcept {
  statistics total;
  total.fibers_created = stacks.created();
  total.incounter_nodes = nodes_made_outside;
  for (std::size_t i = 0; i < seats.size(); ++i) {
    const worker& seat = seats[i];
    total.steals += seat.steals.get();
    total.seizures += seat.seizures.get();
    total.sleeps += seat.sleeps.get();
    total.incounter_nodes += seat.env.nodes.get();
  }
  return total;
}

bool core::is_from_before_fork() const noexcept { return generation_ != fork_generation; }

}  // namespace detail
}  // namespace v1
}  // namespace spdag
