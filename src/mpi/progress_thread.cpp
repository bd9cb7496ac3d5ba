#include "mpi/progress_thread.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {
namespace {

/// Guarded by the MPI lock, and never destroyed, since a team may be a static object.
std::weak_ptr<progress_thread>& running_thread() {
  static auto* const running = new std::weak_ptr<progress_thread>;
  return *running;
}

options one_sleepy_worker() {
  options settings;
  settings.workers = 1;
  settings.spin = {};  // Searching for work would fill the naps between its polls.
  return settings;
}

}  // namespace

// The first job starts the thread. That may run the loader, and later jobs are submitted under the MPI lock.
progress_thread::progress_thread() : worker_(one_sleepy_worker()) {
  start([] {});
}

std::shared_ptr<progress_thread> progress_thread::join() {
  std::shared_ptr<progress_thread> fresh;
  mpi_guard guard = lock_mpi();
  int is_over = 0, level = 0;
  MPI_Finalized(&is_over);
  if (is_over != 0) throw usage_error("spdag: this team is being used after MPI_Finalize");
  MPI_Query_thread(&level);
  if (level < MPI_THREAD_SERIALIZED) {
    throw usage_error(
        "spdag: another thread calls MPI for copy_async and the asynchronous collectives, so start it with "
        "MPI_Init_thread and MPI_THREAD_SERIALIZED");
  }
  if (std::shared_ptr<progress_thread> known = running_thread().lock()) return known;
  guard.unlock();
  fresh = std::make_shared<progress_thread>();
  guard.lock();
  if (std::shared_ptr<progress_thread> known = running_thread().lock()) return known;
  running_thread() = fresh;
  return fresh;
}

void meet_before_blocking(MPI_Comm comm, mpi_guard& guard) {
  MPI_Request request = MPI_REQUEST_NULL;
  check_mpi(MPI_Ibarrier(comm, &request), "MPI_Ibarrier");
  if (running_thread().expired()) return check_mpi(MPI_Wait(&request, MPI_STATUS_IGNORE), "MPI_Wait");
  guard.unlock();
  poll_until([&] {
    int done = 0;
    check_mpi(MPI_Test(&request, &done, MPI_STATUS_IGNORE), "MPI_Test");
    return over_if(done != 0);
  });
  guard.lock();
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
