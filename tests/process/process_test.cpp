// Signals, CPUs, the loader and the default scheduler's options, in a process that is not spdag's own.
#include <dlfcn.h>
#include <gtest/gtest.h>
#include <sched.h>

#include <atomic>
#include <csignal>
#include <spdag/spdag.hpp>
#include <stdexcept>
#include <thread>

#include "platform/affinity.hpp"
#include "platform/lease.hpp"
#include "support/errors.hpp"
#include "support/own_process.hpp"
#include "support/platform.hpp"
#include "support/scale.hpp"
#include "support/waiting.hpp"

namespace {

using spdag::detail::main_thread_cpus;
using support::in_own_process;

void bind_to(int cpu) { spdag::detail::bind_thread(pthread_self(), &cpu, 1); }

int count_own_cpus() {
  cpu_set_t mask;
  EXPECT_EQ(sched_getaffinity(0, sizeof mask, &mask), 0);
  return CPU_COUNT(&mask);
}

bool is_blocked(int number) {
  sigset_t mask;
  pthread_sigmask(SIG_BLOCK, nullptr, &mask);
  return sigismember(&mask, number) == 1;
}

spdag::options with(unsigned workers) {
  spdag::options settings;
  settings.workers = workers;
  return settings;
}

/// Makes a scheduler, and has it start its last thread, from the calling thread. Each thread calls `check`.
void on_each_own_thread(spdag::options settings, const std::function<void()>& check) {
  std::atomic<unsigned> calls{0};
  settings.on_thread_start = [&](unsigned) { check(), ++calls; };
  spdag::scheduler(settings).submit([] {}).get();
  EXPECT_EQ(calls, settings.workers);
}

TEST(signals, that_are_asynchronous_are_blocked_on_spdags_threads_and_not_on_the_caller) {
  const bool before = is_blocked(SIGTERM);
  on_each_own_thread(with(3), [] {
    for (const int each : {SIGINT, SIGTERM, SIGHUP, SIGCHLD, SIGUSR2, SIGRTMIN + 1})
      EXPECT_TRUE(is_blocked(each)) << each;
  });
  EXPECT_EQ(is_blocked(SIGTERM), before);
}

TEST(signals, of_faults_and_profilers_arrive_whatever_the_starter_blocked_and_those_of_writes_follow_it) {
  for (const int how : {SIG_BLOCK, SIG_UNBLOCK}) {
    std::thread([how] {
      sigset_t all;
      sigfillset(&all);
      pthread_sigmask(how, &all, nullptr);
      on_each_own_thread(with(2), [how] {
        for (const int each : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGABRT, SIGPROF, SIGVTALRM})
          EXPECT_FALSE(is_blocked(each)) << each;
        for (const int each : {SIGPIPE, SIGXFSZ}) EXPECT_EQ(is_blocked(each), how == SIG_BLOCK) << each;
      });
    }).join();
  }
}

TEST(signals, reach_sigwait_while_workers_and_the_timer_thread_run) {
  in_own_process([] {
    // The wait is in a task of the main thread, so that the timer thread is started by one that blocks nothing.
    spdag::scheduler(3).run([] {
      spdag::promise<void> received;
      spdag::fork_join([&] { EXPECT_FALSE(received.get_future().wait_for(std::chrono::milliseconds(1))); }, [] {});
      sigset_t term;
      sigemptyset(&term);
      sigaddset(&term, SIGTERM);
      pthread_sigmask(SIG_BLOCK, &term, nullptr);
      kill(getpid(), SIGTERM);
      int number = 0;
      sigwait(&term, &number);
      EXPECT_EQ(number, SIGTERM);
    });
  });
}

TEST(process_cpus, are_the_main_threads_and_not_the_callers) {
  SPDAG_NEEDS(support::has_linux_back_end());
  const std::vector<int> cpus = main_thread_cpus();
  const unsigned usual = spdag::scheduler().workers();
  std::thread([&] {
    bind_to(cpus.back());
    EXPECT_EQ(spdag::scheduler().workers(), usual);
    on_each_own_thread(with(3), [&] { EXPECT_EQ(count_own_cpus(), static_cast<int>(cpus.size())); });
  }).join();
}

/// Loads a runtime as a plugin would, with OMP_PROC_BIND set.
void expect_places_to_be_followed(const char* file, bool binds_at_load) {
  SPDAG_NEEDS(support::has_linux_back_end());
  const auto body = [=] {
    const std::vector<int> cpus = main_thread_cpus();
    const unsigned usual = spdag::scheduler().workers();
    void* runtime = support::sanitized ? nullptr : dlopen(file, RTLD_NOW | RTLD_LOCAL);
    if (runtime == nullptr || usual < 2) GTEST_SKIP() << "needs two CPUs, no sanitizer and " << file;
    if (!binds_at_load) {
      EXPECT_EQ(spdag::scheduler().workers(), usual);
      EXPECT_EQ(main_thread_cpus(), cpus);
      reinterpret_cast<int (*)()>(dlsym(runtime, "omp_get_num_places"))();
    }
    const std::vector<int> place = main_thread_cpus();
    ASSERT_EQ(place.size(), 1U);
    EXPECT_EQ(spdag::scheduler().workers(), usual);
    on_each_own_thread(with(2), [&] { EXPECT_EQ(count_own_cpus(), static_cast<int>(cpus.size())); });
    EXPECT_EQ(main_thread_cpus(), place);

    bind_to(place.front() == cpus.back() ? cpus.front() : cpus.back());
    EXPECT_EQ(spdag::scheduler().workers(), 1U);
    on_each_own_thread(with(2), [] { EXPECT_EQ(count_own_cpus(), 1); });
  };
  in_own_process(body, {"OMP_PROC_BIND=true", "OMP_PLACES=threads", "SPDAG_WORKERS="});
}

TEST(process_cpus, are_libgomps_places_until_the_program_binds) { expect_places_to_be_followed("libgomp.so.1", true); }

TEST(process_cpus, are_libomps_places_once_it_is_used) { expect_places_to_be_followed("libomp.so.5", false); }

TEST(process_cpus, are_no_more_than_it_began_with_whatever_gomp_cpu_affinity_names) {
  SPDAG_NEEDS(support::has_linux_back_end());
  const auto body = [] {
    bind_to(main_thread_cpus().front());
    if (support::sanitized || dlopen("libgomp.so.1", RTLD_NOW) == nullptr) GTEST_SKIP() << "needs libgomp";
    EXPECT_EQ(spdag::scheduler().workers(), 1U);
  };
  const std::vector<int> cpus = main_thread_cpus();
  in_own_process(body, {"GOMP_CPU_AFFINITY=" + std::to_string(cpus.front()) + ' ' + std::to_string(cpus.back()),
                        "SPDAG_WORKERS="});
}

std::function<void()> on_load;

void load_plugin(std::function<void()> constructor) {
  on_load = std::move(constructor);
  EXPECT_NE(dlopen(SPDAG_TEST_PLUGIN, RTLD_NOW), nullptr);
}

void expect_four_workers_to_meet() {
  support::rendezvous everyone(4);
  spdag::parallel_for(0, 4, [&](int) { EXPECT_TRUE(everyone.meet()); });
}

// With hwloc's plugins, the other thread is inside hwloc and waits there for the loader.
TEST(loader, a_constructor_runs_a_loop_on_every_worker_while_another_thread_makes_the_first_scheduler) {
  const auto body = [] {
    std::atomic<bool> is_loading{false}, has_run{false};
    std::thread other([&] {
      EXPECT_TRUE(support::eventually([&] { return is_loading.load(); }));
      spdag::scheduler(3).run([] {});
      has_run = true;
    });
    load_plugin([&] {
      is_loading = true;
      static_cast<void>(support::eventually([&] { return has_run.load(); }, std::chrono::milliseconds(100)));
      expect_four_workers_to_meet();
    });
    other.join();
  };
  in_own_process(body, {"SPDAG_WORKERS=4"});
}

TEST(loader, threads_start_although_the_holder_of_the_lease_never_goes_on) {
  const spdag::detail::loader_lease stuck;
  spdag::promise<void> never;
  const spdag::future<void> pending = never.get_future();
  EXPECT_FALSE(spdag::scheduler(2).submit([&] { return pending.wait_for(std::chrono::milliseconds(1)); }).get());
}

TEST(configure_default_scheduler, takes_the_last_good_options_until_it_has_started) {
  in_own_process([] {
    spdag::configure_default_scheduler(with(2));
    spdag::configure_default_scheduler(with(4));
    EXPECT_THROW(spdag::configure_default_scheduler(with(5000)), std::invalid_argument);
    expect_four_workers_to_meet();
    EXPECT_TRUE(support::throws_naming<spdag::usage_error>("already started",
                                                           [] { spdag::configure_default_scheduler(with(3)); }));
    EXPECT_EQ(spdag::worker_count(), 4U);
  });
}

TEST(configure_default_scheduler, holds_in_the_child_of_a_fork_which_may_call_it_again) {
  if (support::sanitized) GTEST_SKIP() << "ThreadSanitizer refuses threads after a fork";
  in_own_process([] {
    spdag::configure_default_scheduler(with(7));
    EXPECT_EQ(spdag::worker_count(), 7U);
    for (const int workers : {7, 5}) {
      const pid_t child = fork();
      if (child == 0) {
        if (workers == 5) spdag::configure_default_scheduler(with(5));
        _exit(static_cast<int>(spdag::worker_count()));
      }
      EXPECT_EQ(support::outcome_of(child), workers);
    }
  });
}

/// A hook that calls `action` the first time that it is copied after being armed.
struct acts_when_copied {
  acts_when_copied() = default;
  acts_when_copied(const acts_when_copied& /*other*/) {
    if (const auto armed = std::exchange(action, nullptr)) armed();
  }
  void operator()(unsigned /*index*/) const {}

  static inline void (*action)() = nullptr;
};

TEST(configure_default_scheduler, counts_if_it_succeeds_while_a_first_use_is_under_way) {
  in_own_process([] {
    spdag::options first = with(2);
    first.on_thread_start = acts_when_copied();
    spdag::configure_default_scheduler(first);
    acts_when_copied::action = [] { spdag::configure_default_scheduler(with(3)); };
    EXPECT_EQ(spdag::worker_count(), 3U);
  });
}

}  // namespace

extern "C" [[gnu::visibility("default")]] void spdag_test_on_load() { on_load(); }
