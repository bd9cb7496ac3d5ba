#include "mpi/window.hpp"

#include <string>
#include <utility>

#include "mpi/copy.hpp"
#include "mpi/main_thread.hpp"

namespace spdag {
inline namespace v1 {
namespace detail {

namespace {

/// In the order in which their teams were made, on which the ranks agree.
std::list<window_table*>& all_tables() {
  static auto* const tables = new std::list<window_table*>;
  return *tables;
}

void close(window& open) {
  check_mpi(MPI_Win_unlock_all(open.handle), "MPI_Win_unlock_all");
  check_mpi(MPI_Win_free(&open.handle), "MPI_Win_free");
}

}  // namespace

std::uint64_t window::retire() {
  check_may_call_mpi();
  for (int done = 1; done != 0 && !transfers.empty();) {
    check_mpi(MPI_Test(&transfers.front(), &done, MPI_STATUS_IGNORE), "MPI_Test");
    if (done == 0) break;
    transfers.pop_front();
    ++retired;
  }
  return retired;
}

MPI_Request* window::begin_transfer() {
  first_waiting = std::min(first_waiting, ++latest);
  return &transfers.emplace_back(MPI_REQUEST_NULL);
}

// MPI has no flush that does not block, and over some networks a flush waits for the target to poll. A get can be
// tested.
bool window::is_complete(transfer_number last) {
  while (std::min(first_in_round, first_waiting) <= last) {
    check_may_call_mpi();
    if (first_in_round == none) {
      for (const int rank : std::exchange(written, {})) {
        check_mpi(MPI_Rget(&probes[rank], 1, MPI_BYTE, rank, 0, 1, MPI_BYTE, handle,
                           &transfers.emplace_back(MPI_REQUEST_NULL)),
                  "MPI_Rget");
      }
      first_in_round = std::exchange(first_waiting, none);
      round_ends_at = started();
    }
    if (retire() < round_ends_at) return false;
    for (const auto& [rank, byte] : std::exchange(probes, {})) check_mpi(MPI_Win_flush(rank, handle), "MPI_Win_flush");
    first_in_round = none;
  }
  return true;
}

window_table::window_table() { all_tables().push_back(this); }

window_table::~window_table() {
  const mpi_guard guard = lock_mpi();
  all_tables().remove(this);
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
    if (is_released != 0) close(*each);
    each = is_released != 0 ? windows_.erase(each) : std::next(each);
  }
}

void window_table::close_all() {
  poll_until([] { return are_all_complete() ? wait_state::over : wait_state::idle; });
  const mpi_guard guard = lock_mpi();
  for (window_table* table : all_tables()) {
    for (window& each : table->windows_) close(each);
    table->closed_.splice(table->closed_.end(), table->windows_);
  }
}

bool window_table::are_all_complete(transfer_number last) {
  bool is_complete = have_copies_ended(last);
  for (window_table* table : all_tables()) {
    for (window& each : table->windows_) is_complete = each.is_complete(last) && is_complete;
  }
  if (is_complete) synchronise_all();
  return is_complete;
}

void window_table::synchronise_all() {
  for (const window_table* table : all_tables()) {
    if (!table->windows_.empty()) check_may_call_mpi();
    for (const window& each : table->windows_) check_mpi(MPI_Win_sync(each.handle), "MPI_Win_sync");
  }
}

}  // namespace detail
}  // namespace v1
}  // namespace spdag
