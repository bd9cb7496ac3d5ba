// Virtual threads, each a coroutine with a clock of its own.
//
// Invariant: before a thread does anything that another could see at once, it lets every thread with an earlier clock
// run. Between those points it may get ahead of the earliest by `lookahead`, which is about one transfer of a line.
#pragma once

#include <pthread.h>

#include <boost/context/detail/fcontext.hpp>
#include <deque>
#include <queue>
#include <random>
#include <vector>

#include "caches.hpp"

namespace simulator {

struct virtual_thread {
  unsigned core = 0;
  picoseconds time{};
  picoseconds interrupted_for{};    ///< By heavy fences, since it last ran.
  const void* waits_on = nullptr;   ///< A futex, while it is blocked.
  std::uint64_t queue_version = 0;  ///< Its entries in the machine's queue are stale unless they have this.
  bool has_ended = false;
  std::function<void()> body;
  boost::context::detail::fcontext_t context = nullptr;
  /// A real thread that never runs while this one lives, and lends it thread-local storage, a stack and an identity.
  pthread_t lender{};
  void* thread_pointer = nullptr;
  char* stack_top = nullptr;
  int lender_state = 0;
};

class machine {
 public:
  /// Null unless the caller is a virtual thread.
  static inline machine* active = nullptr;

  explicit machine(const settings& chosen) : given(chosen), random_(chosen.seed) {}

  void run(const std::function<void()>& body);

  /// A plain access. It never changes threads, since in a program without data races nobody can tell.
  void access(const volatile void* address, bool is_write) noexcept {
    caches::line& line = memory.find(address, self->core);
    self->time += given.costs.access;
    if (__builtin_expect(!line.allows(self->core, is_write), 0)) fetch(line, is_write);
  }

  /// Comes just before an atomic operation.
  void atomic_access(const volatile void* address, bool is_write, bool is_locked) noexcept {
    if (given.stall_one_in != 0) maybe_stall();
    if (self->time > horizon_ || !memory.find(address, self->core).allows(self->core, is_write)) catch_up();
    access(address, is_write);
    if (is_locked) self->time += given.costs.locked;
  }

  void spend(picoseconds length) noexcept {
    self->time += length;
    if (self->time > horizon_) catch_up();
  }

  /// Lets every thread with an earlier clock run.
  void catch_up() noexcept;

  /// Blocks until a wake on `key`, or the deadline. False for the latter. The caller has caught up.
  bool block(const void* key, picoseconds deadline = picoseconds::max()) noexcept;
  /// Returns how many it woke.
  int wake(const void* key, int most) noexcept;
  void heavy_fence() noexcept;

  pthread_t start_thread(std::function<void()> body);
  void join(pthread_t thread) noexcept;

  const settings given;
  virtual_thread* self = nullptr;
  caches memory;
  std::uint64_t wakes = 0, fences = 0;

 private:
  static constexpr picoseconds lookahead = 100ns;

  struct entry {
    bool operator<(const entry& other) const noexcept {
      return time != other.time ? time > other.time : thread->core > other.thread->core;
    }

    picoseconds time;
    virtual_thread* thread;
    std::uint64_t version;
  };

  static void enter_thread(boost::context::detail::transfer_t from) noexcept;
  void fetch(caches::line& line, bool is_write) noexcept;
  void maybe_stall() noexcept;
  void schedule(virtual_thread& thread, picoseconds time) noexcept;
  void run_earliest() noexcept;
  void switch_to(virtual_thread& next) noexcept;
  [[noreturn]] void report_hang(const char* what) noexcept;

  std::mt19937_64 random_;
  std::deque<virtual_thread> threads_;
  std::vector<virtual_thread*> live_;  // By core; null where there is none.
  std::priority_queue<entry> queue_;
  picoseconds horizon_ = picoseconds::max();
  picoseconds fence_free_at_{};
  virtual_thread outside_;  // The real thread, before and after the run.
};

/// Prints the state of the workers of the scheduler whose worker is `worker`, a thread's value of spdag_v1_worker.
void describe_worker(const void* worker) noexcept;

/// The C library's own function of this name, which system_hooks.cpp may have replaced.
void* next_function(const char* name) noexcept;

}  // namespace simulator
