// Who calls MPI, and when.
//
// Invariant: MPI is called only under one lock, and only by a task that is inside a call on a team or that serves a
// pending future. So MPI_THREAD_SERIALIZED is enough and the program's own calls need no lock while it is not using a
// team. The lock also guards all the state of the teams, and is never held across a wait.
#pragma once

#include <mpi.h>

#include <chrono>
#include <mutex>
#include <spdag/detail/function_ref.hpp>

namespace spdag {
inline namespace v1 {
namespace detail {

using mpi_guard = std::unique_lock<std::recursive_mutex>;

mpi_guard lock_mpi();

/// Throws std::runtime_error, with MPI's own message, unless `code` is MPI_SUCCESS.
void check_mpi(int code, const char* function);

/// Something that has to be polled, for as long as it exists. These need the lock.
class pollable {
 public:
  pollable();
  pollable(const pollable&) = delete;
  pollable& operator=(const pollable&) = delete;

  /// True if anything happened.
  virtual bool poll() = 0;

 protected:
  ~pollable();
  void stop_polling() noexcept;
};

enum class wait_state : unsigned char {
  over,
  idle,       ///< It is waiting for another rank.
  busy,       ///< It is waiting for tasks here, which polling would only slow.
  streaming,  ///< Both ranks are moving a large message, of which MPI may move only a piece in each poll.
};

inline wait_state over_if(bool condition) noexcept { return condition ? wait_state::over : wait_state::idle; }

/// Polls everything. True if anything happened. Needs the lock.
bool poll_once();

/// Polls until `look`, which is called with the lock, says that the wait is over. Between polls the task is suspended.
void poll_until(function_ref<wait_state()> look);

/// Has every waiting task look again now. Needs the lock.
void wake_pollers() noexcept;

}  // namespace detail
}  // namespace v1
}  // namespace spdag
