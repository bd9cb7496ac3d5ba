#include "driver/measure.hpp"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <iostream>
#include <spdag/profile.hpp>
#include <system_error>

namespace bench {
namespace {

using clock = std::chrono::steady_clock;

/// Long enough for the kernel to have spread a runtime's new threads over the cores.
constexpr std::chrono::milliseconds warm_up_time{20};

void warm_up(const trial& planned) {
  settings small = planned.given;
  small.size = std::min(small.size, planned.what->workload.size.quick);
  small.work = 0;
  for (const auto end = clock::now() + warm_up_time; clock::now() < end;) planned.what->prepare(small).run();
}

spdag::statistics operator-(const spdag::statistics& a, const spdag::statistics& b) {
  // Stacks that the warm-up made are reused, so they count.
  return {a.steals - b.steals, a.seizures - b.seizures, a.sleeps - b.sleeps, a.fibers_created,
          a.incounter_nodes - b.incounter_nodes};
}

}  // namespace

const char* name_of(status result) {
  return std::array{"ok", "wrong", "crashed", "timed out"}[static_cast<std::size_t>(result)];
}

measurement measure_here(const trial& planned) {
  const runtime_info& runtime = planned.what->runtime;
  runtime.start(planned.given.workers);
  warm_up(planned);
  const instance work = planned.what->prepare(planned.given);

  measurement taken;
  if (runtime.counters != nullptr) taken.counters = runtime.counters();
  const auto start = clock::now();
  if (planned.study == recorded_study) {
    const spdag::profile found = spdag::record(work.run);
    taken.work_seconds = found.work().count();
    taken.span_seconds = found.span().count();
  } else {
    work.run();
  }
  taken.seconds = std::chrono::duration<double>(clock::now() - start).count();
  if (runtime.counters != nullptr) taken.counters = runtime.counters() - *taken.counters;
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  taken.peak_kib = usage.ru_maxrss;

  try {
    work.check();
    taken.result = status::ok;
  } catch (const wrong_result& error) {
    std::cerr << '\n' << planned.what->workload.name << " on " << runtime.name << ": " << error.what() << '\n';
    taken.result = status::wrong;
  }
  return taken;
}

measurement measure(const trial& planned, unsigned time_limit_seconds) {
  std::array<int, 2> channel{};
  const pid_t child = pipe(channel.data()) == 0 ? fork() : -1;
  if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot start a process");
  measurement taken;
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    alarm(time_limit_seconds);
    try {
      taken = measure_here(planned);
    } catch (const std::exception& error) {
      std::cerr << '\n'
                << planned.what->workload.name << " on " << planned.what->runtime.name << ": " << error.what() << '\n';
    }
    _exit(write(channel[1], &taken, sizeof taken) == sizeof taken ? 0 : 1);
  }
  close(channel[1]);
  const bool has_reported = read(channel[0], &taken, sizeof taken) == sizeof taken;
  close(channel[0]);
  int ending = 0;
  waitpid(child, &ending, 0);
  if (has_reported) return taken;
  taken = {};
  taken.result = WIFSIGNALED(ending) && WTERMSIG(ending) == SIGALRM ? status::timed_out : status::crashed;
  return taken;
}

}  // namespace bench
