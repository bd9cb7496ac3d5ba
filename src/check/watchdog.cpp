#include "check/watchdog.hpp"

#include <pthread.h>
#include <unistd.h>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "check/fatal.hpp"

namespace spdag {
inline namespace v1 {
namespace detail::checker {
namespace {

constexpr const char* variable = "SPDAG_CHECK_PATIENCE";
constexpr std::uint64_t most_accesses_in_a_spin = 8;  // For each look at the atomic.

void complain(const char* verdict, const char* doing, std::uintptr_t seconds) noexcept {
  static_cast<void>(std::fprintf(
      stderr,
      "spdag::check: %s: a task has been %s for %zu s. A checked program runs one task at a time, so a task may wait "
      "for another only by spdag's own means, such as an event. If it is merely slow, set %s to more seconds, or to 0 "
      "for no limit.\n",
      verdict, doing, seconds, variable));
}

}  // namespace

void watchdog::start() noexcept {
  std::uintptr_t seconds = 10;
  if (const char* text = std::getenv(variable); text != nullptr && *text != '\0') {
    char* end = nullptr;
    seconds = std::strtoul(text, &end, 10);
    if (*end != '\0' || *text == '-') stop_checking("SPDAG_CHECK_PATIENCE must be a whole number of seconds");
  }
  sigset_t all, own;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &own);
  pthread_t thread{};
  if (pthread_create(&thread, nullptr, watch, reinterpret_cast<void*>(seconds)) != 0)
    stop_checking("the checker cannot start its thread");
  pthread_detach(thread);
  pthread_sigmask(SIG_SETMASK, &own, nullptr);
}

// A spin on an atomic is sure enough to end the program for. A task that does nothing may be asleep or in a library,
// and one that polls may be working too, so those get a warning.
void* watchdog::watch(void* patience) noexcept {
  const auto limit = reinterpret_cast<std::uintptr_t>(patience);
  std::uint64_t last_progress = 0, last_polls = 0, last_accesses = 0;
  std::uintptr_t spinning = 0, stuck = 0;
  if (limit == 0) return nullptr;
  for (bool has_warned = false;;) {
    sleep(1);
    std::uint64_t accesses = 0;
    bool is_in_construct = false;
    for (const thread_state* each = thread_state::newest.get(); each != nullptr; each = each->older) {
      accesses += each->accesses.get();
      is_in_construct = is_in_construct || each->is_in_construct.get();
    }
    const std::uint64_t now_progress = progress.get(), now_polls = polls.get();
    const std::uint64_t looks = now_polls - last_polls, work = accesses - last_accesses;
    const bool is_still = is_in_construct && now_progress == last_progress;
    spinning = is_still && looks != 0 && work <= most_accesses_in_a_spin * looks ? spinning + 1 : 0;
    stuck = is_still && (looks != 0 || work == 0) ? stuck + 1 : 0;
    last_progress = now_progress;
    last_polls = now_polls;
    last_accesses = accesses;
    if (spinning >= limit) {
      complain("cannot check this program", "spinning on an atomic", spinning);
      _exit(status_if_unchecked);
    }
    if (stuck > limit && !has_warned) complain("warning", looks != 0 ? "polling an atomic" : "blocked", stuck);
    has_warned = has_warned || stuck > limit;
  }
}

}  // namespace detail::checker
}  // namespace v1
}  // namespace spdag
