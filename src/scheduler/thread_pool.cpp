#include <cstdio>

#include "platform/cpus.hpp"
#include "platform/lease.hpp"
#include "scheduler/scheduler_state.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

constexpr wait_backlog::line line_of_runs = 0;

// While this is zero, the end of a job takes no lock.
std::atomic<unsigned> pools_awaiting_jobs{0};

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

thread_pool::thread_pool(scheduler_state& its_scheduler)
    : scheduler_(its_scheduler), workers_(its_scheduler.settings.workers), cpus_(allowed_cpus()) {
  if (scheduler_.settings.pin) cpus_ = scheduler_.machine.spread(cpus_);
}

std::exception_ptr thread_pool::staff() noexcept {
  const std::size_t wanted = on_duty();
  if (awake_ >= wanted) return nullptr;
  try {
    while (!wake_threads(wanted)) {
      const loader_lease lease;
      if (started_ < wanted) start_thread();
    }
  } catch (...) {
    if (started_ <= stand_ins_) return std::current_exception();
  }
  return nullptr;
}

/// False if too few have been started.
bool thread_pool::wake_threads(std::size_t wanted) noexcept {
  const std::lock_guard guard(lock_);
  for (; awake_ < std::min(wanted, threads_.size()); ++awake_) threads_[awake_]->self->sleeper.unpark();
  return awake_ >= wanted;
}

// The thread gets its index only once it exists, so a starter that is held up or fails leaves no gap. If two starters
// overlap there may be a thread too many, which rests like any other that is off duty.
void thread_pool::start_thread() {
  auto fresh = std::make_unique<own_thread>();
  own_thread& own = *fresh;
  const std::lock_guard guard(lock_);
  const std::size_t index = threads_.size();
  const bool is_resident = index + 1 < workers_;
  own.self = is_resident ? scheduler_.workers.residents()[index + 1] : &scheduler_.workers.occupy();
  scope_guard undo([&] {
    if (!is_resident) scheduler_.workers.vacate(*own.self);
  });
  own.self->stacks.reserve();  // With one stack of its own, a spare thread can always start a job.
  threads_.push_back(std::move(fresh));
  undo.dismiss();
  own.self->thread_index = static_cast<unsigned>(index);
  // The first CPU is left for the caller.
  scheduler_.settings.pin ? own.thread.bind(cpus_[(index + 1) % cpus_.size()]) : own.thread.bind(cpus_);
  own.thread.begin([this, &own] { run_thread(own); });
  ++started_;
  if (awake_ == index) ++awake_;
}

void thread_pool::run_thread(own_thread& own) noexcept {
  const unsigned index = own.self->thread_index;
  set_engaged(*own.self, true);
  own.self->stealing.note_cpu();
  call_hook(scheduler_.settings.on_thread_start, index, "on_thread_start");
  observed_thread::current().set_task(nullptr);  // A program_observer has taken this for one of the program's threads.
  {
    const thread_binding binding(*own.self, nullptr);
    own.stop.wait();
  }
  call_hook(scheduler_.settings.on_thread_stop, index, "on_thread_stop");
}

void thread_pool::stop() noexcept {
  assert(!has_jobs() && stand_ins_ == 0);
  for (const auto& own : threads_) own->stop.set();
  for (const auto& own : threads_) own->thread.join();
}

void thread_pool::remove_job(std::size_t slot) noexcept {
  void* key = &jobs_;  // The pool may be gone once the count is zero.
  sanitizer::release(key);
  if (jobs_.remove(slot) && pools_awaiting_jobs != 0) wake_on(key, wake::everyone);
}

void thread_pool::await_jobs() noexcept {
  ++pools_awaiting_jobs;
  while (has_jobs()) wait_on(&jobs_, wait_kind::join, [this] { return has_jobs(); });
  --pools_awaiting_jobs;
  sanitizer::acquire(&jobs_);
}

void thread_pool::add_stand_in(const job& lender) noexcept {
  scheduler_.backlog.enter(lender, line_of_runs);
  ++lender.entry->stand_ins;
  ++stand_ins_;
}

void thread_pool::dismiss_stand_in(const job& lender) noexcept {
  assert(stand_ins_ > 0);
  --stand_ins_;
  --lender.entry->stand_ins;
  scheduler_.backlog.leave(lender, line_of_runs);
}

bool thread_pool::has_spare() const noexcept { return engaged_.sum() < std::min<std::size_t>(on_duty(), started_); }

// A stream of short jobs leaves the scheduler with none between one and the next, and each would cost its submitter a
// system call if the last thread rested at once. The thread yields meanwhile, since a caller may want its processor.
bool thread_pool::lingers_until_needed(worker& self) const noexcept {
  constexpr std::chrono::microseconds longest{50};
  const time_point deadline = time_point::clock::now() + std::min(longest, scheduler_.settings.spin);
  while (!is_on_duty(self) && !self.fibers.confined().turns.ready.has_woken() && self.mailbox.is_empty()) {
    if (time_point::clock::now() >= deadline) return false;
    yield_processor();
  }
  return true;
}

void thread_pool::rest(worker& self, bool may_hide) noexcept {
  if (lingers_until_needed(self)) return;
  if (const std::lock_guard guard(lock_); self.thread_index < awake_) awake_ = self.thread_index;
  if (is_on_duty(self)) return;
  if (may_hide) worker_table::set_hidden(self, true);
  self.report(activity::away);
  self.sleeper.park();
  self.report(activity::searching);
  if (may_hide) worker_table::set_hidden(self, false);
}

worker* thread_pool::find_worker(const job& asking, unsigned number) noexcept {
  if (number == 0 && asking.entry->caller != nullptr) return asking.entry->caller;
  // A submitted job has no caller, and the last thread takes that one's number.
  const std::size_t index = (number + workers_ - 1) % workers_;
  const std::lock_guard guard(lock_);
  return number < workers_ && index < threads_.size() ? threads_[index]->self : nullptr;
}

std::exception_ptr call_stand_ins(const job& waiting) noexcept {
  std::exception_ptr error;
  for (const job* each = waiting.borrower; each != nullptr; each = each->parent->borrower) {
    thread_pool& lender = each->parent->runs_on.threads;
    if (!each->has_stand_in.exchange(true)) lender.add_stand_in(*each->parent);
    if (std::exception_ptr failed = lender.staff()) error = std::move(failed);
  }
  return error;
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
