// Stands in front of the C library's calls that map stacks and start threads, unless a sanitizer does.
#include <dlfcn.h>
#include <gtest/gtest.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstddef>
#include <new>
#include <spdag/spdag.hpp>
#include <system_error>
#include <thread>
#include <utility>

#include "faults/resource.hpp"
#include "support/own_process.hpp"
#include "support/platform.hpp"
#include "support/scale.hpp"
#include "support/small_stack.hpp"
#include "support/waiting.hpp"

#ifndef SPDAG_TEST_SANITIZED

namespace faults {
namespace {

/// Where the live stacks begin. Null is a free slot.
std::array<std::atomic<void*>, 1024> stack_starts{};

/// The stack that this thread mapped last. Giving that a guard, in either way, is a request of its own.
thread_local void* newest_stack = nullptr;
thread_local bool refuses_guard = false;

bool replace_stack_start(void* from, void* to) noexcept {
  for (std::atomic<void*>& slot : stack_starts) {
    if (void* expected = from; slot == from && slot.compare_exchange_strong(expected, to)) return true;
  }
  return false;
}

TEST(system_hooks, refuse_both_calls_that_make_a_stack_and_count_the_stacks_that_live) {
  const long before = live_stacks;
  support::on_a_small_stack([before] {
    spdag::scheduler scheduler(1);
    for (const long call : {0, 1}) {
      stack_mappings.arm({call, false});
      EXPECT_THROW(scheduler.run([] {}), std::bad_alloc);
      stack_mappings.disarm();
    }
    EXPECT_EQ(scheduler.run([] { return live_stacks.load(); }), before + 1);
  });
  EXPECT_EQ(live_stacks, before);
}

// Each thread start is counted, however short the thread's life.
TEST(system_hooks, show_that_callers_who_race_for_the_default_scheduler_start_one_set_of_threads) {
  const auto race = [] {
    constexpr int callers = 8;
    support::rendezvous line(callers);
    thread_starts.arm({-1, false});
    std::array<std::thread, callers> threads;
    for (std::thread& each : threads)
      each = std::thread([&] { EXPECT_TRUE(line.meet() && spdag::worker_count() == 64); });
    for (std::thread& each : threads) each.join();
    EXPECT_EQ(thread_starts.requests(), callers + 63);
  };
  support::in_own_process(race, {"SPDAG_WORKERS=64"});
}

TEST(system_hooks, refuse_a_thread) {
  thread_starts.arm({0, false});
  EXPECT_THROW(std::thread([] {}).join(), std::system_error);
  thread_starts.disarm();
}

}  // namespace
}  // namespace faults

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved.
extern "C" {

void* mmap(void* hint, std::size_t size, int protection, int flags, int file, off_t offset) noexcept {
  // The POSIX back end has no such flag, but it maps nothing else.
  const bool is_stack = (flags & MAP_STACK) != 0 || !support::has_linux_back_end();
  if (is_stack && faults::stack_mappings.refuses()) {
    errno = ENOMEM;
    return MAP_FAILED;
  }
  auto* start =
      reinterpret_cast<void*>(syscall(SYS_mmap, hint, size, long{protection}, long{flags}, long{file}, offset));
  if (is_stack && start != MAP_FAILED) {
    faults::newest_stack = start;
    faults::refuses_guard = faults::stack_mappings.refuses();
    ++faults::live_stacks;
    faults::replace_stack_start(nullptr, start);  // One that finds no slot will be reported as a leak.
  }
  return start;
}

int mprotect(void* start, std::size_t size, int protection) noexcept {
  if (start == faults::newest_stack && std::exchange(faults::refuses_guard, false)) {
    errno = ENOMEM;
    return -1;
  }
  return static_cast<int>(syscall(SYS_mprotect, start, size, long{protection}));
}

int madvise(void* start, std::size_t size, int advice) noexcept {
  if (start == faults::newest_stack && faults::refuses_guard) {
    errno = ENOMEM;
    return -1;
  }
  return static_cast<int>(syscall(SYS_madvise, start, size, long{advice}));
}

int munmap(void* start, std::size_t size) noexcept {
  if (start != nullptr && faults::replace_stack_start(start, nullptr)) --faults::live_stacks;
  return static_cast<int>(syscall(SYS_munmap, start, size));
}

int pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*routine)(void*),
                   void* argument) noexcept {
  using signature = int(pthread_t*, const pthread_attr_t*, void* (*)(void*), void*);
  static auto* const real = reinterpret_cast<signature*>(dlsym(RTLD_NEXT, "pthread_create"));
  return faults::thread_starts.refuses() ? EAGAIN : real(thread, attributes, routine, argument);
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

#endif
