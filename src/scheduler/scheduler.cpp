// The public handle of a scheduler, and the default one.
#include <spdag/detail/result.hpp>
#include <spdag/scheduler.hpp>

#include "platform/process.hpp"
#include "scheduler/core.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

// The default scheduler's handle has no core of its own, so that references to it stay good in the child of a fork().
uninitialized<scheduler> default_handle;
std::atomic<core*> default_core{nullptr};

core& get_default_core() {
  core* existing = default_core;
  if (SPDAG_LIKELY(existing != nullptr && !existing->is_from_before_fork())) {
    sanitizer::acquire(&default_core);
    return *existing;
  }
  auto fresh = std::make_unique<core>(options{});
  sanitizer::release(&default_core);
  if (default_core.compare_exchange_strong(existing, fresh.get())) return *fresh.release();
  sanitizer::acquire(&default_core);
  return *existing;
}

options with_workers(unsigned workers) {
  options settings;
  settings.workers = workers;
  return settings;
}

}  // namespace

core& core::of(const scheduler& handle) {
  if (handle.core_ == nullptr) return get_default_core();
  if (handle.core_->is_from_before_fork()) {
    throw usage_error("spdag: this scheduler was made before fork(), and its threads do not exist in the child");
  }
  return *handle.core_;
}

core& core::current() {
  const worker* self = worker::current();
  return self != nullptr ? self->scheduler() : get_default_core();
}

}  // namespace detail

scheduler::scheduler() : scheduler(options{}) {}

scheduler::scheduler(unsigned workers) : scheduler(detail::with_workers(workers)) {}

scheduler::scheduler(options settings) : core_(new detail::core(std::move(settings))) {}

scheduler::~scheduler() { detail::core::dispose(core_); }

void scheduler::run_job(detail::action body) { detail::core::of(*this).run_job(body); }

unsigned scheduler::workers() const { return detail::core::of(*this).settings.workers; }

statistics scheduler::stats() const { return detail::core::of(*this).stats(); }

scheduler& default_scheduler() {
  detail::get_default_core();
  static auto* const handle = ::new (&detail::default_handle) scheduler(scheduler::default_tag{});
  return *handle;
}

unsigned worker_count() { return detail::core::current().settings.workers; }

}  // namespace v1
}  // namespace spdag
