#include "machine.hpp"

#include <linux/futex.h>
#include <sys/personality.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <utility>

extern "C" __thread void* spdag_v1_worker;

namespace simulator {
namespace {

namespace context = boost::context::detail;

constexpr std::size_t lender_stack_size = std::size_t{2} << 20, kept_by_lender = std::size_t{64} << 10;
constexpr int starting = 0, lending = 1, released = 2;

// These two use the real futex, whatever is being simulated.
void await_state(int& state, int wanted) noexcept {
  static auto* const real = reinterpret_cast<decltype(&syscall)>(next_function("syscall"));
  for (int seen = 0; (seen = __atomic_load_n(&state, __ATOMIC_SEQ_CST)) != wanted;)
    real(SYS_futex, &state, FUTEX_WAIT_PRIVATE, seen, nullptr);
}

void set_state(int& state, int next) noexcept {
  static auto* const real = reinterpret_cast<decltype(&syscall)>(next_function("syscall"));
  __atomic_store_n(&state, next, __ATOMIC_SEQ_CST);
  real(SYS_futex, &state, FUTEX_WAKE_PRIVATE, 1);
}

void* thread_pointer() noexcept {
  void* pointer = nullptr;
  asm volatile("rdfsbase %0" : "=r"(pointer));
  return pointer;
}

void* lend(void* erased) {
  auto& borrower = *static_cast<virtual_thread*>(erased);
  borrower.thread_pointer = thread_pointer();
  borrower.stack_top = static_cast<char*>(__builtin_frame_address(0)) - kept_by_lender;
  set_state(borrower.lender_state, lending);
  await_state(borrower.lender_state, released);
  return nullptr;
}

}  // namespace

void machine::run(const std::function<void()>& body) {
  outside_.thread_pointer = thread_pointer();
  self = &outside_;
  start_thread(body);
  active = this;
  run_earliest();
  active = nullptr;
  // The lenders end only now, since the destructors of their thread-local objects run for real.
  for (virtual_thread& each : threads_) {
    set_state(each.lender_state, released);
    pthread_join(each.lender, nullptr);
  }
}

pthread_t machine::start_thread(std::function<void()> body) {
  static auto* const real = reinterpret_cast<decltype(&pthread_create)>(next_function("pthread_create"));
  virtual_thread& fresh = threads_.emplace_back();
  fresh.body = std::move(body);
  auto vacant = std::find(live_.begin(), live_.end(), nullptr);
  if (vacant == live_.end()) vacant = live_.insert(vacant, nullptr);
  *vacant = &fresh;
  fresh.core = static_cast<unsigned>(vacant - live_.begin()) % caches::cores;

  machine* const was_active = std::exchange(active, nullptr);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, lender_stack_size);
  if (real(&fresh.lender, &attributes, lend, &fresh) != 0) report_hang("could not start a thread");
  pthread_attr_destroy(&attributes);
  await_state(fresh.lender_state, lending);
  active = was_active;

  fresh.context = context::make_fcontext(fresh.stack_top, lender_stack_size / 2, enter_thread);
  self->time += given.costs.thread_start;
  schedule(fresh, self->time);
  return fresh.lender;
}

void machine::enter_thread(context::transfer_t from) noexcept {
  static_cast<virtual_thread*>(from.data)->context = from.fctx;
  machine& all = *active;
  virtual_thread& own = *all.self;
  own.body();
  all.catch_up();
  own.has_ended = true;
  all.wake(&own, INT32_MAX);
  *std::find(all.live_.begin(), all.live_.end(), &own) = nullptr;
  all.run_earliest();
  std::abort();  // Nothing switches back to a thread that has ended.
}

void machine::join(pthread_t thread) noexcept {
  const auto found =
      std::find_if(threads_.begin(), threads_.end(), [&](const virtual_thread& each) { return each.lender == thread; });
  const virtual_thread& awaited = *found;
  catch_up();
  while (!awaited.has_ended) block(&awaited);
}

void machine::fetch(caches::line& line, bool is_write) noexcept {
  const double scale = 0.8 + 0.4 * static_cast<double>(random_() >> 11) * 0x1p-53;
  self->time = memory.fetch(line, self->core, is_write, self->time, given.costs, scale);
}

void machine::maybe_stall() noexcept {
  // Short stalls are as likely as long ones, on a logarithmic scale.
  if (random_() % given.stall_one_in == 0) self->time += picoseconds(100us) / (1 << random_() % 12);
}

void machine::schedule(virtual_thread& thread, picoseconds time) noexcept {
  queue_.push({time, &thread, ++thread.queue_version});
  horizon_ = std::min(horizon_, time + lookahead);
}

void machine::catch_up() noexcept {
  if (self->time > given.time_limit) report_hang("is still running at its time limit");
  while (!queue_.empty() && queue_.top().time < self->time) {
    schedule(*self, self->time);
    run_earliest();
  }
  horizon_ = queue_.empty() ? given.time_limit : queue_.top().time + lookahead;
}

void machine::run_earliest() noexcept {
  while (!queue_.empty()) {
    const entry first = queue_.top();
    queue_.pop();
    virtual_thread& next = *first.thread;
    if (first.version != next.queue_version) continue;
    if (first.time > given.time_limit) report_hang("has only timers left, which are past its time limit");
    next.time = first.time + std::exchange(next.interrupted_for, {});
    horizon_ = queue_.empty() ? given.time_limit : queue_.top().time + lookahead;
    return switch_to(next);
  }
  if (std::any_of(live_.begin(), live_.end(), [](const virtual_thread* each) { return each != nullptr; }))
    report_hang("has every thread blocked");
  switch_to(outside_);
}

void machine::switch_to(virtual_thread& next) noexcept {
  if (&next == self) return;
  asm volatile("wrfsbase %0" : : "r"(next.thread_pointer) : "memory");
  const context::transfer_t from = context::jump_fcontext(next.context, std::exchange(self, &next));
  static_cast<virtual_thread*>(from.data)->context = from.fctx;
}

bool machine::block(const void* key, picoseconds deadline) noexcept {
  self->waits_on = key;
  if (deadline != picoseconds::max()) schedule(*self, std::max(self->time, deadline) + given.costs.wake_latency);
  run_earliest();
  return std::exchange(self->waits_on, nullptr) == nullptr;
}

int machine::wake(const void* key, int most) noexcept {
  int woken = 0;
  for (virtual_thread* each : live_) {
    if (woken == most || each == nullptr || each->waits_on != key) continue;
    if (wakes++ == given.lost_wake) return woken;
    each->waits_on = nullptr;
    schedule(*each, self->time + given.costs.wake_latency);
    self->time += given.costs.wake_call;
    ++woken;
  }
  return woken;
}

void machine::heavy_fence() noexcept {
  catch_up();
  ++fences;
  std::int64_t running = 0;
  for (virtual_thread* each : live_) {
    if (each == nullptr || each == self || each->waits_on != nullptr) continue;
    each->interrupted_for += given.costs.interrupt;
    ++running;
  }
  const picoseconds length =
      running == 0 ? given.costs.system_call : given.costs.fence_call + running * given.costs.fence_for_each;
  self->time = fence_free_at_ = std::max(self->time, fence_free_at_) + length;
}

void machine::report_hang(const char* what) noexcept {
  active = nullptr;
  static_cast<void>(std::fprintf(stderr, "The simulation with seed %" PRIu64 " %s, at %.3f ms.\n", given.seed, what,
                                 std::chrono::duration<double, std::milli>(self->time).count()));
  // Thread-local variables lie at the same distance from each thread's pointer.
  const std::ptrdiff_t offset = reinterpret_cast<char*>(&spdag_v1_worker) - static_cast<char*>(thread_pointer());
  for (const virtual_thread* each : live_) {
    if (each == nullptr) continue;
    static_cast<void>(
        std::fprintf(stderr, "core %u: %s", each->core, each->waits_on != nullptr ? "blocked" : "runnable"));
    describe_worker(*reinterpret_cast<void**>(static_cast<char*>(each->thread_pointer) + offset));
  }
  static_cast<void>(std::fflush(nullptr));
  _exit(hung);
}

void run(const settings& given, const std::function<void()>& body) {
  // This is the tree from which the scheduler weighs its victims.
  setenv("HWLOC_SYNTHETIC", "pack:5 l3:8 core:8 pu:1", 1);
  static_assert(caches::sockets == 5 && cores_per_socket == 64 && cores_per_group == 8);
  std::make_unique<machine>(given)->run(body);
}

void work(picoseconds length) noexcept { machine::active->spend(length); }

picoseconds now() noexcept { return machine::active->self->time; }

counters counted() noexcept {
  const machine& all = *machine::active;
  return {all.memory.transfers, all.wakes, all.fences, all.memory.lines_lost[all.self->core]};
}

void fix_addresses(char** arguments) noexcept {
  const int before = personality(0xffffffff);
  if (before == -1 || (before & ADDR_NO_RANDOMIZE) != 0) return;
  if (personality(static_cast<unsigned>(before) | ADDR_NO_RANDOMIZE) != -1) execv("/proc/self/exe", arguments);
}

}  // namespace simulator
