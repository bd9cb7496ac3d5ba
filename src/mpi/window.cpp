#include "mpi/window.hpp"

#include <string>

namespace spdag {
inline namespace v1 {
namespace detail {

std::uint64_t window::retire() {
  for (int done = 1; done != 0 && !transfers.empty();) {
    check_mpi(MPI_Test(&transfers.front(), &done, MPI_STATUS_IGNORE), "MPI_Test");
    if (done == 0) break;
    transfers.pop_front();
    ++retired;
  }
  return retired;
}

// MPI has no flush that does not block, and over some networks a flush waits for the target to poll. A get can be
// tested.
bool window::try_complete() {
  for (const int rank : written) {
    if (!probed.insert(rank).second) continue;
    check_mpi(MPI_Rget(&probes.emplace_back(), 1, MPI_BYTE, rank, 0, 1, MPI_BYTE, handle,
                       &transfers.emplace_back(MPI_REQUEST_NULL)),
              "MPI_Rget");
  }
  if (retire() != started()) return false;
  for (const int rank : written) check_mpi(MPI_Win_flush(rank, handle), "MPI_Win_flush");
  written.clear();
  probed.clear();
  probes.clear();
  return true;
}

window& window_table::allocate(MPI_Comm comm, std::size_t bytes) {
  std::list<window> fresh(1);
  window& made = fresh.front();
  check_mpi(MPI_Win_allocate(static_cast<MPI_Aint>(bytes), 1, MPI_INFO_NULL, comm, static_cast<void*>(&made.base),
                             &made.handle),
            "MPI_Win_allocate");
  windows_.splice(windows_.end(), fresh);
  MPI_Win_set_errhandler(made.handle, MPI_ERRORS_RETURN);
  check_mpi(MPI_Win_lock_all(MPI_MODE_NOCHECK, made.handle), "MPI_Win_lock_all");
  return made;
}

std::string window_table::released() const {
  std::string marks;
  for (const window& each : windows_) marks += each.is_released ? '\1' : '\0';
  return marks;
}

void window_table::free(std::string_view agreed) {
  auto each = windows_.begin();
  for (const char is_released : agreed) {
    if (is_released != 0) {
      check_mpi(MPI_Win_unlock_all(each->handle), "MPI_Win_unlock_all");
      check_mpi(MPI_Win_free(&each->handle), "MPI_Win_free");
    }
    each = is_released != 0 ? windows_.erase(each) : std::next(each);
  }
}

bool window_table::try_complete() {
  bool is_complete = true;
  for (window& each : windows_) is_complete = each.try_complete() && is_complete;
  if (is_complete) synchronise();
  return is_complete;
}

void window_table::synchronise() {
  for (const window& each : windows_) check_mpi(MPI_Win_sync(each.handle), "MPI_Win_sync");
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
