#include "mpi/progress.hpp"

#include <algorithm>
#include <array>
#include <spdag/promise.hpp>
#include <thread>

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

using namespace std::chrono_literals;

// The waiting tasks share this. It outlasts a real nap, or two ranks that answer each other would nap in turn for good.
constexpr auto spin_time = 200us;
constexpr std::chrono::nanoseconds shortest_nap = 20us, longest_idle_nap = 400us, busy_nap = 1ms;
// So that all the waiting tasks together poll about as often as this many would.
constexpr std::size_t crowd = 8;

struct shared_state {
  std::recursive_mutex lock;
  std::vector<pollable*> polled;
  std::vector<promise<void>*> nappers;
  std::size_t waiters = 0;
};

/// Never destroyed, since a team may be a static object.
shared_state& shared() {
  static auto* const state = new shared_state;
  return *state;
}

template <class T>
void remove_from(std::vector<T>& all, T value) noexcept {
  all.erase(std::remove(all.begin(), all.end(), value), all.end());
}

void nap(mpi_guard& guard, std::chrono::nanoseconds time) {
  promise<void> alarm;
  const future<void> rung = alarm.get_future();
  shared().nappers.push_back(&alarm);
  guard.unlock();
  try {
    rung.wait_for(time);
  } catch (const std::exception&) {
    std::this_thread::sleep_for(time);  // With no stack or clock to spare, a collective call must still go on.
  }
  guard.lock();
  remove_from(shared().nappers, &alarm);
}

}  // namespace

mpi_guard lock_mpi() { return mpi_guard(shared().lock); }

void check_mpi(int code, const char* function) {
  if (code == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING + 1> text{};
  int length = 0;
  MPI_Error_string(code, text.data(), &length);
  throw std::runtime_error(std::string("spdag: ") + function + " failed: " + text.data());
}

pollable::pollable() { shared().polled.push_back(this); }

pollable::~pollable() { stop_polling(); }

void pollable::stop_polling() noexcept {
  const mpi_guard guard = lock_mpi();
  remove_from(shared().polled, this);
}

void wake_pollers() noexcept {
  for (promise<void>* each : std::exchange(shared().nappers, {})) each->set_value();
}

bool poll_once() {
  bool has_moved = false;
  for (pollable* each : shared().polled) has_moved = each->poll() || has_moved;
  if (has_moved) wake_pollers();
  return has_moved;
}

void poll_until(function_ref<wait_state()> look) {
  mpi_guard guard = lock_mpi();
  if (look() == wait_state::over) return;
  ++shared().waiters;
  const scope_guard leave([] { --shared().waiters; });
  const auto spins_until = std::chrono::steady_clock::now() + spin_time / static_cast<std::int64_t>(shared().waiters);
  for (std::chrono::nanoseconds pause = shortest_nap;;) {
    const bool has_moved = poll_once();
    const wait_state state = look();
    if (state == wait_state::over) return;
    if (has_moved || state == wait_state::busy) pause = shortest_nap;
    if (state == wait_state::streaming ||
        (state == wait_state::idle && std::chrono::steady_clock::now() < spins_until)) {
      guard.unlock();
      std::this_thread::yield();
      guard.lock();
      continue;
    }
    nap(guard,
        (state == wait_state::busy ? busy_nap : pause) * static_cast<std::int64_t>(1 + shared().waiters / crowd));
    pause = std::min(pause * 5 / 4, longest_idle_nap);
  }
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
