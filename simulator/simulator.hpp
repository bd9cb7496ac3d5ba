// Runs the shipped scheduler on many virtual cores, in virtual time, on one real thread. docs/internals/simulator.md
// describes the model and what it leaves out.
//
// The library is compiled with -fsanitize=thread and linked without that sanitizer, so that each of its memory
// accesses calls memory_hooks.cpp. Its calls to the C library for threads, futexes and clocks reach system_hooks.cpp.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>

namespace simulator {

using picoseconds = std::chrono::duration<std::int64_t, std::pico>;
using namespace std::chrono_literals;

/// The cores of a *group* share their last-level cache.
inline constexpr unsigned cores_per_group = 8, cores_per_socket = 64;

/// What each thing takes. docs/internals/simulator.md says where each figure comes from.
struct cost_model {
  picoseconds access{500};              ///< A load or store that hits, with its share of the instructions round it.
  picoseconds locked = 2ns;             ///< What a read-modify-write or a sequentially consistent store adds.
  picoseconds group_transfer = 23ns;    ///< A cache line comes from a core of the same group,
  picoseconds socket_transfer = 107ns;  ///< from elsewhere in the socket,
  picoseconds far_transfer = 197ns;     ///< or from another socket.
  picoseconds between_readers = 5ns;    ///< A line serves one writer at a time, but a reader this often.
  picoseconds pause = 25ns;
  picoseconds clock = 24ns;
  picoseconds system_call = 550ns;
  picoseconds wake_call = 10us;     ///< For the thread that wakes another,
  picoseconds wake_latency = 30us;  ///< and from the start of that call until the other runs.
  picoseconds thread_start = 50us;
  picoseconds fence_call = 10us;      ///< A heavy fence, if any other core is running. One runs at a time.
  picoseconds fence_for_each = 50ns;  ///< What each running core adds to that,
  picoseconds interrupt = 6us;        ///< and what that core loses.
};

struct settings {
  /// It varies each transfer by up to a fifth, and chooses the stalls. One seed always gives one schedule.
  std::uint64_t seed = 0;
  cost_model costs{};
  /// To reach rare orders, one atomic operation in this many first stalls its thread for up to 100 us. Zero for none.
  unsigned stall_one_in = 0;
  /// A run that takes more virtual time than this has hung.
  picoseconds time_limit = 60s;
  /// To test the simulator: the futex wake with this number, from 0, among those that find a waiter, does nothing.
  std::optional<std::uint64_t> lost_wake{};
};

struct counters {
  std::uint64_t transfers = 0, wakes = 0, fences = 0;
  std::uint64_t lines_lost = 0;  ///< By the calling thread, because another wrote to them.
};

/// The exit status of a process whose simulation hung. It has printed the seed and the state of each thread and worker.
inline constexpr int hung = 3;

/// Runs `body` as the first virtual thread. Threads that it starts are virtual too, and each has a core of its own.
/// Returns when all have ended. A process may call it once, and should have made no scheduler.
void run(const settings& given, const std::function<void()>& body);

// These are for virtual threads.

/// Declares that the caller computes for this long.
void work(picoseconds length) noexcept;
picoseconds now() noexcept;
counters counted() noexcept;

/// Where objects lie affects the schedule. So that a seed gives the same one in every process, this starts the program
/// again with no randomisation of addresses. It returns if that is off already, or if the system refuses.
void fix_addresses(char** arguments) noexcept;

}  // namespace simulator
